// SPDX-License-Identifier: BSD-3-Clause
#include "format/state.h"

#include <stdlib.h>
#include <string.h>

#include "format/thread.h"

static void save(const struct kt_thread *thread, struct kt_thread_record *record)
{
	*record = (struct kt_thread_record){
		.task = thread->task,
		.former_tid = thread->former_tid,
		.switch_flags = thread->switch_flags,
		.cpu = thread->cpu == KT_NO_CPU ? 0 : thread->cpu,
		.state = thread->state,
		.flags = (thread->named ? KT_RECORD_NAMED : 0) |
			 (thread->woken_early ? KT_RECORD_WOKEN_EARLY : 0) |
			 (thread->inferred ? KT_RECORD_INFERRED : 0) |
			 (thread->partial_stack ? KT_RECORD_PARTIAL_STACK : 0),
		.depth = thread->stack.depth,
	};
	for (uint32_t i = 0; i < record->depth; i++) {
		record->frames[i] = thread->stack.frames[i];
		record->frames[i].flags = 0;
	}
}

struct kt_thread_record *kt_state_save(const struct kt_machine *m, uint32_t *count)
{
	struct kt_thread_record *records = calloc(m->thread_count + m->cpu_count, sizeof(*records));

	*count = 0;
	for (size_t i = 0; records && i < m->thread_count; i++)
		if (!m->threads[i]->dead)
			save(m->threads[i], &records[(*count)++]);
	for (uint32_t i = 0; records && i < m->cpu_count; i++)
		if (m->cpus[i].thread == &m->cpus[i].idle)
			save(&m->cpus[i].idle, &records[(*count)++]);
	return records;
}

static bool is_sound(const struct kt_machine *m, const struct kt_thread_record *record)
{
	if (record->task.tid > KT_TID_MASK || record->cpu >= m->cpu_count ||
	    record->state > KT_STATE_BLOCKED || record->depth > KT_MAX_FRAMES)
		return false;
	for (uint32_t i = 0; i < record->depth; i++)
		if (record->frames[i].kind >= KT_USER)
			return false;
	return true;
}

static struct kt_thread *thread_of(struct kt_machine *m, const struct kt_thread_record *record,
				   uint64_t time)
{
	struct kt_thread *thread = kt_machine_find(m, record->task.tid);

	if (!record->task.tid)
		return &m->cpus[record->cpu].idle;
	if (!thread || (thread->named && (record->flags & KT_RECORD_NAMED) &&
			thread->task.start_ns != record->task.start_ns))
		return kt_thread_add(m, record->task.tid, time);
	kt_thread_end_wait(m, thread, time, KT_STATE_UNKNOWN, 0);
	return thread;
}

static void load(struct kt_thread *thread, const struct kt_thread_record *record)
{
	if (record->task.tid && (record->flags & KT_RECORD_NAMED || !thread->named)) {
		thread->task = record->task;
		thread->named = record->flags & KT_RECORD_NAMED;
	}
	thread->former_tid = record->former_tid;
	thread->switch_flags = record->switch_flags;
	thread->state = record->state;
	thread->woken_early = record->flags & KT_RECORD_WOKEN_EARLY;
	thread->inferred = record->flags & KT_RECORD_INFERRED;
	thread->partial_stack = record->flags & KT_RECORD_PARTIAL_STACK;
	thread->stack.depth = record->depth;
	memcpy(thread->stack.frames, record->frames, sizeof(record->frames));
}

static void release_cpus(struct kt_machine *m, uint64_t time)
{
	struct kt_event lost = { .time = time, .type = KT_CPU_LOST };

	if (time == m->begin)
		return;
	for (; lost.cpu < m->cpu_count; lost.cpu++) {
		kt_machine_step(m, &lost);
		m->cpus[lost.cpu].lost = false;
	}
	m->lost_cpus = 0;
	m->whole_since = time;
}

void kt_state_restore(struct kt_machine *m, uint64_t time, const struct kt_thread_record *records,
		      size_t count, bool complete)
{
	release_cpus(m, time);
	m->visits += m->thread_count;
	for (size_t i = 0; i < m->thread_count; i++)
		m->threads[i]->listed = false;
	for (size_t i = 0; i < count; i++) {
		struct kt_thread *thread = NULL;

		if (is_sound(m, &records[i]))
			thread = thread_of(m, &records[i], time);
		if (thread && thread->cpu == KT_NO_CPU) {
			load(thread, &records[i]);
			thread->listed = true;
		}
	}
	if (complete)
		kt_threads_end_unlisted(m, time);
}
