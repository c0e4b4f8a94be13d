// SPDX-License-Identifier: BSD-3-Clause
/*
 * The events before the window say what runs on each CPU. The other threads come
 * from a table taken just before or, if there is only one from the end, from what
 * happens to them later: a thread that is woken had been blocked, and one that
 * never stirs is as the table found it.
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

static void open_in_hindsight(struct kt_dump *dump, struct kt_machine *m,
			      const struct kt_task_entry *table, size_t count)
{
	struct survey survey = { .sink = { .span = see_span, .event = see_event } };

	survey.m = kt_machine_new(m->cpu_count, m->begin, &survey.sink);
	if (!survey.m) {
		m->out_of_memory = true;
		return;
	}
	survey.m->classes_off = m->classes_off;
	survey.m->session_flags = m->session_flags;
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

/* Those that were dead before the listing began are marked as listed. */
static bool has_died(const struct kt_machine *m, size_t thread_count, uint32_t tid)
{
	for (size_t i = 0; i < thread_count; i++)
		if (m->threads[i]->dead && !m->threads[i]->listed && m->threads[i]->task.tid == tid)
			return true;
	return false;
}

/* Events went on while the table was taken. Those are never older than it, and earlier ones are. */
static void open_after_listing(struct kt_dump *dump, struct kt_machine *m,
			       const struct kt_task_entry *table, size_t count)
{
	size_t seen;

	dump->from_ticks = dump->status->listed_ticks;
	kt_dump_rewind(dump);
	kt_dump_play(dump, m, dump->status->listed_ticks);
	for (size_t i = 0; i < m->thread_count; i++) {
		m->threads[i]->named = false;
		m->threads[i]->listed = m->threads[i]->dead;
	}
	kt_dump_play(dump, m, m->begin);
	seen = m->thread_count;
	for (size_t i = 0; i < seen; i++)
		if (!m->threads[i]->dead)
			m->threads[i]->listed = m->threads[i]->named;
	for (size_t i = 0; i < count; i++) {
		const struct kt_thread *thread = kt_machine_find(m, table[i].task.tid);

		if (thread || !has_died(m, seen, table[i].task.tid))
			describe(m, &table[i], !thread || !thread->named, false);
	}
}

struct kt_machine *kt_open_window(struct kt_dump *dump, uint64_t begin, uint32_t classes_off)
{
	const struct kt_window *window = dump->window;
	struct kt_machine *m = kt_machine_new(window->status.cpus, begin, NULL);
	void *table = NULL;
	size_t count;

	dump->err = m ? kt_read_table(window->blocks.fd, window->blocks.session, window->tasks,
				      sizeof(struct kt_task_entry), &table, &count) :
			-ENOMEM;
	if (m && !dump->err) {
		m->classes_off = classes_off;
		m->session_flags = window->status.flags;
		if (window->tasks == KT_TABLE_TASKS_AT_STOP || window->status.listed_ticks > begin)
			open_in_hindsight(dump, m, table, count);
		else
			open_after_listing(dump, m, table, count);
		kt_threads_end_unlisted(m, begin);
		if (m->out_of_memory)
			dump->err = -ENOMEM;
	}
	free(table);
	if (!dump->err)
		return m;
	kt_machine_free(m);
	return NULL;
}
