// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/call.h"

#include <inttypes.h>

#include "base/array.h"
#include "gpu-shim/batch.h"
#include "gpu-shim/output.h"
#include "gpu-shim/repeat.h"
#include "gpu-shim/settings.h"

#define cold __attribute__((cold, noinline))

_Atomic uint64_t kt_next_call_id = 1;

static cold struct kt_shim_thread *prepare(const struct kt_api *api)
{
	struct kt_shim_thread *self = kt_self;

	kt_shim_start();
	if (!*kt_wrapper_gate && !*kt_callback_gate)
		return NULL;
	self = self ?: kt_thread_adopt();
	if (!self) {
		kt_output_loss(KT_GPU_LOST_MARKERS, 1);
		return NULL;
	}
	if (self->generation != kt_generation) {
		self->generation = kt_generation;
		memset(&self->cache, 0, sizeof(self->cache));
	}
	while (!kt_thread_find_room(self))
		kt_output_take_calls(self);
	if (!self->api_names[api->index])
		self->api_names[api->index] = kt_name(api->name)->id;
	return self;
}

struct kt_shim_thread *kt_call_begin(const struct kt_api *api, uint64_t id)
{
	struct kt_shim_thread *self = kt_self;
	struct kt_gpu_call_record *call;

	/* The driver, another interposer or the shim itself is calling through. */
	if (unlikely(self && self->call))
		return NULL;
	if (unlikely(!self || self->generation != kt_peek(kt_generation) ||
		     kt_peek(self->closed) == self->limit || !self->api_names[api->index])) {
		self = prepare(api);
		if (!self)
			return NULL;
	}
	call = kt_peek(self->closed);
	self->call = call;
	self->api = api;
	call->head = KT_GPU_HEAD(KT_GPU_CALL, *call);
	call->id = id ?: kt_next_call_id++;
	call->tid = self->tid;
	call->api = self->api_names[api->index];
	call->enter_ns = kt_quick_now(&self->clock);
	return self;
}

KT_HOT struct kt_shim_stream *use_stream(struct kt_shim_thread *self, CUstream *handle)
{
	struct kt_gpu_call_record *call = self->call;
	struct kt_cached_stream *cached;
	struct kt_shim_stream *stream;
	CUcontext context = NULL;

	if (kt_is_default_stream(*handle)) {
		if (!*handle)
			*handle = self->api->per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
		context = kt_current_context();
	}
	cached = &self->cache.streams[kt_cache_slot((uintptr_t)*handle + (uintptr_t)context,
						    KT_STREAM_CACHE_BITS)];
	if (unlikely(cached->handle != *handle || cached->context != context)) {
		stream = kt_stream_of(*handle, self->tid);
		*cached = (struct kt_cached_stream){ stream ? *handle : NULL, context, stream };
	}
	stream = cached->stream;
	self->stream = stream;
	call->stream = stream ? stream->id : KT_GPU_NO_STREAM;
	call->device = stream ? stream->device : KT_GPU_NO_DEVICE;
	return stream;
}

/* Returns false if we must add nothing to the stream: it is capturing, or may be. */
KT_HOT bool is_live(struct kt_shim_thread *self, CUstream handle)
{
	CUstreamCaptureStatus capture = 0;

	if (likely(kt_driver.cuStreamIsCapturing) &&
	    kt_driver.cuStreamIsCapturing(handle, &capture))
		return false;
	if (unlikely(capture))
		self->call->head.flags |= KT_GPU_CALL_CAPTURED;
	return !capture;
}

static cold void screen(struct kt_gpu_call_record *call, struct kt_shim_name *name)
{
	const union kt_gpu_detail *detail = &call->detail;
	uint64_t iteration = name->launches++;
	char *text;

	if (name->excluded || iteration < kt_settings.skipped_launches) {
		call->head.flags |= KT_GPU_CALL_FILTERED;
		return;
	}
	text = kt_settings.verbose ? kt_name_demangled(name) : NULL;
	if (text)
		kt_shim_say(
			"launch %" PRIu64
			" of %s: device %u, stream %u, grid %u,%u,%u, block %u,%u,%u, %u registers, %u bytes shared",
			iteration, text, call->device, call->stream, detail->grid[0],
			detail->grid[1], detail->grid[2], detail->block[0], detail->block[1],
			detail->block[2], detail->registers, detail->shared_bytes);
	free(text);
}

KT_HOT void begin_work(struct kt_shim_thread *self, enum kt_gpu_kind kind,
		       struct kt_shim_name *name, CUstream handle)
{
	struct kt_gpu_call_record *call = self->call;
	struct kt_shim_stream *stream = self->stream;

	call->head.kind = kind;
	call->head.name = name->id;
	if (kind == KT_GPU_COPY || kt_settings.launches_block)
		call->head.flags = KT_GPU_CALL_BLOCKING;
	self->on_stream = is_live(self, handle) && stream;
	if (unlikely(kt_settings.picky) && kind == KT_GPU_KERNEL && self->on_stream)
		screen(call, name);
	kt_call_publish(self, self->call);
	if (unlikely(!stream || !self->on_stream))
		return;
	stream->entered++;
	/* A job's clocks are fitted to the ends of NCCL's kernels. */
	if (unlikely(kt_timing_is_due(self, call, kt_timing_credit_ns(name)) ||
		     kt_peek(name->is_nccls)))
		kt_timing_open(self);
}

KT_HOT struct kt_function *cached_function(struct kt_shim_thread *self, const void *handle)
{
	return &self->cache.functions[kt_cache_slot((uintptr_t)handle, KT_FUNCTION_CACHE_BITS)];
}

static void remember(struct kt_shim_thread *self, const struct kt_function *function,
		     CUstream given, CUstream handle)
{
	uintptr_t stream_key = kt_stream_key(given);
	struct kt_repeat *repeat = kt_repeat_for(self, (CUfunction)function->handle, stream_key);

	*repeat = (struct kt_repeat){
		.function = (CUfunction)function->handle,
		.stream_key = stream_key,
		.api = self->api,
		.generation = self->generation,
		.credit_ns = kt_timing_credit_ns(function->name),
		.handle = handle,
		.stream = self->stream,
		.name = function->name,
		.marker = *self->call,
	};
	repeat->marker.result = CUDA_SUCCESS;
	repeat->marker.detail.shared_bytes = function->shared_bytes;
}

static void carry_collectives(struct kt_shim_thread *self, CUstream given)
{
	struct kt_collective_record first = { 0 };

	if (self->call->head.flags & KT_GPU_CALL_CAPTURED)
		return;
	kt_batches_tie(self->call->id, given, &first);
	if (self->pending)
		self->pending->collective = first;
}

static void launch(struct kt_shim_thread *self, CUfunction handle, CUstream given, bool may_overlap)
{
	struct kt_function *function = cached_function(self, handle);
	union kt_gpu_detail *detail = &self->call->detail;
	CUstream stream = given;

	if (use_stream(self, &stream) && may_overlap)
		kt_poke(self->stream->overlaps, true);
	if (unlikely(function->handle != handle || !handle))
		*function = kt_kernel_of(handle, self->stream ? self->stream->device : 0,
					 self->symbol ? *self->symbol : NULL);
	detail->registers = function->registers;
	detail->shared_bytes += function->shared_bytes;
	if (kt_batch_is_submitting() && function->name->id)
		kt_poke(function->name->is_nccls, true);
	begin_work(self, KT_GPU_KERNEL, function->name, stream);
	if (kt_peek(function->name->is_nccls))
		carry_collectives(self, given);
	else if (self->on_stream && !may_overlap && !kt_settings.picky && !self->symbol &&
		 kt_driver.cuStreamIsCapturing)
		remember(self, function, given, stream);
}

void kt_call_launch(struct kt_shim_thread *self, CUfunction function, CUstream stream)
{
	launch(self, function, stream, false);
}

void kt_on_configured_kernel(struct kt_shim_thread *self, CUfunction function,
			     const CUlaunchConfig *config)
{
	static const CUlaunchConfig none;

	config = config ?: &none;
	kt_set_shape(&self->call->detail, kt_shape_of(config));
	launch(self, function, config->hStream, kt_may_overlap(config));
}

static void set_detail(struct kt_shim_thread *self, uint64_t number)
{
	memset(&self->call->detail, 0, sizeof(self->call->detail));
	self->call->detail.bytes = number;
}

void kt_on_graph(struct kt_shim_thread *self, CUgraphExec handle, CUstream stream)
{
	struct kt_function *graph = cached_function(self, handle);

	if (graph->handle != handle || !handle)
		*graph = kt_graph_of(handle);
	set_detail(self, 0);
	use_stream(self, &stream);
	begin_work(self, KT_GPU_GRAPH, graph->name, stream);
}

void kt_on_work(struct kt_shim_thread *self, enum kt_work_name what, uint64_t bytes,
		CUstream stream)
{
	if (!self->work_names[what])
		self->work_names[what] = kt_name(kt_plain_works[what].text);
	set_detail(self, bytes);
	use_stream(self, &stream);
	begin_work(self, kt_plain_works[what].kind, self->work_names[what], stream);
}

/* For a call that puts no work on a stream. */
static void begin_other(struct kt_shim_thread *self, enum kt_gpu_kind kind, uint64_t detail)
{
	self->call->head.kind = kind;
	self->call->stream = KT_GPU_NO_STREAM;
	self->call->device = KT_GPU_NO_DEVICE;
	self->stream = NULL;
	self->on_stream = false;
	set_detail(self, detail);
}

void kt_on_stream_sync(struct kt_shim_thread *self, CUstream stream)
{
	begin_other(self, KT_GPU_STREAM_SYNC, 0);
	use_stream(self, &stream);
	kt_call_publish(self, self->call);
	if (self->stream)
		kt_timing_fence(self, self->stream->context);
}

void kt_on_device_sync(struct kt_shim_thread *self, CUcontext handle)
{
	begin_other(self, KT_GPU_DEVICE_SYNC, 0);
	self->synced = kt_context_find(handle ?: kt_current_context());
	if (self->synced)
		self->call->device = self->synced->device;
	kt_call_publish(self, self->call);
	if (self->synced)
		kt_timing_fence(self, self->synced);
}

/* A trace holds no addresses. */
static uint64_t number_for(CUevent event)
{
	return ((uintptr_t)event * 0x9e3779b97f4a7c15ULL >> 32) + 1;
}

void kt_on_event_sync(struct kt_shim_thread *self, CUevent event)
{
	begin_other(self, KT_GPU_EVENT_SYNC, number_for(event));
	kt_call_publish(self, self->call);
}

void kt_on_event_record(struct kt_shim_thread *self, CUevent event, CUstream stream)
{
	begin_other(self, KT_GPU_EVENT_RECORD, number_for(event));
	use_stream(self, &stream);
	is_live(self, stream);
	kt_call_publish(self, self->call);
}

void kt_on_memory(struct kt_shim_thread *self, uint64_t bytes)
{
	begin_other(self, KT_GPU_MEMORY, bytes);
	kt_call_publish(self, self->call);
}

KT_HOT void end_work(struct kt_shim_thread *self, CUresult result)
{
	struct kt_shim_stream *stream = self->stream;

	if (unlikely(self->pending))
		kt_timing_close(self);
	else if (likely(!result))
		kt_untimed_add(&stream->untimed, kt_names[self->call->head.name]);
	stream->left++;
}

void kt_call_end(struct kt_shim_thread *self, CUresult result)
{
	struct kt_gpu_call_record *call = self->call;

	/* A sync must not seem to return before its work has ended, so it gets the true time. */
	call->return_ns = self->on_stream ? kt_quick_now(&self->clock) :
					    kt_quick_clock_set(&self->clock);
	call->result = result;
	if (likely(self->on_stream))
		end_work(self, result);
	else if (!result && call->head.kind == KT_GPU_STREAM_SYNC && self->stream)
		kt_timing_synced(self, self->stream->context);
	else if (!result && call->head.kind == KT_GPU_DEVICE_SYNC && self->synced)
		kt_timing_synced(self, self->synced);
	else if (!result && call->head.kind < KT_GPU_WORK_KINDS)
		kt_timing_missed(call);
	kt_call_close(self, call);
}
