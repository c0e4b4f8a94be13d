/* SPDX-License-Identifier: BSD-3-Clause */
/* A stream is the time at which all that it was given will be done. */
#include "tests/fake-cuda/driver/driver.h"

CUstream stream_new(CUcontext context, bool blocking)
{
	static unsigned last_id;
	CUstream stream = object_new(STREAM_OBJECT, sizeof(*stream), &context->object);

	stream->context = context;
	stream->id = ++last_id;
	stream->blocking = blocking;
	return stream;
}

static CUstream own_stream(CUcontext context)
{
	CUstream stream;

	for (struct object *child = context->object.children; child; child = child->next) {
		stream = (CUstream)child;
		if (child->type == STREAM_OBJECT && stream->thread == pthread_self())
			return stream;
	}
	stream = stream_new(context, true);
	stream->is_default = true;
	stream->thread = pthread_self();
	return stream;
}

/* Turns the handle of a default stream into the stream. */
CUresult stream_find(CUstream *stream)
{
	CUcontext context = current_context();

	if (!*stream)
		*stream = self.call && self.call->per_thread ? CU_STREAM_PER_THREAD :
							       CU_STREAM_LEGACY;
	if (*stream != CU_STREAM_LEGACY && *stream != CU_STREAM_PER_THREAD)
		return object_is(*stream, STREAM_OBJECT) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
	if (!context || context->object.type == DESTROYED)
		return context ? CUDA_ERROR_CONTEXT_IS_DESTROYED : CUDA_ERROR_INVALID_CONTEXT;
	*stream = *stream == CU_STREAM_LEGACY ? context->legacy : own_stream(context);
	return CUDA_SUCCESS;
}

/* The same, for a call that adds to the stream or waits for it. */
CUresult stream_use(CUstream *stream)
{
	CUresult result = stream_find(stream);

	if (!result)
		result = context_state((*stream)->context);
	if (!result && *stream == (*stream)->context->legacy)
		result = capture_forbid(capture_in((*stream)->context, true),
					CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
	return result;
}

int64_t stream_ready_ns(CUstream stream)
{
	CUcontext context = stream->context;

	if (stream == context->legacy)
		return context->blocking_done_ns;
	return later(stream->done_ns, stream->blocking ? context->legacy->done_ns : 0);
}

void stream_advance(CUstream stream, int64_t done_ns)
{
	CUcontext context = stream->context;

	stream->done_ns = later(stream->done_ns, done_ns);
	stream->overlap_ns = 0;
	context->done_ns = later(context->done_ns, done_ns);
	if (stream->blocking)
		context->blocking_done_ns = later(context->blocking_done_ns, done_ns);
}

void fake_cuda_hold(CUstream stream, int64_t ns)
{
	pthread_mutex_lock(&driver_lock);
	if (!stream_find(&stream))
		stream_advance(stream, fake_now_ns() + ns);
	pthread_mutex_unlock(&driver_lock);
}

CUresult fake_cuStreamCreate(CUstream *stream, unsigned flags)
{
	*stream = stream_new(current_context(), !(flags & CU_STREAM_NON_BLOCKING));
	return CUDA_SUCCESS;
}

CUresult fake_cuStreamDestroy_v2(CUstream stream)
{
	if (stream_find(&stream) || stream->is_default || stream->capture)
		return CUDA_ERROR_INVALID_HANDLE;
	object_destroy(&stream->object);
	return CUDA_SUCCESS;
}

CUresult fake_cuStreamGetCtx(CUstream stream, CUcontext *context)
{
	CUresult result = stream_find(&stream);

	if (!result)
		*context = stream->context;
	return result;
}

CUresult fake_cuStreamGetId(CUstream stream, unsigned long long *id)
{
	CUresult result = stream_find(&stream);

	/* Nothing promises that this is allowed during a capture. */
	if (!result)
		result = capture_forbid(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	if (!result)
		*id = stream->id;
	return result;
}

static CUresult watch(CUstream *stream)
{
	return stream_use(stream) ?:
		       capture_forbid((*stream)->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUresult fake_cuStreamQuery(CUstream stream)
{
	CUresult result = watch(&stream);

	if (!result && (stream->deferred_count || stream_ready_ns(stream) > fake_now_ns()))
		return CUDA_ERROR_NOT_READY;
	return result;
}

CUresult fake_cuStreamSynchronize(CUstream stream)
{
	CUresult result = watch(&stream);

	if (result)
		return result;
	meetings_await(NULL, stream);
	return context_wait(stream->context, stream_ready_ns(stream));
}
