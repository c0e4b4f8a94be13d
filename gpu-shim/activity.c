// SPDX-License-Identifier: BSD-3-Clause
/* Turns CUPTI's activity records into runs. Their times are on our clock, with no stated error. */
#include "base/array.h"
#include "gpu-shim/cupti.h"
#include "gpu-shim/output.h"
#include "gpu-shim/pending.h"

/* Small, because CUPTI holds a buffer back until all that is in it has finished. */
#define BUFFER_BYTES (128 << 10)
#define REMEMBERED_LAUNCHES 65536

/* Under kt_lock. */
static struct launch {
	uint64_t id;
	struct kt_shim_stream *stream;
	uint32_t stream_id;
	uint16_t device;
	bool is_graph;
} launches[REMEMBERED_LAUNCHES];

uint64_t kt_activity_call_id(uint32_t correlation)
{
	static _Atomic uint64_t latest = 1ULL << 32;
	uint64_t near = kt_peek(latest);
	uint64_t id = near + (int32_t)(correlation - (uint32_t)near);

	if (id > near)
		kt_poke(latest, id);
	return id;
}

void kt_activity_expect(const struct kt_shim_thread *self)
{
	const struct kt_gpu_call_record *call = self->call;

	if (!self->on_stream)
		return;
	pthread_mutex_lock(&kt_lock);
	launches[call->id % REMEMBERED_LAUNCHES] =
		(struct launch){ call->id, self->stream, call->stream, call->device,
				 call->head.kind == KT_GPU_GRAPH };
	pthread_mutex_unlock(&kt_lock);
}

void kt_activity_lend_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records)
{
	*buffer = malloc(BUFFER_BYTES);
	*bytes = *buffer ? BUFFER_BYTES : 0;
	*most_records = 0;
}

/* A graph's work runs on streams of the driver's own, and any other on that of its launch. */
static void tie_to_launch(struct kt_gpu_run_record *run)
{
	const struct launch *launch = &launches[run->call % REMEMBERED_LAUNCHES];

	pthread_mutex_lock(&kt_lock);
	if (launch->id == run->call) {
		run->device = launch->device;
		if (!launch->is_graph)
			run->stream = launch->stream_id;
		if (launch->stream->id == launch->stream_id)
			kt_pending_finish_through(launch->stream, run->call);
	}
	pthread_mutex_unlock(&kt_lock);
}

static void send(struct kt_gpu_run_record *run, enum kt_gpu_kind kind, const char *name,
		 uint32_t correlation)
{
	if (!run->start_ns || !run->end_ns) {
		kt_output_loss(KT_GPU_LOST_TO_CUPTI, 1);
		return;
	}
	run->head = KT_GPU_HEAD(KT_GPU_RUN, *run);
	run->head.kind = kind;
	run->head.name = kt_name(name ?: "unnamed kernel")->id;
	run->call = kt_activity_call_id(correlation);
	run->seen_ns = kt_now();
	run->start_error_ns = KT_GPU_NO_BOUND;
	run->end_error_ns = KT_GPU_NO_BOUND;
	tie_to_launch(run);
	kt_output_record(&run->head);
}

static void take_kernel(const struct kt_cupti_kernel *kernel)
{
	struct kt_gpu_run_record run = {
		.start_ns = kernel->start,
		.end_ns = kernel->end,
		.stream = kernel->streamId,
		.device = kernel->deviceId,
		.detail.grid = { kernel->gridX, kernel->gridY, kernel->gridZ },
		.detail.block = { kernel->blockX, kernel->blockY, kernel->blockZ },
		.detail.registers = kernel->registersPerThread,
		.detail.shared_bytes = kernel->staticSharedMemory + kernel->dynamicSharedMemory,
	};

	send(&run, KT_GPU_KERNEL, kernel->name, kernel->correlationId);
}

static enum kt_work_name name_of(const struct kt_cupti_transfer *transfer)
{
	/* By CUpti_ActivityMemcpyKind, in which arrays count as the device. */
	static const enum kt_work_name copies[] = {
		KT_COPY_ANY,	   KT_COPY_TO_DEVICE, KT_COPY_TO_HOST,	 KT_COPY_TO_DEVICE,
		KT_COPY_TO_HOST,   KT_COPY_ON_DEVICE, KT_COPY_ON_DEVICE, KT_COPY_ON_DEVICE,
		KT_COPY_ON_DEVICE, KT_COPY_ANY,	      KT_COPY_TO_PEER,
	};

	if (transfer->kind == KT_CUPTI_MEMSET)
		return KT_MEMSET;
	return transfer->copyKind < ARRAY_SIZE(copies) ? copies[transfer->copyKind] : KT_COPY_ANY;
}

static void take_transfer(const struct kt_cupti_transfer *transfer, uint32_t correlation)
{
	const struct kt_plain_work *work = &kt_plain_works[name_of(transfer)];
	struct kt_gpu_run_record run = {
		.start_ns = transfer->start,
		.end_ns = transfer->end,
		.stream = transfer->streamId,
		.device = transfer->deviceId,
	};

	run.detail.bytes = transfer->bytes;
	send(&run, work->kind, work->text, correlation);
}

static void take_record(const void *record)
{
	const struct kt_cupti_peer_copy *peer_copy = record;
	const struct kt_cupti_transfer *transfer = record;

	if (transfer->kind == KT_CUPTI_CONCURRENT_KERNEL)
		take_kernel(record);
	else if (transfer->kind == KT_CUPTI_MEMCPY || transfer->kind == KT_CUPTI_MEMSET)
		take_transfer(transfer, transfer->correlationId);
	else if (transfer->kind == KT_CUPTI_MEMCPY2)
		take_transfer(transfer, peer_copy->correlationId);
}

void kt_activity_take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer,
			     size_t bytes __attribute__((unused)), size_t used_bytes)
{
	void *record = NULL;
	size_t dropped = 0;

	while (kt_shim_uses_cupti() && kt_shim_has_started() &&
	       !kt_cupti.cuptiActivityGetNextRecord(buffer, used_bytes, &record))
		take_record(record);
	if (!kt_cupti.cuptiActivityGetNumDroppedRecords(context, stream, &dropped))
		kt_output_loss(KT_GPU_LOST_TO_CUPTI, dropped);
	free(buffer);
}
