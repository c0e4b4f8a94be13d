// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/timing.h"

#include "base/array.h"
#include "gpu-shim/output.h"
#include "gpu-shim/settings.h"

/* An event is charged what it took, but the poller has work too, and a thread can be preempted. */
#define LEAST_EVENT_NS 2500ULL
#define MOST_EVENT_NS (25 * KT_US)
#define UNSEEN_NS 200 /* our own work outside the two readings of the clock, and its wakeups */

/* An event that is recorded this long after its launch says little of when that ended. */
#define LATE_NS (500 * KT_US)

#define FENCE_PERIOD_NS KT_MS
#define MAX_PENDING 16384

/* Keeps a stream alive while we put a fence on it, in a call that does not mention it. */
static pthread_mutex_t fence_lock;
static _Atomic bool stopped;

void kt_timing_start(void)
{
	fence_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	stopped = false;
	kt_collect_start();
}

void kt_timing_stop(void)
{
	stopped = true;
}

static void charge(struct kt_shim_thread *self, uint64_t since_ns)
{
	uint64_t cost_ns = kt_quick_now(&self->clock) - since_ns + UNSEEN_NS;
	uint64_t now = self->call->enter_ns;

	if (kt_settings.budget >= 1 || kt_peek(kt_names[self->call->head.name]->is_nccls))
		return;
	cost_ns = cost_ns < LEAST_EVENT_NS ? LEAST_EVENT_NS : cost_ns;
	cost_ns = cost_ns > MOST_EVENT_NS ? MOST_EVENT_NS : cost_ns;
	self->paid_until_ns = self->paid_until_ns > now ? self->paid_until_ns : now;
	self->paid_until_ns += (uint64_t)((double)cost_ns / kt_settings.budget);
}

static bool create_events(struct kt_context *context, struct kt_pending *pending)
{
	CUcontext current = kt_driver_enter(context->handle);

	if (!pending->before && kt_driver.cuEventCreate(&pending->before, 0))
		pending->before = NULL;
	if (pending->before && kt_driver.cuEventCreate(&pending->after, 0))
		pending->after = NULL;
	kt_driver_enter(current);
	return pending->after;
}

static struct kt_pending *take(const struct kt_gpu_call_record *call, struct kt_shim_stream *stream)
{
	struct kt_pending *pending = NULL;

	pthread_mutex_lock(&kt_lock);
	if (stream->pending_count < MAX_PENDING)
		pending = kt_pending_get(stream->context);
	pthread_mutex_unlock(&kt_lock);
	if (!pending)
		return NULL;
	pending->enter_ns = call->enter_ns;
	pending->collective.head.words = 0;
	pending->run = (struct kt_gpu_run_record){
		.head = KT_GPU_HEAD(KT_GPU_RUN, pending->run),
		.call = call->id,
		.stream = stream->id,
		.device = stream->device,
		.detail = call->detail,
	};
	pending->run.head.kind = call->head.kind;
	pending->run.head.name = call->head.name;
	return pending;
}

static void settle(struct kt_shim_stream *stream, struct kt_pending *pending, bool is_queued)
{
	pthread_mutex_lock(&kt_lock);
	if (is_queued)
		kt_pending_push(stream, pending);
	else
		kt_pending_put(stream->context, pending);
	/* CUPTI may have reported the work before its launch returned. */
	if (is_queued && !pending->after)
		kt_pending_finish_through(stream, stream->finished_call);
	pthread_mutex_unlock(&kt_lock);
}

static bool record(struct kt_shim_stream *stream, struct kt_pending *pending, const CUevent *event)
{
	if ((pending->after || create_events(stream->context, pending)) &&
	    !kt_driver.cuEventRecord(*event, stream->handle))
		return true;
	kt_output_loss(KT_GPU_LOST_TO_DRIVER_ERROR, 1);
	return false;
}

static bool uses_events(void)
{
	return kt_settings.budget > 0 && !kt_peek(stopped) && !kt_shim_uses_cupti() &&
	       kt_driver_can_time();
}

void kt_timing_open(struct kt_shim_thread *self)
{
	struct kt_shim_name *name = kt_names[self->call->head.name];
	struct kt_shim_stream *stream = self->stream;
	struct kt_pending *pending;
	uint64_t began_ns;

	if (kt_shim_uses_cupti()) {
		if (self->call->head.kind <= KT_GPU_GRAPH)
			self->pending = take(self->call, stream);
		return;
	}
	if (kt_settings.budget <= 0) {
		self->paid_until_ns = UINT64_MAX;
		return;
	}
	if (!kt_driver_can_time())
		kt_output_loss(KT_GPU_LOST_TO_OLD_DRIVER, 1);
	if (!uses_events() || kt_peek(stream->overlaps) ||
	    (self->call->head.flags & KT_GPU_CALL_FILTERED))
		return;
	began_ns = kt_quick_now(&self->clock);
	pending = take(self->call, stream);
	if (!pending)
		return;
	pending->entered = stream->left + 1;
	if (record(stream, pending, &pending->before))
		self->pending = pending;
	else
		settle(stream, pending, false);
	if (kt_peek(name->timed) < KT_FIRST_FEW)
		kt_poke(name->timed, kt_peek(name->timed) + 1);
	charge(self, began_ns);
}

void kt_timing_open_repeat(struct kt_shim_thread *self, struct kt_repeat *repeat)
{
	self->stream = repeat->stream;
	repeat->credit_ns = kt_timing_credit_ns(repeat->name);
	if (kt_timing_is_due(self, self->call, repeat->credit_ns))
		kt_timing_open(self);
}

void kt_timing_close(struct kt_shim_thread *self)
{
	const struct kt_gpu_call_record *call = self->call;
	struct kt_shim_stream *stream = self->stream;
	struct kt_pending *pending = self->pending;
	bool is_queued = !call->result, has_events = is_queued && pending->after;

	self->pending = NULL;
	if (has_events) {
		is_queued = record(stream, pending, &pending->after);
		pending->asked_ns = kt_quick_now(&self->clock);
		pending->is_late = pending->asked_ns > call->return_ns + LATE_NS;
		pending->run.head.flags = KT_GPU_RUN_BRACKETED;
		if (stream->entered != pending->entered)
			pending->run.head.flags |= KT_GPU_RUN_SHARED;
	}
	settle(stream, pending, is_queued);
	if (has_events)
		charge(self, call->return_ns);
}

void kt_timing_missed(const struct kt_gpu_call_record *call)
{
	if (!(call->head.flags & KT_GPU_CALL_CAPTURED) && uses_events())
		kt_output_loss(KT_GPU_LOST_TO_DRIVER_ERROR, 1);
}

static bool fence(struct kt_shim_thread *self, struct kt_shim_stream *stream)
{
	CUstreamCaptureStatus capture = 0;
	struct kt_pending *pending;
	uint64_t began_ns;
	bool is_queued;

	if (!kt_peek(stream->untimed.count) || stream->gone)
		return false;
	if (kt_driver.cuStreamIsCapturing &&
	    (kt_driver.cuStreamIsCapturing(stream->handle, &capture) || capture))
		return false;
	began_ns = kt_quick_now(&self->clock);
	pending = take(self->call, stream);
	if (!pending)
		return false;
	pending->run.head.kind = KT_GPU_FENCE;
	is_queued = record(stream, pending, &pending->after);
	pending->asked_ns = kt_quick_now(&self->clock);
	settle(stream, pending, is_queued);
	charge(self, began_ns);
	return true;
}

/* A thread that wakes late from a sync would otherwise make the work seem to last that long. */
void kt_timing_fence(struct kt_shim_thread *self, struct kt_context *context)
{
	uint64_t now = self->call->enter_ns;
	CUcontext current = NULL;
	bool fenced = false;

	if (!uses_events() || self->paid_until_ns > now + KT_OVERDRAFT_NS ||
	    (self->paid_until_ns > now + KT_BURST_NS / 2 &&
	     now < self->fenced_ns + FENCE_PERIOD_NS))
		return;
	if (self->stream) {
		fenced = fence(self, self->stream);
	} else if (!kt_driver_call(cuCtxGetCurrent, &current) && current == context->handle &&
		   !pthread_mutex_trylock(&fence_lock)) {
		for (size_t i = 0; i < ARRAY_SIZE(self->cache.streams); i++) {
			struct kt_shim_stream *stream = self->cache.streams[i].stream;

			if (stream && stream->context == context &&
			    self->generation == kt_generation)
				fenced |= fence(self, stream);
		}
		pthread_mutex_unlock(&fence_lock);
	}
	if (fenced)
		self->fenced_ns = now;
}

static void clear_suspects(struct kt_shim_stream *stream, const struct kt_gpu_call_record *sync)
{
	stream->progress_ns = sync->return_ns;
	if (kt_shim_uses_cupti())
		kt_pending_finish_through(stream, sync->id);
	if (atomic_exchange(&stream->untimed.count, 0) && !stream->pending)
		stream->last_finished = stream->untimed.last;
}

void kt_timing_synced(struct kt_shim_thread *self, struct kt_context *context)
{
	pthread_mutex_lock(&kt_lock);
	if (self->stream) {
		clear_suspects(self->stream, self->call);
	} else {
		kt_for_each_stream(stream)
			if (stream->context == context)
				clear_suspects(stream, self->call);
	}
	pthread_mutex_unlock(&kt_lock);
}

void kt_on_stream_destroy(CUstream handle)
{
	if (!kt_shim_has_started() || kt_is_default_stream(handle))
		return;
	pthread_mutex_lock(&fence_lock);
	kt_stream_forget(handle, 0);
	pthread_mutex_unlock(&fence_lock);
}
