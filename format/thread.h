/* SPDX-License-Identifier: BSD-3-Clause */
/* The span builder's threads: who is alive, and their time off the CPUs. */
#ifndef KT_FORMAT_THREAD_H
#define KT_FORMAT_THREAD_H

#include "format/machine.h"

/*
 * Adds a thread of which nothing is known but that it has been there @since.
 * A living thread with its tid ends then. Returns NULL if memory runs out.
 */
struct kt_thread *kt_thread_add(struct kt_machine *m, uint32_t tid, uint64_t since);

/* The living thread with @tid, which is added if need be. */
struct kt_thread *kt_thread_get(struct kt_machine *m, uint32_t tid);

/* Ends the life of a thread that is on no CPU. */
void kt_thread_end(struct kt_machine *m, struct kt_thread *thread, uint64_t time);

/* Ends every waiting thread that the caller has not marked as listed. */
void kt_threads_end_unlisted(struct kt_machine *m, uint64_t time);

/* Gives @thread the tid @tid, and its own to whoever had that. */
void kt_thread_swap_tid(struct kt_machine *m, struct kt_thread *thread, uint32_t tid);

void kt_threads_free(struct kt_machine *m);

/*
 * Hands over the wait of a thread that is on no CPU, and starts another at @time.
 * @evidence is what the event that ends it proves it to have been, if anything.
 */
void kt_thread_end_wait(struct kt_machine *m, struct kt_thread *thread, uint64_t time,
			enum kt_task_state evidence, unsigned int span_flags);

/* Replaces the thread's frames by what a context (KT_CONTEXT_*) tells of them. */
void kt_thread_set_context(struct kt_thread *thread, uint32_t context);

/* The reverse. */
uint32_t kt_thread_context(const struct kt_thread *thread);

/* Adds a frame whose entry was not seen, if there is room. */
void kt_stack_assume(struct kt_stack *stack, enum kt_kind kind, uint32_t id);

#endif
