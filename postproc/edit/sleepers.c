// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/edit/sleepers.h"

#include "base/array.h"

static struct kt_pieces *pieces_of(struct kt_sleepers *sleepers, const struct kt_thread *thread,
				   uint64_t time)
{
	if (!thread || !thread->task.tid)
		return NULL;
	if (!kt_reserve(sleepers->threads, sleepers->room, thread->index + 1UL)) {
		sleepers->out_of_memory = true;
		return NULL;
	}
	while (sleepers->count <= thread->index)
		sleepers->threads[sleepers->count++] = (struct kt_sleeper){ 0 };
	sleepers->threads[thread->index].has_run = true;
	sleepers->threads[thread->index].time = time;
	return &sleepers->threads[thread->index].pieces;
}

void kt_sleepers_see(struct kt_sleepers *sleepers, const struct kt_machine *m,
		     const struct kt_event *event)
{
	bool is_stack = event->type == KT_POINT && event->id == KT_EV_STACK;
	struct kt_pieces *pieces;

	if (!is_stack && (event->type > KT_LEAVE || event->kind != KT_SCHED))
		return;
	pieces = pieces_of(sleepers, m->cpus[event->cpu].thread, event->time);
	if (pieces && is_stack)
		sleepers->out_of_memory |= !kt_pieces_add(pieces, event);
	else if (pieces && event->type == KT_LEAVE)
		kt_pieces_drop(pieces);
}

void kt_sleepers_write(struct kt_sleepers *sleepers, const struct kt_machine *m,
		       struct kt_chunk_writer *writer)
{
	struct kt_code code = { 0 };

	for (size_t i = 0; i < sleepers->count; i++) {
		const struct kt_sleeper *sleeper = &sleepers->threads[i];
		const struct kt_thread *thread = m->threads[i];
		/* Time that was lost since may hide another switch. */
		bool is_known = sleeper->pieces.is_whole && !m->lost_cpus &&
				sleeper->time >= m->whole_since;

		/* Even without a stack, it replaces what an earlier cut said. */
		if (sleeper->has_run && !thread->dead)
			sleepers->out_of_memory |=
				!kt_code_add_wait(&code, &thread->task, sleeper->pieces.words,
						  is_known ? sleeper->pieces.count : 0);
	}
	kt_write_code(writer, &code);
	free(code.data);
}

void kt_sleepers_free(struct kt_sleepers *sleepers)
{
	for (size_t i = 0; i < sleepers->count; i++)
		free(sleepers->threads[i].pieces.words);
	free(sleepers->threads);
}
