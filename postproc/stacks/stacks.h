/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The stacks and PC samples of a trace, with their symbols. A sink passes on every event that
 * it gets. Equal stacks have one id; ids count from 1, and 0 is no stack.
 */
#ifndef KT_STACKS_STACKS_H
#define KT_STACKS_STACKS_H

#include "postproc/read/trace.h"

struct kt_stack_frame {
	const char *name; /* a demangled function, or else "libc.so.6+0x1a2b"; any bytes */
	const char *file; /* the binary's path, or NULL */
	bool kernel;
};

struct kt_stacks;

/* Call before kt_trace_play(). Returns NULL if memory runs out. Free it before the trace. */
struct kt_stacks *kt_stacks_new(struct kt_trace *trace);
void kt_stacks_free(struct kt_stacks *stacks);

/* If @event is a tick's sample of @thread, returns its stack: one frame without --stacks. */
uint32_t kt_stacks_event(struct kt_stacks *stacks, const struct kt_event *event,
			 struct kt_thread *thread);

/* Where @thread last left a CPU, asked while the sink has the wait that follows. */
uint32_t kt_stacks_of_wait(const struct kt_stacks *stacks, const struct kt_thread *thread);

/* These are for after the play. Frames come innermost first, and last as long as @stacks. */
uint32_t kt_stacks_count(const struct kt_stacks *stacks);
size_t kt_stacks_frames(struct kt_stacks *stacks, uint32_t id,
			const struct kt_stack_frame **frames);

/* The time that one sample stands for, or 0 if there are none. */
uint64_t kt_stacks_sample_ns(const struct kt_stacks *stacks);

/* Whether the trace has more than PC samples. */
bool kt_stacks_recorded(const struct kt_stacks *stacks);

#endif
