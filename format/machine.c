// SPDX-License-Identifier: BSD-3-Clause
#include "format/machine.h"

#include <stdlib.h>
#include <string.h>

#include "format/thread.h"

struct kt_machine *kt_machine_new(uint32_t cpus, uint64_t begin, struct kt_sink *sink)
{
	struct kt_machine *m = calloc(1, sizeof(*m));

	if (!m)
		return NULL;
	m->cpus = calloc(cpus + 1, sizeof(*m->cpus));
	if (!m->cpus) {
		free(m);
		return NULL;
	}
	m->sink = sink;
	m->begin = begin;
	m->cpu_count = cpus;
	for (uint32_t i = 0; i < cpus; i++) {
		m->cpus[i].idle.cpu = KT_NO_CPU;
		m->cpus[i].idle.partial_stack = true;
	}
	return m;
}

void kt_machine_free(struct kt_machine *m)
{
	if (!m)
		return;
	kt_threads_free(m);
	free(m->cpus);
	free(m);
}

static struct kt_frame *top_frame(struct kt_cpu *cpu)
{
	struct kt_stack *stack = &cpu->nmi;

	if (!cpu->thread)
		return NULL;
	if (!stack->depth)
		stack = &cpu->thread->stack;
	return stack->depth ? &stack->frames[stack->depth - 1] : NULL;
}

const struct kt_frame *kt_machine_top(const struct kt_machine *m, uint32_t cpu)
{
	return top_frame(&m->cpus[cpu]);
}

static enum kt_kind kind_outside_frames(const struct kt_cpu *cpu)
{
	if (!cpu->thread)
		return cpu->offline ? KT_OFFLINE : KT_UNKNOWN;
	if (cpu->thread == &cpu->idle)
		return KT_IDLE;
	return cpu->thread->task.flags & KT_TASK_KTHREAD ? KT_KERNEL : KT_USER;
}

static void put_span(struct kt_machine *m, const struct kt_span *span)
{
	if (span->start < span->end && m->sink && m->sink->span)
		m->sink->span(m->sink, span);
}

/*
 * Only a span that ends at a reading has counts. An NMI takes none, so all that was counted before
 * it and in it goes to the span that it returns to.
 */
static void put_counted_span(struct kt_machine *m, struct kt_cpu *cpu, struct kt_span *span)
{
	if (cpu->gain.known && span->thread)
		span->gain = &cpu->gain;
	put_span(m, span);
	/* A span that began before the window has counts from outside it. */
	cpu->gain = span->end < m->begin ? (struct kt_gain){ 0 } : KT_NO_GAIN;
}

/* Hands over what the CPU has done up to @time. */
static void end_span(struct kt_machine *m, struct kt_cpu *cpu, uint64_t time, unsigned int flags,
		     int32_t value)
{
	struct kt_frame *frame = top_frame(cpu);
	struct kt_span span = {
		.start = kt_later(cpu->since, m->begin),
		.end = time,
		.thread = cpu->thread,
		.cpu = (int)(cpu - m->cpus),
		.value = value,
		.flags = flags,
	};

	if (time <= cpu->since)
		return;
	cpu->since = time;
	if (frame) {
		span.kind = frame->kind;
		span.id = frame->id;
		span.arg = frame->arg;
		span.flags |= frame->flags;
		frame->flags = 0;
	} else {
		span.kind = kind_outside_frames(cpu);
	}
	if (cpu->counted_until < time)
		put_span(m, &span);
	else
		put_counted_span(m, cpu, &span);
}

static inline void announce(struct kt_machine *m, const struct kt_event *event)
{
	if (m->sink && m->sink->event && event->time >= m->begin)
		m->sink->event(m->sink, event, m->cpus[event->cpu].thread);
}

/* In user mode a thread has no frames, and no sleep that a wakeup could be ahead of. */
static void reach_user_mode(struct kt_machine *m, struct kt_thread *thread)
{
	if (thread->stack.depth && !thread->partial_stack)
		m->anomalies.missing_leaves++;
	thread->stack.depth = 0;
	thread->partial_stack = false;
	thread->woken_early = false;
}

static bool is_from_tracepoints(const struct kt_machine *m)
{
	return m->session_flags & KT_SESSION_TRACEPOINTS;
}

/*
 * Tracepoints give no end to some faults that fail. Once an event shows that such a one is over,
 * its time goes to what faulted. Returns the flags for that span.
 */
static unsigned int drop_failed_fault(const struct kt_machine *m, struct kt_cpu *cpu,
				      const struct kt_event *event)
{
	struct kt_stack *stack = &cpu->thread->stack;
	bool is_trap = event->kind == KT_TRAP;

	if (!is_from_tracepoints(m) || !stack->depth || (event->flags & KT_EVENT_NMI) ||
	    stack->frames[stack->depth - 1].kind != KT_TRAP)
		return 0;
	if (event->type == KT_LEAVE ? is_trap : !is_trap && !(event->flags & KT_EVENT_USER_MODE))
		return 0;
	stack->depth--;
	return KT_SPAN_INFERRED;
}

/* A tracepoint tells of an NMI only afterwards. */
static uint64_t time_of_entry(const struct kt_event *event)
{
	if (!(event->flags & KT_EVENT_NMI) || event->kind != KT_TRAP || event->id != KT_TRAP_NMI)
		return event->time;
	return event->time - kt_earlier(event->arg >> KT_NMI_AGE_SHIFT, event->time);
}

static inline void enter(struct kt_machine *m, struct kt_cpu *cpu, const struct kt_event *event)
{
	struct kt_stack *stack = &cpu->thread->stack;

	end_span(m, cpu, time_of_entry(event), drop_failed_fault(m, cpu, event), 0);
	if (event->flags & KT_EVENT_NMI)
		stack = &cpu->nmi;
	else if (event->flags & KT_EVENT_USER_MODE)
		reach_user_mode(m, cpu->thread);
	if (stack->depth == KT_MAX_FRAMES) {
		m->anomalies.missing_leaves++;
		stack->depth--;
	}
	stack->frames[stack->depth++] = (struct kt_frame){
		.id = event->id,
		.arg = event->arg,
		.kind = event->kind,
		.flags = KT_SPAN_FIRST,
	};
}

/* A new thread returns from a call that it never entered, and has a KT_KERNEL frame for that. */
static bool closes(enum kt_kind left, enum kt_kind frame)
{
	return left == frame ||
	       (left == KT_CALL && (frame == KT_COMPAT_CALL || frame == KT_KERNEL));
}

/* The scheduler's exit says where the thread is, which may be news. */
static void learn_context(struct kt_thread *thread, uint32_t context)
{
	const struct kt_stack *stack = &thread->stack;

	if (thread->partial_stack && stack->depth == 1 && stack->frames[0].kind == KT_KERNEL)
		kt_thread_set_context(thread, context);
}

static unsigned int last_span_flags(const struct kt_event *event)
{
	if (kt_event_ends_major_fault(event))
		return KT_SPAN_LAST | KT_SPAN_MAJOR;
	return KT_SPAN_LAST | (event->flags & KT_EVENT_WIDE ? KT_SPAN_WIDE : 0);
}

static void leave(struct kt_machine *m, struct kt_cpu *cpu, const struct kt_event *event)
{
	struct kt_thread *thread = cpu->thread;
	bool nmi = event->flags & KT_EVENT_NMI;
	struct kt_stack *stack = nmi ? &cpu->nmi : &thread->stack;
	/* With tracepoints, a signal or the kernel's count may end a fault that was never begun. */
	bool nesting_known = !nmi && !thread->partial_stack &&
			     !(is_from_tracepoints(m) && event->kind == KT_TRAP);
	unsigned int flags = drop_failed_fault(m, cpu, event);
	uint32_t depth = stack->depth;
	uint32_t innermost = depth;

	/* An ioctl has no exit of its own, so its last span is also its call's. */
	if (event->kind == KT_CALL && depth && stack->frames[depth - 1].kind == KT_IOCTL)
		innermost--;
	while (depth && !closes(event->kind, stack->frames[depth - 1].kind))
		depth--;
	if (depth && depth == innermost) {
		end_span(m, cpu, event->time, flags | last_span_flags(event),
			 event->kind == KT_CALL ? (int32_t)event->arg : 0);
	} else {
		end_span(m, cpu, event->time, flags, 0);
		if (nesting_known && depth)
			m->anomalies.missing_leaves++;
		else if (nesting_known)
			m->anomalies.unmatched_leaves++;
	}
	if (depth)
		stack->depth = depth - 1;
	if (nmi)
		return;
	if (event->flags & KT_EVENT_USER_MODE)
		reach_user_mode(m, thread);
	else if (event->kind == KT_SCHED)
		learn_context(thread, event->arg);
}

/* Takes the running thread, if any, off @cpu. Its wait starts where the CPU's spans end. */
static struct kt_thread *vacate(struct kt_cpu *cpu, enum kt_task_state state)
{
	struct kt_thread *thread = cpu->thread;

	cpu->thread = NULL;
	cpu->nmi.depth = 0;
	if (!thread)
		return NULL;
	thread->cpu = KT_NO_CPU;
	thread->since = cpu->since;
	thread->state = state;
	return thread;
}

static void forget_stack(struct kt_thread *thread)
{
	thread->stack.depth = 0;
	thread->partial_stack = true;
}

static void set_lost(struct kt_machine *m, struct kt_cpu *cpu, bool lost)
{
	if (cpu->lost == lost)
		return;
	cpu->lost = lost;
	if (lost)
		m->lost_cpus++;
	else if (!--m->lost_cpus)
		m->whole_since = cpu->since;
}

/*
 * Finds the thread that @cpu is about to run, and ends both its wait and the
 * CPU's span. That may be after @time, since neither can go backward.
 */
static struct kt_thread *summon(struct kt_machine *m, struct kt_cpu *cpu, uint32_t tid,
				uint64_t time, enum kt_task_state evidence)
{
	struct kt_thread *thread = tid ? kt_thread_get(m, tid) : &cpu->idle;

	if (!thread || thread == &cpu->idle || thread == cpu->thread) {
		end_span(m, cpu, time, 0, 0);
		return thread;
	}
	if (thread->cpu != KT_NO_CPU) {
		struct kt_cpu *other = &m->cpus[thread->cpu];

		m->anomalies.double_runs++;
		end_span(m, other, time, 0, 0);
		forget_stack(vacate(other, KT_STATE_UNKNOWN));
	}
	end_span(m, cpu, kt_later(time, thread->since), 0, 0);
	kt_thread_end_wait(m, thread, cpu->since, evidence, 0);
	return thread;
}

static void occupy(struct kt_machine *m, struct kt_cpu *cpu, struct kt_thread *thread)
{
	cpu->thread = thread;
	cpu->offline = false;
	set_lost(m, cpu, false);
	thread->cpu = (int)(cpu - m->cpus);
	thread->state = KT_STATE_RUNNING;
	thread->woken_early = false;
}

static void switch_out(struct kt_machine *m, struct kt_cpu *cpu, const struct kt_event *event)
{
	bool blocked = event->arg & KT_SWITCH_BLOCKED;
	struct kt_thread *prev = vacate(cpu, blocked ? KT_STATE_BLOCKED : KT_STATE_RUNNABLE);

	if (!prev)
		return;
	if (prev == &cpu->idle) {
		prev->partial_stack = false;
		prev->stack.depth = 0;
		return;
	}
	prev->switch_flags = event->arg;
	if ((event->flags & KT_EVENT_NO_STATE) || (event->arg & KT_SWITCH_UNTOLD) || m->lost_cpus)
		prev->state = KT_STATE_UNKNOWN;
	if (m->lost_cpus)
		forget_stack(prev);
	if (event->arg & KT_SWITCH_DEAD)
		kt_thread_end(m, prev, prev->since);
}

static void switch_threads(struct kt_machine *m, struct kt_cpu *cpu, const struct kt_event *event)
{
	struct kt_thread *next = summon(m, cpu, event->id, event->time, KT_STATE_RUNNABLE);
	bool was_in_scheduler = top_frame(cpu) && top_frame(cpu)->kind == KT_SCHED;
	bool no_state = event->flags & KT_EVENT_NO_STATE;

	if (!next || next == cpu->thread)
		return;
	switch_out(m, cpu, event);
	/* Inputs without states also announce a CPU's first thread by a bare switch. */
	if (!next->stack.depth && (was_in_scheduler || !no_state)) {
		if (!no_state && next->partial_stack)
			kt_thread_set_context(next, KT_CONTEXT_KERNEL);
		kt_stack_assume(&next->stack, KT_SCHED, 0);
	}
	occupy(m, cpu, next);
}

static void wake(struct kt_machine *m, const struct kt_event *event)
{
	struct kt_thread *thread = event->id ? kt_thread_get(m, event->id) : NULL;

	if (!thread || thread->state == KT_STATE_RUNNABLE)
		return;
	/* It has been in user mode since. */
	if (thread->cpu != KT_NO_CPU && event->time < m->cpus[thread->cpu].ahead_until)
		return;
	thread->woken_early = thread->cpu != KT_NO_CPU;
	if (thread->woken_early || m->lost_cpus)
		return;
	kt_thread_end_wait(m, thread, event->time, KT_STATE_BLOCKED, 0);
	thread->state = KT_STATE_RUNNABLE;
}

static bool started_at(const struct kt_thread *thread, uint64_t start_ns)
{
	return thread && thread->named && thread->task.start_ns == start_ns;
}

/* A dying thread's tid can have changed hands, so this goes by its start time. */
static struct kt_thread *find_dying(struct kt_machine *m, const struct kt_task *task)
{
	struct kt_thread *holder = kt_thread_get(m, task->tid);
	struct kt_thread *leader = kt_machine_find(m, task->pid);

	if (!holder || !holder->named || started_at(holder, task->start_ns))
		return holder;
	if (!started_at(leader, task->start_ns))
		return NULL;
	kt_thread_swap_tid(m, holder, task->pid);
	return leader;
}

static struct kt_thread *subject_of(struct kt_machine *m, const struct kt_event *event,
				    const struct kt_task *task)
{
	struct kt_thread *running = m->cpus[event->cpu].thread;

	if (event->id == KT_TASK_BIRTH)
		return kt_thread_add(m, task->tid, event->time);
	if (event->id == KT_TASK_DYING)
		return find_dying(m, task);
	/* Once reaped, it may share its tid with a new thread. */
	if (event->id == KT_TASK_EXIT && running && running->task.tid == task->tid)
		return running;
	return kt_thread_get(m, task->tid);
}

/* Where no return will end a new thread's first moments in the kernel, they count as user time. */
static uint32_t context_at_birth(const struct kt_machine *m, const struct kt_task *task)
{
	bool is_user = !(task->flags & KT_TASK_KTHREAD);

	return is_user && m->session_flags & KT_SESSION_NO_FORK_RETURNS ? KT_CONTEXT_USER :
									  KT_CONTEXT_KERNEL;
}

static void identify(struct kt_machine *m, const struct kt_event *event)
{
	struct kt_thread *thread;
	struct kt_task task;

	memcpy(&task, event->payload, sizeof(task));
	thread = task.tid && task.tid <= KT_TID_MASK ? subject_of(m, event, &task) : NULL;
	if (!thread)
		return;
	/* A reaped thread has left its namespace. */
	if (!task.ns_tid || !task.ns_pid) {
		task.ns_tid = thread->task.ns_tid;
		task.ns_pid = thread->task.ns_pid;
		task.pid_ns = thread->task.pid_ns;
	}
	task.tid = thread->task.tid;
	thread->task = task;
	thread->named = true;
	if (event->id != KT_TASK_BIRTH || m->lost_cpus)
		return;
	kt_thread_set_context(thread, context_at_birth(m, &task));
	kt_stack_assume(&thread->stack, KT_SCHED, 0);
	thread->partial_stack = m->classes_off & KT_CLASS_SYSCALLS;
	thread->state = KT_STATE_BLOCKED;
}

/* Any waiting thread may be woken or run on a CPU that we cannot see. */
static void doubt_all_waits(struct kt_machine *m, uint64_t time)
{
	m->visits += m->thread_count;
	for (size_t i = 0; i < m->thread_count; i++) {
		struct kt_thread *thread = m->threads[i];

		if (thread->dead || thread->cpu != KT_NO_CPU)
			continue;
		if (thread->state != KT_STATE_UNKNOWN)
			kt_thread_end_wait(m, thread, time, KT_STATE_UNKNOWN, 0);
		thread->state = KT_STATE_UNKNOWN;
		forget_stack(thread);
	}
}

static void lose_cpu(struct kt_machine *m, struct kt_cpu *cpu, const struct kt_event *event)
{
	bool casts_doubt = event->type == KT_CPU_LOST && !(m->session_flags & KT_SESSION_CLASSIC);
	struct kt_thread *thread;

	end_span(m, cpu, event->time, 0, 0);
	thread = vacate(cpu, KT_STATE_UNKNOWN);
	if (thread)
		forget_stack(thread);
	cpu->gain.known = 0;
	cpu->offline = event->type == KT_CPU_OFFLINE;
	if (casts_doubt && !m->lost_cpus)
		doubt_all_waits(m, event->time);
	set_lost(m, cpu, casts_doubt);
}

static void resume_cpu(struct kt_machine *m, struct kt_cpu *cpu, const struct kt_event *event)
{
	struct kt_thread *thread = summon(m, cpu, event->id, event->time, KT_STATE_UNKNOWN);

	if (!thread)
		return;
	/* A thread restored as running has all its frames. */
	if (thread->state != KT_STATE_RUNNING) {
		kt_thread_set_context(thread, event->arg);
		if (event->kind == KT_IRQ || event->kind == KT_SOFTIRQ)
			kt_stack_assume(&thread->stack, event->kind, KT_NO_ID);
	}
	occupy(m, cpu, thread);
}

/* The class of a frame that a thread may sleep in, and that nothing but its own exit would end. */
static uint32_t class_of_lasting(enum kt_kind kind)
{
	if (closes(KT_CALL, kind) || kind == KT_IOCTL || kind == KT_EXIT_WORK)
		return KT_CLASS_SYSCALLS;
	return kind == KT_RECLAIM || kind == KT_COMPACTION ? KT_CLASS_FAULTS : 0;
}

/* No exit will be recorded for the frames of @classes that are open now. */
static void drop_frames(struct kt_machine *m, uint32_t classes, uint64_t time)
{
	m->visits += m->thread_count;
	for (size_t i = 0; i < m->thread_count; i++) {
		struct kt_thread *thread = m->threads[i];
		struct kt_stack *stack = &thread->stack;
		uint32_t kept = 0;

		if (thread->cpu != KT_NO_CPU)
			end_span(m, &m->cpus[thread->cpu], time, 0, 0);
		for (uint32_t at = 0; at < stack->depth; at++)
			if (!(class_of_lasting(stack->frames[at].kind) & classes))
				stack->frames[kept++] = stack->frames[at];
		stack->depth = kept;
	}
}

static void change_classes(struct kt_machine *m, const struct kt_event *event)
{
	m->classes_changed = true;
	m->classes_off |= event->arg & KT_ALL_CLASSES;
	if (event->arg & (KT_CLASS_SYSCALLS | KT_CLASS_FAULTS))
		drop_frames(m, event->arg, event->time);
}

/* The entry of a call that seccomp or a debugger refused comes before any tracepoint. */
static void enter_if_refused(struct kt_machine *m, struct kt_cpu *cpu, const struct kt_event *end)
{
	struct kt_stack *stack = &cpu->thread->stack;
	struct kt_event entry = {
		.time = end->time,
		.id = end->arg,
		.cpu = end->cpu,
		.type = KT_ENTER,
		.kind = end->id == KT_EV_CALL_ENDS ? KT_CALL : KT_COMPAT_CALL,
		.flags = KT_EVENT_USER_MODE,
	};

	if (stack->depth && closes(KT_CALL, stack->frames[0].kind))
		return;
	announce(m, &entry);
	enter(m, cpu, &entry);
	stack->frames[0].flags = KT_SPAN_INFERRED;
}

/* A thread that a signal kills is in no call, and tracepoints do not see its exit work. */
static void enter_exit(struct kt_machine *m, struct kt_cpu *cpu, uint64_t time)
{
	struct kt_thread *thread = cpu->thread;

	if (!thread || thread->stack.depth || kt_thread_context(thread) != KT_CONTEXT_USER)
		return;
	end_span(m, cpu, time, 0, 0);
	kt_stack_assume(&thread->stack, KT_KERNEL, KT_NO_ID);
}

/* Each block states its CPU's condition again. */
static bool is_old_news(const struct kt_cpu *cpu, const struct kt_event *event)
{
	return (event->type == KT_CPU_RESUME && cpu->thread) ||
	       (event->type == KT_CPU_OFFLINE && cpu->offline) ||
	       (event->type == KT_CPU_LOST && cpu->lost);
}

static void count(struct kt_machine *m, struct kt_cpu *cpu, const struct kt_event *event)
{
	kt_gain_add(&cpu->gain, event);
	cpu->counted_until = event->time;
	if (m->sink && m->sink->counts && event->time >= m->begin)
		m->sink->counts(m->sink, event);
}

void kt_machine_step(struct kt_machine *m, const struct kt_event *event)
{
	struct kt_cpu *cpu = &m->cpus[event->cpu];

	if (event->type >= KT_COUNTS) {
		if (event->type == KT_COUNTS)
			count(m, cpu, event);
		if (event->type == KT_COUNTS || is_old_news(cpu, event))
			return;
	}
	if (event->time < cpu->since)
		m->anomalies.backward_times++;
	m->now = kt_later(m->now, event->time);

	/* The main stream stands still during an NMI, so any NMI is over. */
	if (cpu->nmi.depth && !(event->flags & KT_EVENT_NMI)) {
		end_span(m, cpu, event->time, KT_SPAN_LAST, 0);
		cpu->nmi.depth = 0;
	}
	announce(m, event);

	switch (event->type) {
	case KT_ENTER:
		if (cpu->thread)
			enter(m, cpu, event);
		break;
	case KT_LEAVE:
		if (cpu->thread)
			leave(m, cpu, event);
		break;
	case KT_SWITCH:
		switch_threads(m, cpu, event);
		break;
	case KT_WAKEUP:
		wake(m, event);
		break;
	case KT_NEW_TID:
		if (cpu->thread && cpu->thread != &cpu->idle && event->id)
			kt_thread_swap_tid(m, cpu->thread, event->id);
		break;
	case KT_TASK:
		identify(m, event);
		if (is_from_tracepoints(m) && event->id == KT_TASK_EXIT)
			enter_exit(m, cpu, event->time);
		break;
	case KT_CPU_LOST:
	case KT_CPU_OFFLINE:
		lose_cpu(m, cpu, event);
		break;
	case KT_CPU_RESUME:
		resume_cpu(m, cpu, event);
		break;
	case KT_POINT:
		if (event->id == KT_EV_CLASSES)
			change_classes(m, event);
		else if (kt_event_ends_call(event) && cpu->thread)
			enter_if_refused(m, cpu, event);
		break;
	default:
		break;
	}
}

void kt_machine_take_trips(struct kt_machine *m, uint32_t cpu, const struct kt_trip *trips,
			   uint32_t count)
{
	struct kt_cpu *own = &m->cpus[cpu];
	struct kt_span stretch = {
		.start = kt_later(own->since, m->begin),
		.end = trips[count - 1].end,
		.thread = own->thread,
		.cpu = (int)cpu,
		.kind = KT_USER,
	};

	m->sink->trips(m->sink, &stretch, trips, count);
	own->since = stretch.end;
	own->ahead_until = stretch.end;
	reach_user_mode(m, own->thread);
}

void kt_trips_as_one_span(struct kt_sink *sink, const struct kt_span *stretch,
			  const struct kt_trip *trips, uint32_t count)
{
	(void)trips, (void)count;
	if (sink->span && stretch->start < stretch->end)
		sink->span(sink, stretch);
}

void kt_machine_end_cpu_spans(struct kt_machine *m, uint64_t time, unsigned int span_flags)
{
	for (uint32_t i = 0; i < m->cpu_count; i++)
		end_span(m, &m->cpus[i], time, span_flags, 0);
}

void kt_machine_finish(struct kt_machine *m, uint64_t end)
{
	end = kt_later(end, m->now);
	kt_machine_end_cpu_spans(m, end, KT_SPAN_UNFINISHED);
	for (size_t i = 0; i < m->thread_count; i++) {
		struct kt_thread *thread = m->threads[i];

		if (!thread->dead && thread->cpu == KT_NO_CPU)
			kt_thread_end_wait(m, thread, end, KT_STATE_UNKNOWN, KT_SPAN_UNFINISHED);
	}
}
