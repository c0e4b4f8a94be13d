/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The program's contexts and streams, as far as it has used them. Their memory is reused
 * but never freed, so a thread that races with their destruction reads nothing wild.
 */
#ifndef KT_SHIM_STREAM_H
#define KT_SHIM_STREAM_H

#include "format/gpu.h"
#include "gpu-shim/anchor.h"
#include "gpu-shim/names.h"

struct kt_pending;

/* Launches with no events of their own. Threads update this loosely: it only words a report. */
struct kt_untimed {
	_Atomic uint32_t count;
	struct kt_shim_name *_Atomic first;
	struct kt_shim_name *_Atomic last;
};

struct kt_context {
	struct kt_context *_Atomic next;
	CUcontext handle;
	CUdevice device;
	_Atomic bool gone;
	_Atomic unsigned int releases; /* under way; any of them may destroy it */
	struct kt_pending *spare; /* with events of this context */
	struct kt_anchors anchors;
};

struct kt_shim_stream {
	struct kt_shim_stream *_Atomic next;
	struct kt_context *context;
	CUstream handle; /* never 0, but CU_STREAM_LEGACY or CU_STREAM_PER_THREAD */
	uint32_t owner; /* the tid of a per-thread stream, or 0 */
	uint32_t id;
	uint16_t device;
	_Atomic bool gone;
	_Atomic bool overlaps; /* its kernels may overlap, which an event would prevent */
	_Atomic uint32_t entered; /* launches that have begun, and returned */
	_Atomic uint32_t left;
	struct kt_untimed untimed; /* since the last of @pending */

	/* Under kt_lock. */
	struct kt_pending *_Atomic pending;
	struct kt_pending *last_pending;
	uint32_t pending_count;
	struct kt_shim_name *last_finished;
	uint64_t finished_call; /* under CUPTI, all calls up to this id are done */
	uint64_t progress_ns;
	uint64_t reported_ns; /* when the watchdog last spoke of it, or 0 if it is moving */
};

#define KT_MAX_DEVICES 256

/* These lists only grow, at the head. An item that is @gone waits there to be reused. */
extern struct kt_context *_Atomic kt_contexts KT_HIDDEN;
extern struct kt_shim_stream *_Atomic kt_streams KT_HIDDEN;
extern struct kt_gpu_device_record *_Atomic kt_devices[KT_MAX_DEVICES] KT_HIDDEN;

#define kt_for_each_context(context) \
	for (struct kt_context * (context) = kt_contexts; context; (context) = (context)->next)
#define kt_for_each_stream(stream) \
	for (struct kt_shim_stream * (stream) = kt_streams; stream; (stream) = (stream)->next)

static inline bool kt_is_default_stream(CUstream handle)
{
	return (uintptr_t)handle <= (uintptr_t)CU_STREAM_PER_THREAD;
}

void kt_streams_start(void);

/* NULL if the driver does not know @handle, or memory runs out. */
struct kt_shim_stream *kt_stream_of(CUstream handle, uint32_t tid);

/* The context with @handle, if a stream of it has been seen. */
struct kt_context *kt_context_find(CUcontext handle);

/* Its pending work is still waited for. @tid is 0 unless @handle is CU_STREAM_PER_THREAD. */
void kt_stream_forget(CUstream handle, uint32_t tid);

#endif
