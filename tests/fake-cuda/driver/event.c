/* SPDX-License-Identifier: BSD-3-Clause */
/* Events, and the device's own clock. */
#include "tests/fake-cuda/driver/driver.h"

static int64_t device_clock_ns(int64_t host_ns)
{
	int64_t ns = host_ns + (int64_t)((double)host_ns * settings.drift_ppm / 1e6) +
		     settings.offset_ns;

	return ns - (ns % settings.tick_ns + settings.tick_ns) % settings.tick_ns;
}

CUresult fake_cuEventCreate(CUevent *event, unsigned flags)
{
	*event = object_new(EVENT_OBJECT, sizeof(**event), &current_context()->object);
	(*event)->context = current_context();
	(*event)->timed = !(flags & CU_EVENT_DISABLE_TIMING);
	return CUDA_SUCCESS;
}

CUresult fake_cuEventDestroy_v2(CUevent event)
{
	if (!object_is(event, EVENT_OBJECT))
		return CUDA_ERROR_INVALID_HANDLE;
	object_destroy(&event->object);
	return CUDA_SUCCESS;
}

CUresult fake_cuEventRecord(CUevent event, CUstream stream)
{
	int64_t now_ns = fake_now_ns();
	CUresult result = stream_use(&stream);

	if (result)
		return result;
	if (!object_is(event, EVENT_OBJECT) || event->context != stream->context)
		return CUDA_ERROR_INVALID_HANDLE;
	event->captured_in = stream->capture;
	if (stream->capture)
		return CUDA_SUCCESS;
	event->deferred = NULL;
	if (stream->deferred_count) {
		event->done_ns = FAKE_FOREVER_NS;
		defer((struct deferred){ .stream = stream,
					 .earliest_ns = now_ns + settings.latency_ns,
					 .event = event });
		return CUDA_SUCCESS;
	}
	event->done_ns = later(stream_ready_ns(stream), now_ns + settings.latency_ns);
	if (settings.has_one_queue)
		event->done_ns = later(event->done_ns, stream->context->done_ns);
	stream_advance(stream, event->done_ns);
	if (settings.event_cost_ns)
		self.call->return_ns = now_ns + settings.event_cost_ns;
	return CUDA_SUCCESS;
}

static int64_t await_time(CUevent event)
{
	if (event->deferred)
		meetings_await(NULL, event->deferred->stream);
	return event->done_ns;
}

CUresult fake_cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
	CUresult result = stream_use(&stream);

	if (!object_is(event, EVENT_OBJECT))
		return CUDA_ERROR_INVALID_HANDLE;
	if (!result && !stream->capture)
		stream_advance(stream, await_time(event));
	return result;
}

static CUresult watch(CUevent event)
{
	if (!object_is(event, EVENT_OBJECT))
		return CUDA_ERROR_INVALID_HANDLE;
	return context_state(event->context) ?:
		       capture_forbid(event->captured_in, CUDA_ERROR_CAPTURED_EVENT);
}

CUresult fake_cuEventQuery(CUevent event)
{
	return watch(event) ?: event->done_ns > fake_now_ns() ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult fake_cuEventSynchronize(CUevent event)
{
	return watch(event) ?: context_wait(event->context, await_time(event));
}

CUresult fake_cuEventElapsedTime(float *ms, CUevent from, CUevent to)
{
	CUresult result = watch(from) ?: watch(to);

	if (result)
		return result;
	if (!from->timed || !to->timed || !from->done_ns || !to->done_ns ||
	    from->context != to->context)
		return CUDA_ERROR_INVALID_HANDLE;
	if (later(from->done_ns, to->done_ns) > fake_now_ns())
		return CUDA_ERROR_NOT_READY;
	*ms = (float)((double)(device_clock_ns(to->done_ns) - device_clock_ns(from->done_ns)) /
		      1e6);
	return CUDA_SUCCESS;
}

CUresult fake_cuEventElapsedTime_v2(float *ms, CUevent from, CUevent to)
{
	return fake_cuEventElapsedTime(ms, from, to);
}
