// SPDX-License-Identifier: BSD-3-Clause
/* Finds the steps that each rank marked. A step lasts until its end is marked, or the next. */
#include <stdio.h>

#include "postproc/job/labels.h"
#include "postproc/job/reading.h"
#include "postproc/read/names.h"

void kt_read_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct kt_reading *reading = kt_reading_of(sink, sink);
	struct kt_mark_sighting mark = { thread, NULL, 0, KT_JOB_UNKNOWN, KT_JOB_UNKNOWN };
	char label[KT_MARK_MAX_BYTES + 1];
	bool ends;

	if (event->type != KT_MARK || !thread || !event->arg)
		return;
	snprintf(label, sizeof(label), "%.*s", (int)event->arg, (const char *)event->payload);
	ends = *label == '/';
	*(ends ? &mark.end_ns : &mark.begin_ns) = (int64_t)event->time;
	if (kt_is_step_label(label + ends, reading->step, &mark.number))
		reading->out_of_memory |= !kt_append(reading->marks, mark);
}

void kt_read_mark(struct kt_gpu_sink *sink, const struct kt_gpu_mark *seen)
{
	struct kt_reading *reading = kt_reading_of(sink, gpu_sink);
	struct kt_mark_sighting mark = { NULL, seen->thread->process, 0, seen->begin_ns,
					 seen->end_ns > seen->begin_ns ? seen->end_ns :
									 KT_JOB_UNKNOWN };

	if (kt_is_step_label(seen->text, reading->step, &mark.number)) {
		mark.thread = seen->thread->thread;
		reading->out_of_memory |= !kt_append(reading->marks, mark);
		return;
	}
	kt_note_deed(reading, seen->thread, seen->text, seen->end_ns);
	if (kt_is_gloo_label(seen->text))
		kt_read_gloo(reading, seen);
}

static void note_rank(struct kt_reading *reading, struct kt_map *ranks, uint32_t pid, int32_t rank)
{
	void **slot;

	if (!pid || rank < 0)
		return;
	slot = kt_map_slot(ranks, &pid, sizeof(pid));
	reading->out_of_memory |= !slot;
	if (slot)
		kt_map_set_number(slot, rank + 1UL);
}

/* By pid, 1 + the rank. What a process says of itself outweighs its environment. */
static void map_ranks(struct kt_reading *reading, struct kt_map *ranks)
{
	const struct kt_machine *m = kt_trace_machine(reading->trace);

	for (size_t i = 0; i < m->thread_count; i++)
		note_rank(reading, ranks, m->threads[i]->task.pid,
			  kt_task_rank(&m->threads[i]->task));
	for (size_t i = 0; i < reading->gpu->processes.count; i++)
		note_rank(reading, ranks, reading->gpu->processes.items[i]->pid,
			  reading->gpu->processes.items[i]->rank);
}

static int32_t rank_of(const struct kt_map *ranks, const struct kt_mark_sighting *mark)
{
	if (mark->process)
		return mark->process->rank;
	return (int32_t)((uintptr_t)kt_map_get(ranks, &mark->thread->task.pid, sizeof(uint32_t)) -
			 1);
}

static int compare_marks(const void *left, const void *right)
{
	const struct kt_step_mark *a = left, *b = right;

	return kt_order(a->begin_ns, b->begin_ns) ?: kt_order(a->number, b->number);
}

/* A profiler's numbered steps outweigh the program's own, and numbers count only if they grow. */
static void tidy(struct kt_digest_rank *rank, int64_t end_ns)
{
	struct kt_step_mark *marks = rank->marks.items;
	bool has_numbers = false, numbers_grow = true;
	size_t kept = 0;

	kt_sort(marks, rank->marks.count, compare_marks);
	kt_each(mark, rank->marks)
		has_numbers |= mark->number != KT_JOB_UNKNOWN;
	kt_each(mark, rank->marks)
		if (!has_numbers || mark->number != KT_JOB_UNKNOWN)
			marks[kept++] = *mark;
	rank->marks.count = kept;
	if (rank->parts.count)
		end_ns = rank->parts.items[rank->parts.count - 1].leave_ns;
	for (size_t i = 0; i < kept; i++) {
		numbers_grow &= !i || marks[i].number > marks[i - 1].number;
		if (marks[i].end_ns == KT_JOB_UNKNOWN)
			marks[i].end_ns = i + 1 < kept ? marks[i + 1].begin_ns :
							 kt_max_ns(end_ns, marks[i].begin_ns);
	}
	for (size_t i = 0; !numbers_grow && i < kept; i++)
		marks[i].number = KT_JOB_UNKNOWN;
}

/* A script's "kutrace mark" is gone at once, and the work is that of the rank's command. */
static bool does_the_work(const struct kt_thread *marker)
{
	return marker && marker->task.tid &&
	       strncmp(marker->task.name, "kutrace", sizeof(marker->task.name)) != 0;
}

static void add_mark(struct kt_reading *reading, struct kt_digest_rank *rank,
		     const struct kt_mark_sighting *mark)
{
	struct kt_step_mark *last = rank->marks.count ? &rank->marks.items[rank->marks.count - 1] :
							NULL;

	if (mark->begin_ns != KT_JOB_UNKNOWN)
		reading->out_of_memory |= !kt_append(
			rank->marks,
			(struct kt_step_mark){ mark->number, mark->begin_ns, mark->end_ns });
	else if (last && last->end_ns == KT_JOB_UNKNOWN)
		last->end_ns = kt_max_ns(last->begin_ns, mark->end_ns);
	if (rank->thread == KT_JOB_NONE && does_the_work(mark->thread)) {
		rank->thread = mark->thread->index;
		rank->pid = rank->pid ?: mark->thread->task.pid;
	}
}

void kt_settle_marks(struct kt_reading *reading)
{
	struct kt_map ranks = { 0 };

	if (reading->marks.count)
		map_ranks(reading, &ranks);
	kt_each(mark, reading->marks) {
		struct kt_digest_rank *rank = kt_reading_rank(reading, rank_of(&ranks, mark));

		if (rank)
			add_mark(reading, rank, mark);
	}
	kt_map_clear(&ranks, NULL);
	kt_each(rank, reading->digest->ranks) {
		/* With nothing after it, a last mark that has no end does not tell a step's length. */
		if (!rank->parts.count && rank->marks.count > 1 &&
		    rank->marks.items[rank->marks.count - 1].end_ns == KT_JOB_UNKNOWN) {
			struct kt_step_mark *last = &rank->marks.items[--rank->marks.count];

			if (last[-1].end_ns == KT_JOB_UNKNOWN)
				last[-1].end_ns = last->begin_ns;
		}
		tidy(rank, reading->digest->end_ns);
	}
}
