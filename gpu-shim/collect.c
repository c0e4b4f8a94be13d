// SPDX-License-Identifier: BSD-3-Clause
/* Turns finished events into runs, and lets go of a context's events before it is destroyed. */
#include <stdlib.h>

#include "gpu-shim/output.h"
#include "gpu-shim/timing.h"

#define ANCHOR_PERIOD_NS (100 * KT_MS)

/* An event that happens no later than this after its recording may have found the stream idle. */
#define PROMPT_NS (10 * KT_US)

/* Whoever holds it may use the events of pending work, and take that off its queue. */
static pthread_mutex_t lock;

void kt_collect_start(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

#define for_each_busy_stream(stream, owner) \
	kt_for_each_stream(stream)          \
		if ((stream)->pending && (stream)->context == (owner))

static void note(void (*what)(struct kt_shim_stream *, struct kt_pending *),
		 struct kt_shim_stream *stream, struct kt_pending *pending)
{
	pthread_mutex_lock(&kt_lock);
	what(stream, pending);
	pthread_mutex_unlock(&kt_lock);
}

/* Returns whether there are events to place. One that fails counts as finished. */
static bool ask_driver(struct kt_shim_stream *stream)
{
	struct kt_pending *pending = stream->pending;

	while (pending && (pending->finished ||
			   kt_driver.cuEventQuery(pending->after) != CUDA_ERROR_NOT_READY)) {
		if (!pending->finished)
			note(kt_pending_finished, stream, pending);
		pending = pending->next;
	}
	if (pending && !pending->started && pending->run.head.kind != KT_GPU_FENCE &&
	    !kt_driver.cuEventQuery(pending->before))
		note(kt_pending_started, stream, pending);
	return stream->pending->finished ||
	       (pending && pending->started && !pending->start_is_placed);
}

/* The start of a long kernel is placed while its anchors are near. */
static bool place_start(const struct kt_anchors *anchors, struct kt_pending *pending)
{
	struct kt_gpu_run_record *run = &pending->run;

	if (!pending->start_is_placed)
		pending->start_is_placed = kt_anchors_place(anchors, pending->before,
							    &run->start_ns, &run->start_error_ns);
	return pending->start_is_placed;
}

static bool place(const struct kt_anchors *anchors, struct kt_pending *pending)
{
	struct kt_gpu_run_record *run = &pending->run;

	if (!kt_anchors_place(anchors, pending->after, &run->end_ns, &run->end_error_ns))
		return false;
	run->seen_ns = kt_now();
	if (run->end_ns - run->end_error_ns <= pending->asked_ns + PROMPT_NS) {
		run->head.flags |= KT_GPU_RUN_DRAINED;
		if (pending->is_late)
			run->head.kind = KT_GPU_FENCE;
	}
	if (run->head.kind != KT_GPU_FENCE)
		return place_start(anchors, pending);
	run->start_ns = run->end_ns;
	run->start_error_ns = run->end_error_ns;
	return true;
}

static void send_finished(struct kt_shim_stream *stream)
{
	const struct kt_anchors *anchors = &stream->context->anchors;
	struct kt_pending *pending;
	bool more = true;

	/* Once its queue is empty, a stream that is gone may be reused for another context. */
	while (more && (pending = stream->pending)->finished) {
		if (place(anchors, pending))
			kt_output_record(&pending->run.head);
		else
			kt_output_loss(KT_GPU_LOST_TO_DRIVER_ERROR, 1);
		pthread_mutex_lock(&kt_lock);
		kt_pending_pop(stream);
		more = stream->pending;
		pthread_mutex_unlock(&kt_lock);
	}
	if (more && stream->pending->started)
		place_start(anchors, stream->pending);
}

static bool is_busy(const struct kt_context *context)
{
	for_each_busy_stream(stream, context)
		return true;
	return false;
}

/* What it takes to use a context from any thread, and to leave that thread as it was. */
struct visit {
	CUcontext context;
	CUstreamCaptureMode capture_mode;
};

/* In any other mode, our queries would break a capture in another thread. */
static struct visit arrive(const struct kt_context *context)
{
	struct visit visit = { kt_driver_enter(context->handle), CU_STREAM_CAPTURE_MODE_RELAXED };

	kt_driver_call(cuThreadExchangeStreamCaptureMode, &visit.capture_mode);
	return visit;
}

static void depart(struct visit visit)
{
	kt_driver_call(cuThreadExchangeStreamCaptureMode, &visit.capture_mode);
	kt_driver_enter(visit.context);
}

static void collect(struct kt_context *context)
{
	bool has_news = false;
	struct visit visit;

	if (kt_shim_uses_cupti() || context->gone || context->releases || !is_busy(context))
		return;
	visit = arrive(context);
	for_each_busy_stream(stream, context)
		has_news |= ask_driver(stream);
	if ((has_news || kt_now() > context->anchors.tried_ns + ANCHOR_PERIOD_NS) &&
	    kt_anchors_renew(&context->anchors)) {
		for_each_busy_stream(stream, context)
			send_finished(stream);
	}
	depart(visit);
}

/* Work that had finished was lost for want of an anchor. CUPTI counts its own losses. */
static void abandon(struct kt_context *context, enum kt_gpu_loss reason)
{
	pthread_mutex_lock(&kt_lock);
	for_each_busy_stream(stream, context) {
		for (; stream->pending; kt_pending_pop(stream))
			kt_output_loss(stream->pending->finished ? KT_GPU_LOST_TO_DRIVER_ERROR :
								   reason,
				       stream->pending->after &&
					       stream->pending->run.head.kind != KT_GPU_FENCE);
	}
	pthread_mutex_unlock(&kt_lock);
}

void kt_timing_poll(bool is_last)
{
	if (is_last)
		kt_timing_stop();
	pthread_mutex_lock(&lock);
	kt_for_each_context(context) {
		collect(context);
		if (is_last)
			abandon(context, KT_GPU_LOST_TO_EXIT);
	}
	pthread_mutex_unlock(&lock);
}

/* Its events go with it, so they are only forgotten. */
static void forget(struct kt_context *context)
{
	abandon(context, KT_GPU_LOST_TO_CONTEXT);
	pthread_mutex_lock(&kt_lock);
	kt_for_each_stream(stream)
		if (stream->context == context)
			stream->gone = true;
	while (context->spare)
		free(kt_pending_get(context));
	context->anchors = (struct kt_anchors){ 0 };
	context->gone = true;
	pthread_mutex_unlock(&kt_lock);
	kt_handles_stale();
}

static void collect_and_forget(struct kt_context *context)
{
	collect(context);
	forget(context);
}

static void hold(struct kt_context *context)
{
	collect(context);
	context->releases++;
}

static void let_go(struct kt_context *context)
{
	context->releases -= !!context->releases;
}

/* Without a @handle, for every context of @device; and with neither, for all. */
static void for_contexts(CUcontext handle, CUdevice device, void (*act)(struct kt_context *))
{
	if (!kt_shim_has_started())
		return;
	pthread_mutex_lock(&lock);
	kt_for_each_context(context)
		if (!context->gone &&
		    (handle ? context->handle == handle : device < 0 || context->device == device))
			act(context);
	pthread_mutex_unlock(&lock);
}

void kt_on_context_destroy(CUcontext handle)
{
	if (handle)
		for_contexts(handle, -1, collect_and_forget);
}

void kt_on_device_reset(CUdevice device)
{
	for_contexts(NULL, device, collect_and_forget);
}

void kt_before_release(CUdevice device)
{
	for_contexts(NULL, device, hold);
}

void kt_after_release(CUdevice device)
{
	unsigned int flags;
	int active = 0;

	if (kt_shim_has_started())
		kt_driver_call(cuDevicePrimaryCtxGetState, device, &flags, &active);
	for_contexts(NULL, device, active ? let_go : forget);
}
