/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Device times from events. timing.c records them, in the program's threads and within a
 * budget; collect.c reads them, in the poller.
 */
#ifndef KT_SHIM_TIMING_H
#define KT_SHIM_TIMING_H

#include "gpu-shim/pending.h"
#include "gpu-shim/thread.h"

/* A thread may spend this much of its future budget at once. */
#define KT_BURST_NS KT_SECOND

/* And this much for the first few launches of a kernel, so that rare ones are timed too. */
#define KT_OVERDRAFT_NS (KT_BURST_NS * 5 / 4)
#define KT_FIRST_FEW 4

_Static_assert(KT_OVERDRAFT_NS <= UINT32_MAX, "struct kt_repeat holds it");

/* It never grows. */
static inline uint64_t kt_timing_credit_ns(struct kt_shim_name *name)
{
	return kt_peek(name->timed) < KT_FIRST_FEW ? KT_OVERDRAFT_NS : KT_BURST_NS;
}

static inline bool kt_timing_is_due(const struct kt_shim_thread *self,
				    const struct kt_gpu_call_record *call, uint64_t credit_ns)
{
	return self->paid_until_ns <= call->enter_ns + credit_ns;
}

void kt_timing_start(void);

/* Before and after a launch. If it is to be timed, opening sets self->pending. */
void kt_timing_open(struct kt_shim_thread *self);
void kt_timing_open_repeat(struct kt_shim_thread *self, struct kt_repeat *repeat);
void kt_timing_close(struct kt_shim_thread *self);

/* After a launch that succeeded, though the driver would not say that its stream was live. */
void kt_timing_missed(const struct kt_gpu_call_record *call);

/* Before and after a sync of self->stream or, if that is NULL, of all of @context. */
void kt_timing_fence(struct kt_shim_thread *self, struct kt_context *context);
void kt_timing_synced(struct kt_shim_thread *self, struct kt_context *context);

/* No more events are recorded. */
void kt_timing_stop(void);

void kt_on_stream_destroy(CUstream handle);

/* collect.c */
void kt_collect_start(void);

/* Sends the times of finished work. After the last poll, the rest counts as lost. */
void kt_timing_poll(bool is_last);

void kt_on_context_destroy(CUcontext handle);

/* Around a call that may destroy the device's primary context. */
void kt_before_release(CUdevice device);
void kt_after_release(CUdevice device);

/* Before a call that destroys it for sure; with a @device of -1, any context. */
void kt_on_device_reset(CUdevice device);

#endif
