/* SPDX-License-Identifier: BSD-3-Clause */
/* Stream capture, and the calls that break it. */
#include <stdlib.h>

#include "base/array.h"
#include "tests/fake-cuda/driver/driver.h"

static CUgraph captures;

/* If there is a capture, breaks it and returns @error. */
CUresult capture_forbid(CUgraph capture, CUresult error)
{
	if (!capture)
		return CUDA_SUCCESS;
	capture->invalidated = true;
	return error;
}

static bool binds_this_thread(CUgraph capture)
{
	if (self.capture_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
		return false;
	if (capture->thread == pthread_self())
		return capture->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
	return capture->mode == CU_STREAM_CAPTURE_MODE_GLOBAL &&
	       self.capture_mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
}

CUresult capture_check_unsafe_call(void)
{
	for (CUgraph capture = captures; capture; capture = capture->next)
		if (binds_this_thread(capture))
			return capture_forbid(capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	return CUDA_SUCCESS;
}

CUgraph capture_in(CUcontext context, bool blocking_only)
{
	for (CUgraph capture = captures; capture; capture = capture->next)
		if (capture->stream->context == context &&
		    (capture->stream->blocking || !blocking_only))
			return capture;
	return NULL;
}

CUresult capture_add(CUgraph capture, const struct fake_work *work)
{
	if (capture->invalidated)
		return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
	if (!kt_reserve(capture->nodes, capture->room, capture->count + 1))
		return CUDA_ERROR_OUT_OF_MEMORY;
	capture->nodes[capture->count++] = *work;
	return CUDA_SUCCESS;
}

CUresult fake_cuStreamBeginCapture_v2(CUstream stream, CUstreamCaptureMode mode)
{
	static unsigned last_id;
	CUresult result = stream_use(&stream);

	if (result)
		return result;
	if (stream == stream->context->legacy)
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	if (stream->capture)
		return CUDA_ERROR_ILLEGAL_STATE;
	stream->capture = malloc(sizeof(*stream->capture));
	if (!stream->capture)
		return CUDA_ERROR_OUT_OF_MEMORY;
	*stream->capture = (struct CUgraph_st){
		.id = ++last_id,
		.stream = stream,
		.mode = mode,
		.thread = pthread_self(),
		.next = captures,
	};
	captures = stream->capture;
	return CUDA_SUCCESS;
}

CUresult fake_cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
	CUresult result = stream_find(&stream);
	CUgraph *link = &captures;

	if (result || !stream->capture)
		return result ?: CUDA_ERROR_ILLEGAL_STATE;
	while (*link != stream->capture)
		link = &(*link)->next;
	*link = stream->capture->next;
	*graph = stream->capture->invalidated ? NULL : stream->capture;
	stream->capture = NULL;
	return *graph ? CUDA_SUCCESS : CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult fake_cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
	CUresult result = stream_find(&stream);

	if (result)
		return result;
	if (stream == stream->context->legacy && capture_in(stream->context, true))
		return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
	*status = CU_STREAM_CAPTURE_STATUS_NONE;
	if (stream->capture)
		*status = stream->capture->invalidated ? CU_STREAM_CAPTURE_STATUS_INVALIDATED :
							 CU_STREAM_CAPTURE_STATUS_ACTIVE;
	return CUDA_SUCCESS;
}

CUresult fake_cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
	CUstreamCaptureMode old = self.capture_mode;

	self.capture_mode = *mode;
	*mode = old;
	return CUDA_SUCCESS;
}

CUresult fake_cuGraphInstantiateWithFlags(CUgraphExec *exec, CUgraph graph,
					  unsigned long long flags)
{
	*exec = (CUgraphExec)graph;
	return graph ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}
