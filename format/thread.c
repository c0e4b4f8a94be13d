// SPDX-License-Identifier: BSD-3-Clause
#include "format/thread.h"

#include "base/array.h"

#define PAGE_TIDS (1U << KT_TID_PAGE_BITS)

struct kt_thread *kt_machine_find(const struct kt_machine *m, uint32_t tid)
{
	struct kt_thread **page = tid <= KT_TID_MASK ? m->living[tid / PAGE_TIDS] : NULL;

	return page ? page[tid % PAGE_TIDS] : NULL;
}

static struct kt_thread **slot_of(struct kt_machine *m, uint32_t tid)
{
	struct kt_thread ***page = &m->living[(tid & KT_TID_MASK) / PAGE_TIDS];

	if (!*page)
		*page = calloc(PAGE_TIDS, sizeof(struct kt_thread *));
	if (*page)
		return &(*page)[tid % PAGE_TIDS];
	m->out_of_memory = true;
	return NULL;
}

struct kt_thread *kt_thread_add(struct kt_machine *m, uint32_t tid, uint64_t since)
{
	struct kt_thread *thread = calloc(1, sizeof(*thread));
	struct kt_thread **slot = slot_of(m, tid);

	if (!thread || !slot || !kt_reserve(m->threads, m->thread_room, m->thread_count + 1)) {
		m->out_of_memory = true;
		free(thread);
		return NULL;
	}
	/* One that is still running was reaped before its last switch, and ends there. */
	if (*slot && (*slot)->cpu == KT_NO_CPU)
		kt_thread_end(m, *slot, since);

	thread->task.tid = tid & KT_TID_MASK;
	thread->index = m->thread_count;
	thread->cpu = KT_NO_CPU;
	thread->since = since;
	thread->partial_stack = true;
	m->threads[m->thread_count++] = thread;
	*slot = thread;
	return thread;
}

struct kt_thread *kt_thread_get(struct kt_machine *m, uint32_t tid)
{
	struct kt_thread *thread = kt_machine_find(m, tid);

	return thread ? thread : kt_thread_add(m, tid, 0);
}

void kt_thread_end(struct kt_machine *m, struct kt_thread *thread, uint64_t time)
{
	kt_thread_end_wait(m, thread, time, KT_STATE_UNKNOWN, 0);
	thread->dead = true;
	if (kt_machine_find(m, thread->task.tid) == thread)
		*slot_of(m, thread->task.tid) = NULL;
}

void kt_threads_end_unlisted(struct kt_machine *m, uint64_t time)
{
	for (size_t i = 0; i < m->thread_count; i++) {
		struct kt_thread *thread = m->threads[i];

		if (!thread->listed && !thread->dead && thread->cpu == KT_NO_CPU)
			kt_thread_end(m, thread, time);
	}
}

void kt_thread_swap_tid(struct kt_machine *m, struct kt_thread *thread, uint32_t tid)
{
	uint32_t own_tid = thread->task.tid;
	struct kt_thread **own = slot_of(m, own_tid);
	struct kt_thread **wanted = slot_of(m, tid);

	if (!own || !wanted || *wanted == thread || *own != thread)
		return;
	*own = *wanted;
	*wanted = thread;
	thread->former_tid = own_tid;
	thread->task.tid = tid;
	if (*own) {
		(*own)->former_tid = tid;
		(*own)->task.tid = own_tid;
	}
}

void kt_threads_free(struct kt_machine *m)
{
	for (size_t i = 0; i < m->thread_count; i++)
		free(m->threads[i]);
	for (size_t i = 0; i < KT_TID_PAGES; i++)
		free(m->living[i]);
	free(m->threads);
}

static void emit_wait(struct kt_machine *m, struct kt_thread *thread, uint64_t end,
		      enum kt_task_state state, unsigned int flags)
{
	struct kt_span span = {
		.start = kt_later(thread->since, m->begin),
		.end = end,
		.thread = thread,
		.cpu = KT_NO_CPU,
		.kind = KT_UNKNOWN,
		.flags = flags,
	};

	if (state == KT_STATE_BLOCKED || state == KT_STATE_RUNNABLE)
		span.kind = state == KT_STATE_BLOCKED ? KT_BLOCKED : KT_RUNNABLE;
	if (!thread->has_waited && end >= m->begin) {
		thread->has_waited = true;
		thread->first_wait = state;
	}
	if (span.start < end && m->sink && m->sink->span)
		m->sink->span(m->sink, &span);
	thread->since = kt_later(thread->since, end);
}

/* KUtrace's files may lack the wakeups, so there a switch does not show that a thread was runnable. */
static bool is_proof(const struct kt_machine *m, enum kt_task_state evidence)
{
	if (m->session_flags & KT_SESSION_CLASSIC)
		return evidence == KT_STATE_BLOCKED;
	return evidence != KT_STATE_UNKNOWN && !m->lost_cpus;
}

void kt_thread_end_wait(struct kt_machine *m, struct kt_thread *thread, uint64_t time,
			enum kt_task_state evidence, unsigned int span_flags)
{
	enum kt_task_state state = thread->state;

	if (state == KT_STATE_BLOCKED && evidence == KT_STATE_RUNNABLE) {
		/* It runs, and nothing woke it since it blocked. */
		state = thread->woken_early ? KT_STATE_RUNNABLE : KT_STATE_UNKNOWN;
	} else if (state == KT_STATE_UNKNOWN && is_proof(m, evidence)) {
		emit_wait(m, thread, m->whole_since < time ? m->whole_since : time, state, 0);
		state = evidence;
		thread->inferred = true;
	}
	emit_wait(m, thread, time, state, span_flags | (thread->inferred ? KT_SPAN_INFERRED : 0));
	thread->inferred = false;
}

void kt_stack_assume(struct kt_stack *stack, enum kt_kind kind, uint32_t id)
{
	if (stack->depth < KT_MAX_FRAMES)
		stack->frames[stack->depth++] = (struct kt_frame){ .id = id, .kind = kind };
}

const struct kt_frame *kt_thread_ioctl(const struct kt_thread *thread)
{
	for (uint32_t i = 0; i < thread->stack.depth; i++)
		if (thread->stack.frames[i].kind == KT_IOCTL)
			return &thread->stack.frames[i];
	return NULL;
}

void kt_thread_set_context(struct kt_thread *thread, uint32_t context)
{
	struct kt_stack *stack = &thread->stack;

	stack->depth = 0;
	thread->partial_stack = true;
	if (!thread->task.tid || context == KT_CONTEXT_USER)
		return;
	if (context == KT_CONTEXT_KTHREAD)
		thread->task.flags |= KT_TASK_KTHREAD;
	else if (context - KT_EV_CALL < KT_CALL_NUMBERS)
		kt_stack_assume(stack, KT_CALL, context - KT_EV_CALL);
	else if (context - KT_EV_COMPAT_CALL < KT_CALL_NUMBERS)
		kt_stack_assume(stack, KT_COMPAT_CALL, context - KT_EV_COMPAT_CALL);
	else if (!(thread->task.flags & KT_TASK_KTHREAD))
		kt_stack_assume(stack, KT_KERNEL, KT_NO_ID);
}

uint32_t kt_thread_context(const struct kt_thread *thread)
{
	const struct kt_frame *outermost = &thread->stack.frames[0];

	if (!thread->task.tid || (thread->task.flags & KT_TASK_KTHREAD))
		return KT_CONTEXT_KTHREAD;
	if (!thread->stack.depth)
		return KT_CONTEXT_USER;
	if (outermost->kind == KT_CALL && outermost->id < KT_CALL_NUMBERS)
		return KT_EV_CALL + outermost->id;
	if (outermost->kind == KT_COMPAT_CALL && outermost->id < KT_CALL_NUMBERS)
		return KT_EV_COMPAT_CALL + outermost->id;
	return KT_CONTEXT_KERNEL;
}
