// SPDX-License-Identifier: BSD-3-Clause
/*
 * The events before the window say what runs on each CPU. The other threads come
 * from the table taken at the start or, if the ring has wrapped since, from what
 * happens to them later: a thread that is woken had been blocked, and one that
 * never stirs is as the table taken at the stop found it.
 */
#include "control/lib/opening.h"

#include <errno.h>

#include "base/array.h"
#include "format/thread.h"

/* What the window reveals of one thread as of its beginning. */
struct hindsight {
	uint32_t tid;
	uint32_t state;
	uint32_t context;
	bool present; /* it has a span from the first instant */
	bool stirs; /* it is woken, or runs */
	bool has_context;
};

struct survey {
	struct kt_sink sink;
	struct kt_machine *m;
	struct hindsight *threads; /* by index */
	size_t count;
	size_t room;
};

static struct hindsight *hindsight_of(struct survey *survey, const struct kt_thread *thread)
{
	if (!thread || !thread->task.tid)
		return NULL;
	if (!kt_reserve(survey->threads, survey->room, thread->index + 1UL)) {
		survey->m->out_of_memory = true;
		return NULL;
	}
	for (; survey->count <= thread->index; survey->count++)
		survey->threads[survey->count] = (struct hindsight){ 0 };
	return &survey->threads[thread->index];
}

static void see_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct survey *survey = container_of(sink, struct survey, sink);
	struct hindsight *known = hindsight_of(survey, span->thread);
	bool known_wait = span->kind == KT_BLOCKED || span->kind == KT_RUNNABLE;

	if (!known)
		return;
	known->stirs |= known_wait || span->cpu != KT_NO_CPU;
	if (span->start != survey->m->begin)
		return;
	known->present = true;
	known->tid = span->thread->task.tid;
	if (known_wait)
		known->state = span->kind == KT_BLOCKED ? KT_STATE_BLOCKED : KT_STATE_RUNNABLE;
}

static void see_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct survey *survey = container_of(sink, struct survey, sink);
	struct hindsight *known;

	if (event->type != KT_LEAVE || event->kind != KT_SCHED)
		return;
	known = hindsight_of(survey, thread);
	if (known && !known->has_context) {
		known->has_context = true;
		known->context = event->arg;
	}
}

static void describe(struct kt_machine *m, const struct kt_task_entry *entry, bool named,
		     bool inferred)
{
	struct kt_thread *thread = kt_thread_get(m, entry->task.tid);

	if (!thread)
		return;
	thread->listed = true;
	if (named) {
		thread->task = entry->task;
		thread->named = true;
	}
	if (thread->cpu != KT_NO_CPU)
		return;
	if (thread->partial_stack) {
		kt_thread_set_context(thread, entry->context);
		kt_stack_assume(&thread->stack, KT_SCHED, 0);
	}
	if (thread->state == KT_STATE_UNKNOWN) {
		thread->state = entry->state;
		thread->inferred = inferred;
	}
}

static void apply_hindsight(struct kt_machine *m, struct survey *survey,
			    const struct kt_task_entry *table, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct kt_thread *later = kt_machine_find(survey->m, table[i].task.tid);
		const struct hindsight *known = hindsight_of(survey, later);

		if (!known || (known->present && !known->stirs)) {
			describe(m, &table[i], true, false);
		} else if (known->present) {
			later->task = table[i].task;
			later->named = true;
		}
	}
	for (size_t i = 0; survey->threads && i < survey->count; i++) {
		const struct kt_thread *later = survey->m->threads[i];
		const struct hindsight *known = &survey->threads[i];
		struct kt_task_entry entry = { later->task, known->state, known->context };

		entry.task.tid = known->tid;
		if (known->present && known->stirs)
			describe(m, &entry, later->named, true);
	}
}

static void open_wrapped(struct kt_dump *dump, struct kt_machine *m,
			 const struct kt_task_entry *table, size_t count)
{
	struct survey survey = { .sink = { .span = see_span, .event = see_event } };

	survey.m = kt_machine_new(m->cpu_count, m->begin, &survey.sink);
	if (!survey.m) {
		m->out_of_memory = true;
		return;
	}
	kt_dump_rewind(dump);
	kt_dump_play(dump, survey.m, dump->status->end_ticks);
	kt_machine_finish(survey.m, dump->status->end_ticks);

	kt_dump_rewind(dump);
	kt_dump_play(dump, m, m->begin);
	apply_hindsight(m, &survey, table, count);
	m->out_of_memory |= survey.m->out_of_memory;
	kt_machine_free(survey.m);
	free(survey.threads);
}

static bool has_died(const struct kt_machine *m, size_t thread_count, uint32_t tid)
{
	for (size_t i = 0; i < thread_count; i++)
		if (m->threads[i]->dead && m->threads[i]->task.tid == tid)
			return true;
	return false;
}

/* Events went on while the table was taken, and are never older than it. */
static void open_from_start(struct kt_dump *dump, struct kt_machine *m,
			    const struct kt_task_entry *table, size_t count)
{
	size_t seen;

	kt_dump_rewind(dump);
	kt_dump_play(dump, m, m->begin);
	seen = m->thread_count;
	for (size_t i = 0; i < seen; i++)
		m->threads[i]->listed = m->threads[i]->named;
	for (size_t i = 0; i < count; i++) {
		const struct kt_thread *thread = kt_machine_find(m, table[i].task.tid);

		if (thread || !has_died(m, seen, table[i].task.tid))
			describe(m, &table[i], !thread || !thread->named, false);
	}
}

int kt_open_window(struct kt_dump *dump, struct kt_machine *m)
{
	bool wrapped = dump->status->flags & KT_SESSION_WRAPPED;
	void *table;
	size_t count;
	int err;

	err = kt_read_table(dump->fd, dump->status->session,
			    wrapped ? KT_TABLE_TASKS_AT_STOP : KT_TABLE_TASKS_AT_START,
			    sizeof(struct kt_task_entry), &table, &count);
	if (!err && wrapped)
		open_wrapped(dump, m, table, count);
	else if (!err)
		open_from_start(dump, m, table, count);
	free(table);
	kt_threads_end_unlisted(m, m->begin);
	if (!err && m->out_of_memory)
		err = -ENOMEM;
	return err ? err : dump->err;
}
