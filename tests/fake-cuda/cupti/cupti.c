/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A CUPTI for the fake driver. Its callback ids are not the real ones.
 *
 * FAKE_CUPTI_TAKEN=1		another tool is the subscriber
 * FAKE_CUPTI_SKEW_NS		is added to every device time
 * FAKE_CUPTI_BAD_AFTER=N	records after the Nth end before they start
 * FAKE_CUPTI_DROP_EVERY=N	each Nth record is dropped, and counted
 */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/fake-cuda/cupti/cupti.h"
#include "tests/fake-cuda/fake.h"

#define MAX_CALLBACK_IDS 256
/* Nothing promises that CUPTI numbers streams as the driver does. */
#define FIRST_STREAM_ID 100

/* Every kind has its times in the same place. */
union record {
	CUpti_ActivityKernel10 kernel;
	CUpti_ActivityMemcpy6 copy;
	CUpti_ActivityMemcpyPtoP4 peer_copy;
	CUpti_ActivityMemset4 fill;
};

struct buffer {
	uint8_t *data;
	size_t bytes;
	size_t used;
	int64_t done_ns;
	bool on_own_clock;
	struct buffer *next;
};

static struct {
	CUpti_CallbackFunc callback;
	void *user;
	bool enabled[MAX_CALLBACK_IDS];
} subscriber;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request_buffer;
static CUpti_BuffersCallbackCompleteFunc complete_buffer;
static CUpti_TimestampCallbackFunc own_clock;
static uint64_t enabled_kinds;
static struct buffer *buffers; /* newest first */
static size_t dropped;
static int64_t skew_ns, bad_after, drop_every;
static pid_t owner;

static size_t record_bytes(uint32_t kind)
{
	switch (kind) {
	case CUPTI_ACTIVITY_KIND_MEMCPY:
		return sizeof(CUpti_ActivityMemcpy6);
	case CUPTI_ACTIVITY_KIND_MEMCPY2:
		return sizeof(CUpti_ActivityMemcpyPtoP4);
	case CUPTI_ACTIVITY_KIND_MEMSET:
		return sizeof(CUpti_ActivityMemset4);
	default:
		return sizeof(CUpti_ActivityKernel10);
	}
}

#define COMMON_FIELDS(kind_)                                                                     \
	.kind = (kind_), .start = work->start_ns, .end = work->end_ns, .deviceId = work->device, \
	.contextId = work->device + 1, .streamId = FIRST_STREAM_ID + work->stream,               \
	.correlationId = correlation, .graphId = work->graph

static void describe(union record *record, const struct fake_work *work, uint32_t correlation)
{
	if (work->kind == FAKE_KERNEL)
		record->kernel = (CUpti_ActivityKernel10){
			COMMON_FIELDS(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL),
			.registersPerThread = work->registers,
			.gridX = work->grid[0],
			.gridY = work->grid[1],
			.gridZ = work->grid[2],
			.blockX = work->block[0],
			.blockY = work->block[1],
			.blockZ = work->block[2],
			.staticSharedMemory = work->static_shared_bytes,
			.dynamicSharedMemory = work->dynamic_shared_bytes,
			.name = work->name,
		};
	else if (work->kind == FAKE_MEMSET)
		record->fill = (CUpti_ActivityMemset4){
			COMMON_FIELDS(CUPTI_ACTIVITY_KIND_MEMSET),
			.value = work->pattern,
			.bytes = work->bytes,
		};
	else if (work->direction == FAKE_PEER_TO_PEER)
		record->peer_copy = (CUpti_ActivityMemcpyPtoP4){
			COMMON_FIELDS(CUPTI_ACTIVITY_KIND_MEMCPY2),
			.copyKind = work->direction,
			.bytes = work->bytes,
		};
	else
		record->copy = (CUpti_ActivityMemcpy6){
			COMMON_FIELDS(CUPTI_ACTIVITY_KIND_MEMCPY),
			.copyKind = work->direction,
			.bytes = work->bytes,
		};
}

static struct buffer *buffer_with_room(size_t bytes)
{
	struct buffer fresh = { .on_own_clock = own_clock, .next = buffers }, *kept;
	size_t max_records;

	if (buffers && buffers->used + bytes <= buffers->bytes)
		return buffers;
	request_buffer(&fresh.data, &fresh.bytes, &max_records);
	if ((uintptr_t)fresh.data % 8)
		fake_cuda_misuse("the buffer is not aligned");
	kept = fresh.data && fresh.bytes >= bytes ? malloc(sizeof(*kept)) : NULL;
	if (kept) {
		*kept = fresh;
		buffers = kept;
	}
	return kept;
}

static void on_work(const struct fake_call *call, const struct fake_work *work)
{
	static int64_t count;
	struct buffer *buffer = NULL;
	union record record;
	size_t bytes;

	if (work->kind == FAKE_GRAPH || work->kind == FAKE_HOST_FUNCTION)
		return;
	describe(&record, work, call->correlation);
	if (!request_buffer || !(enabled_kinds >> record.kernel.kind & 1))
		return;
	bytes = record_bytes(record.kernel.kind);

	pthread_mutex_lock(&lock);
	if (++count > bad_after)
		record.kernel.end = record.kernel.start - work->duration_ns;
	if (count % drop_every)
		buffer = buffer_with_room(bytes);
	if (buffer) {
		memcpy(buffer->data + buffer->used, &record, bytes);
		buffer->used += bytes;
		if (buffer->done_ns < work->end_ns)
			buffer->done_ns = work->end_ns;
	} else {
		dropped++;
	}
	pthread_mutex_unlock(&lock);
}

static void on_call(struct fake_call *call, bool returning)
{
	CUpti_CallbackFunc callback = subscriber.callback;
	CUpti_CallbackData data = {
		.callbackSite = returning ? CUPTI_API_EXIT : CUPTI_API_ENTER,
		.functionName = call->symbol,
		.functionParams = call->parameters,
		.functionReturnValue = &call->result,
		.symbolName = call->kernel_name,
		.context = call->context,
		.correlationData = &call->observer_data,
		.correlationId = call->correlation,
	};

	if (callback && subscriber.enabled[call->function])
		callback(subscriber.user, CUPTI_CB_DOMAIN_DRIVER_API, call->function, &data);
}

static void attach(void)
{
	static const struct fake_observer observer = { on_call, on_work };

	owner = getpid();
	skew_ns = fake_cuda_setting("FAKE_CUPTI_SKEW_NS", 0);
	bad_after = fake_cuda_setting("FAKE_CUPTI_BAD_AFTER", INT64_MAX);
	drop_every = fake_cuda_setting("FAKE_CUPTI_DROP_EVERY", INT64_MAX);
	fake_cuda_observe(&observer);
}

/* How far the clock of the records is ahead of CLOCK_MONOTONIC_RAW. */
static int64_t clock_shift_ns(const struct buffer *buffer)
{
	int64_t before_ns = fake_now_ns(), theirs_ns;
	struct timespec wall;

	clock_gettime(CLOCK_REALTIME, &wall);
	theirs_ns = buffer->on_own_clock ? (int64_t)own_clock() :
					   wall.tv_sec * 1000000000LL + wall.tv_nsec;
	return theirs_ns >= before_ns && theirs_ns <= fake_now_ns() ? 0 : theirs_ns - before_ns;
}

static void deliver(struct buffer *buffer, int64_t now_ns)
{
	int64_t shift_ns = clock_shift_ns(buffer) + skew_ns;
	void *next = NULL;

	while (!cuptiActivityGetNextRecord(buffer->data, buffer->used, &next)) {
		CUpti_ActivityMemset4 *record = next;
		bool done = (int64_t)record->end <= now_ns;

		record->start = done ? record->start + shift_ns : 0;
		record->end = done ? record->end + shift_ns : 0;
	}
	complete_buffer(NULL, 0, buffer->data, buffer->bytes, buffer->used);
	free(buffer);
}

CUptiResult cuptiActivityFlushAll(uint32_t flags)
{
	struct buffer *ready = NULL, *buffer;
	int64_t now_ns = fake_now_ns();

	if (!complete_buffer)
		return CUPTI_ERROR_INVALID_OPERATION;
	if (getpid() != owner)
		fake_cuda_misuse("a flush in a forked child never returns");
	pthread_mutex_lock(&lock);
	for (struct buffer **link = &buffers; (buffer = *link);) {
		if (buffer->done_ns > now_ns && !(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED)) {
			link = &buffer->next;
			continue;
		}
		*link = buffer->next;
		buffer->next = ready;
		ready = buffer;
	}
	pthread_mutex_unlock(&lock);
	while ((buffer = ready)) {
		ready = buffer->next;
		deliver(buffer, now_ns);
	}
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, void **record)
{
	uint8_t *next = *record ? (uint8_t *)*record + record_bytes(*(uint32_t *)*record) : buffer;

	if (next >= buffer + used)
		return CUPTI_ERROR_MAX_LIMIT_REACHED;
	*record = next;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count)
{
	pthread_mutex_lock(&lock);
	*count = dropped;
	dropped = 0;
	pthread_mutex_unlock(&lock);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock)
{
	if (own_clock || enabled_kinds)
		fake_cuda_misuse("a timestamp callback that comes late, or again, corrupts times");
	own_clock = clock;
	return clock ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
					   CUpti_BuffersCallbackCompleteFunc complete)
{
	attach();
	request_buffer = request;
	complete_buffer = complete;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(uint32_t kind)
{
	if (kind == CUPTI_ACTIVITY_KIND_KERNEL)
		fake_cuda_misuse("this kind of activity makes kernels run one at a time");
	enabled_kinds |= 1ULL << kind;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityDisable(uint32_t kind)
{
	enabled_kinds &= ~(1ULL << kind);
	return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
	*version = 130001;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiSubscribe(void **handle, CUpti_CallbackFunc callback, void *user)
{
	if (subscriber.callback || fake_cuda_setting("FAKE_CUPTI_TAKEN", 0))
		return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
	attach();
	subscriber.user = user;
	subscriber.callback = callback;
	*handle = &subscriber;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(void *handle)
{
	if (handle != &subscriber)
		return CUPTI_ERROR_INVALID_PARAMETER;
	memset(&subscriber, 0, sizeof(subscriber));
	return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, void *handle, uint32_t domain, uint32_t id)
{
	if (handle != &subscriber)
		return CUPTI_ERROR_INVALID_PARAMETER;
	if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < MAX_CALLBACK_IDS)
		subscriber.enabled[id] = enable;
	return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, void *handle, uint32_t domain)
{
	CUptiResult result = CUPTI_SUCCESS;

	for (uint32_t id = 0; id < MAX_CALLBACK_IDS && !result; id++)
		result = cuptiEnableCallback(enable, handle, domain, id);
	return result;
}
