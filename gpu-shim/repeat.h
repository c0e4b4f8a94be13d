/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A shortcut through call.c, for a kernel that this thread has launched on the same stream
 * before: kt_repeat_*kernel(), the driver, kt_repeat_end(). Nearly every launch takes it, so
 * every instruction counts. On anything unusual it leaves no trace, and the launch goes the
 * long way, which fills the table of repeats.
 */
#ifndef KT_SHIM_REPEAT_H
#define KT_SHIM_REPEAT_H

#include <string.h>

#include "gpu-shim/call.h"
#include "gpu-shim/timing.h"

/* A default stream's handle means another stream in each context. */
KT_HOT uintptr_t kt_stream_key(CUstream handle)
{
	if (kt_is_default_stream(handle))
		return ~(uintptr_t)kt_current_context() - (uintptr_t)handle;
	return (uintptr_t)handle;
}

KT_HOT struct kt_repeat *kt_repeat_for(struct kt_shim_thread *self, CUfunction function,
				       uintptr_t stream_key)
{
	struct kt_repeat *repeat =
		&self->repeats[kt_cache_slot((uintptr_t)function + stream_key, KT_REPEAT_BITS)];

	/* Or GCC works the address out again for each member. */
	__asm__("" : "+r"(repeat));
	return repeat;
}

KT_HOT bool kt_may_be_capturing(CUstream handle)
{
	CUstreamCaptureStatus capture;

	return kt_driver.cuStreamIsCapturing(handle, &capture) || capture;
}

/* These return NULL if the launch must go the long way. */
KT_HOT const struct kt_repeat *kt_repeat_kernel(struct kt_shim_thread *self,
						const struct kt_api *api, CUfunction function,
						CUstream stream, struct kt_launch_shape shape)
{
	struct kt_gpu_call_record *call;
	struct kt_repeat *repeat;
	uintptr_t stream_key;

	if (unlikely(!self || self->call))
		return NULL;
	stream_key = kt_stream_key(stream);
	repeat = kt_repeat_for(self, function, stream_key);
	call = kt_peek(self->closed);
	if (unlikely(repeat->function != function || repeat->stream_key != stream_key ||
		     repeat->api != api || repeat->generation != kt_peek(kt_generation) ||
		     call == self->limit))
		return NULL;

	call->head = repeat->marker.head;
	memcpy(&call->tid, &repeat->marker.tid, KT_GPU_CALL_ORIGIN_BYTES);
	shape.shared_bytes += repeat->marker.detail.shared_bytes;
	kt_set_shape(&call->detail, shape);
	call->enter_ns = kt_quick_now(&self->clock);
	self->call = call;
	if (unlikely(kt_may_be_capturing(repeat->handle))) {
		self->call = NULL;
		return NULL;
	}
	call->detail.registers = repeat->marker.detail.registers;
	call->id = kt_next_call_id++;
	kt_call_publish(self, call);
	repeat->stream->entered++;
	if (unlikely(kt_timing_is_due(self, call, repeat->credit_ns)))
		kt_timing_open_repeat(self, repeat);
	return repeat;
}

KT_HOT const struct kt_repeat *kt_repeat_configured_kernel(struct kt_shim_thread *self,
							   const struct kt_api *api,
							   CUfunction function,
							   const CUlaunchConfig *config)
{
	if (unlikely(!config || kt_may_overlap(config)))
		return NULL;
	return kt_repeat_kernel(self, api, function, config->hStream, kt_shape_of(config));
}

KT_HOT CUresult kt_repeat_end(struct kt_shim_thread *self, const struct kt_repeat *repeat,
			      CUresult result)
{
	struct kt_shim_stream *stream = repeat->stream;
	struct kt_gpu_call_record *call = self->call;

	if (unlikely(result || self->pending)) {
		self->stream = stream;
		self->on_stream = true;
		kt_call_end(self, result);
		return result;
	}
	call->return_ns = kt_quick_now(&self->clock);
	kt_untimed_add(&stream->untimed, repeat->name);
	stream->left++;
	kt_call_close(self, call);
	return CUDA_SUCCESS;
}

#endif
