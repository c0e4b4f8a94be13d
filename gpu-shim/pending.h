/* SPDX-License-Identifier: BSD-3-Clause */
/* Each stream's queue of work whose end we will learn of. Call these with kt_lock held. */
#ifndef KT_SHIM_PENDING_H
#define KT_SHIM_PENDING_H

#include "format/job.h"
#include "gpu-shim/stream.h"

/* A launch, or a fence. Under CUPTI it has no events. */
struct kt_pending {
	struct kt_pending *_Atomic next;
	CUevent before;
	CUevent after;
	struct kt_collective_record collective; /* the first that it carries, or one of no words */
	struct kt_gpu_run_record run; /* as far as it is known */
	struct kt_untimed earlier; /* between this and the one before it */
	uint64_t enter_ns; /* of its call */
	uint64_t asked_ns; /* when @after had been recorded */
	uint32_t entered; /* what stream->entered will be, if no other launch overlaps it */
	bool is_late; /* that was long after the launch had returned */
	bool started; /* @before has happened */
	bool start_is_placed;
	bool finished;
};

static inline void kt_untimed_add(struct kt_untimed *untimed, struct kt_shim_name *name)
{
	uint32_t count = kt_peek(untimed->count);

	if (unlikely(!count))
		kt_poke(untimed->first, name);
	kt_poke(untimed->last, name);
	kt_poke(untimed->count, count + 1);
}

/* A spare one with its events, or else a new one. NULL if memory runs out. */
struct kt_pending *kt_pending_get(struct kt_context *context);
void kt_pending_put(struct kt_context *context, struct kt_pending *pending);

void kt_pending_push(struct kt_shim_stream *stream, struct kt_pending *pending);

/* Notes that the stream has reached @pending, and that it is past it. */
void kt_pending_started(struct kt_shim_stream *stream, struct kt_pending *pending);
void kt_pending_finished(struct kt_shim_stream *stream, struct kt_pending *pending);

/* Makes the stream's oldest a spare. */
void kt_pending_pop(struct kt_shim_stream *stream);

/* For those without events: all up to the call with this id are done. */
void kt_pending_finish_through(struct kt_shim_stream *stream, uint64_t id);

#endif
