/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The shim as CUDA_INJECTION64_PATH loads it. cupti.c subscribes, callbacks.c marks the calls,
 * and activity.c takes the device times.
 */
#ifndef KT_SHIM_CUPTI_H
#define KT_SHIM_CUPTI_H

#include "gpu-shim/cupti_api.h"
#include "gpu-shim/thread.h"

extern struct kt_cupti kt_cupti KT_HIDDEN;

/* The driver calls this as it starts. */
KT_EXPORT int InitializeInjection(void);

/* Only a @forced flush gives up a buffer that has an unfinished record. */
void kt_cupti_flush(bool forced);

/* @subscriber points to the handle of the subscription. */
void kt_cupti_on_call(void *subscriber, int domain, uint32_t id, const void *call);

void kt_activity_lend_buffer(uint8_t **buffer, size_t *bytes, size_t *most_records);
void kt_activity_take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t bytes,
			     size_t used_bytes);

/* Widens a correlation id, which wraps within days, to the id of a call. */
uint64_t kt_activity_call_id(uint32_t correlation);

/* Remembers where the launch that @self is in goes, for when its records come. */
void kt_activity_expect(const struct kt_shim_thread *self);

#endif
