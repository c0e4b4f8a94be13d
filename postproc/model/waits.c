// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/model/waits.h"

#include "postproc/model/evidence.h"
#include "postproc/model/per_thread.h"
#include "postproc/model/runqueue.h"

#define LEVEL_THREAD 0
#define LEVEL_SOFTIRQ 1

/* A runnable thread waited for @cpu until the balancer moved it. */
struct move {
	uint64_t end;
	int cpu;
};

struct waiter {
	struct move *moves; /* during its present wait */
	size_t move_count, move_room;
	uint16_t queue; /* 1 + the CPU where it was preempted or moved to, or 0 */
	uint8_t clues;
};

struct kt_waits {
	struct kt_trace *trace;
	struct kt_machine *m;
	struct kt_wait_sink *sink;
	struct kt_event ending; /* the latest wakeup or switch, either of which ends a wait */
	struct kt_runqueue *queues;
	KT_PER_THREAD(struct waiter) waiters;
	struct kt_judge judge;
};

struct kt_waits *kt_waits_new(struct kt_trace *trace, struct kt_wait_sink *sink)
{
	struct kt_waits *waits = calloc(1, sizeof(*waits));

	if (!waits)
		return NULL;
	waits->trace = trace;
	waits->judge.trace = trace;
	waits->m = kt_trace_machine(trace);
	waits->sink = sink;
	waits->queues = calloc(waits->m->cpu_count + 1, sizeof(*waits->queues));
	if (waits->queues)
		return waits;
	free(waits);
	return NULL;
}

void kt_waits_free(struct kt_waits *waits)
{
	if (!waits)
		return;
	for (uint32_t i = 0; i < waits->m->cpu_count; i++)
		kt_runqueue_free(&waits->queues[i]);
	for (size_t i = 0; i < waits->waiters.room; i++)
		free(waits->waiters.items[i].moves);
	free(waits->waiters.items);
	free(waits->queues);
	free(waits);
}

static bool is_in(const struct kt_thread *thread, enum kt_kind kind)
{
	for (uint32_t i = 0; i < thread->stack.depth; i++)
		if (thread->stack.frames[i].kind == kind)
			return true;
	return false;
}

/* On loopback, the sender's own call runs the softirq that delivers the packet. */
static bool delivers_own_packet(const struct kt_thread *thread)
{
	const struct kt_frame *frames = thread->stack.frames;

	return thread->stack.depth == 2 && kt_is_call(frames[0].kind) &&
	       frames[1].kind == KT_SOFTIRQ && frames[1].id == KT_SOFTIRQ_NET_RX;
}

struct kt_waker kt_waker_of(const struct kt_machine *m, const struct kt_event *event)
{
	const struct kt_frame *top = kt_machine_top(m, event->cpu);
	struct kt_thread *running = m->cpus[event->cpu].thread;
	unsigned int level = event->arg & KT_WAKEUP_LEVEL_MASK;
	struct kt_waker waker = { .cpu = event->cpu, .frame = { KT_NO_ID, .kind = KT_KERNEL } };

	/* With interrupts not recorded, the frame on top is the interrupted thread's. */
	if (top &&
	    (level == LEVEL_THREAD || kt_cause_of_frame(top->kind, top->id) == KT_CAUSE_INTERRUPT))
		waker.frame = *top;
	if (event->arg & KT_WAKEUP_TIMER) {
		waker.kind = KT_WAKER_TIMER;
	} else if (level == LEVEL_THREAD ||
		   (level == LEVEL_SOFTIRQ && running && delivers_own_packet(running))) {
		waker.thread = running && running->task.tid ? running : NULL;
		waker.kind = waker.thread ? KT_WAKER_THREAD : KT_WAKER_NONE;
	} else {
		waker.kind = KT_WAKER_INTERRUPT;
	}
	return waker;
}

enum kt_cause kt_cause_on_cpu(const struct kt_span *span)
{
	return kt_cause_of_frame(span->kind, span->id);
}

static void set_clues(struct kt_waits *waits, const struct kt_thread *thread, unsigned int clues,
		      bool on)
{
	struct waiter *waiter;

	if (!thread || !thread->task.tid)
		return;
	waiter = kt_per_thread(waits->waiters, waits->m, thread);
	if (waiter)
		waiter->clues = on ? waiter->clues | clues : waiter->clues & ~clues;
}

static void note_entry(struct kt_waits *waits, const struct kt_event *event,
		       const struct kt_thread *thread)
{
	if (event->kind == KT_TRAP && !(event->flags & KT_EVENT_NMI))
		set_clues(waits, thread, KT_CLUE_SWAPPED, false);
	else if (event->kind == KT_SWAPIN)
		set_clues(waits, thread, KT_CLUE_SWAPPED, true);
	else if (event->kind == KT_EXIT_WORK)
		set_clues(waits, thread, KT_CLUE_OVER_LIMIT, false);
	else if (event->kind == KT_RECLAIM && thread && is_in(thread, KT_EXIT_WORK))
		set_clues(waits, thread, KT_CLUE_OVER_LIMIT, event->id == KT_RECLAIM_CGROUP);
}

static void note_switch(struct kt_waits *waits, const struct kt_event *event,
			struct kt_thread *thread)
{
	struct waiter *waiter;

	kt_runqueue_vacate(&waits->queues[event->cpu], waits->m, thread, event->time);
	if (!thread || !thread->task.tid)
		return;
	waiter = kt_per_thread(waits->waiters, waits->m, thread);
	if (!waiter)
		return;
	waiter->queue = event->arg & KT_SWITCH_BLOCKED ? 0 : event->cpu + 1;
	waiter->move_count = 0;
}

static void note_move(struct kt_waits *waits, const struct kt_event *event)
{
	const struct kt_thread *thread = kt_machine_find(waits->m, event->arg);
	const struct kt_migration *migration = event->payload;
	struct waiter *waiter;

	if (!thread || thread->state != KT_STATE_RUNNABLE ||
	    migration->from_cpu >= waits->m->cpu_count || migration->to_cpu >= waits->m->cpu_count)
		return;
	waiter = kt_per_thread(waits->waiters, waits->m, thread);
	if (!waiter || !kt_reserve(waiter->moves, waiter->move_room, waiter->move_count + 1)) {
		waits->m->out_of_memory = true;
		return;
	}
	waiter->moves[waiter->move_count++] =
		(struct move){ event->time, (int)migration->from_cpu };
	waiter->queue = migration->to_cpu + 1;
}

static void note_point(struct kt_waits *waits, const struct kt_event *event,
		       const struct kt_thread *thread)
{
	if (event->id == KT_EV_MIGRATE)
		note_move(waits, event);
	else if (event->id == KT_EV_LOCK)
		set_clues(waits, thread, KT_CLUE_LOCKING, event->arg == KT_LOCK_WAIT);
	else if ((event->id == KT_EV_THROTTLE || event->id == KT_EV_UNTHROTTLE) &&
		 event->arg < waits->m->cpu_count)
		kt_runqueue_throttle(&waits->queues[event->arg], waits->m, event);
}

void kt_waits_event(struct kt_waits *waits, const struct kt_event *event, struct kt_thread *thread)
{
	switch (event->type) {
	case KT_ENTER:
		if (event->kind != KT_CALL)
			note_entry(waits, event, thread);
		break;
	case KT_SWITCH:
		note_switch(waits, event, thread);
		/* fallthrough */
	case KT_WAKEUP:
		waits->ending = *event;
		break;
	case KT_POINT:
		note_point(waits, event, thread);
		break;
	case KT_CPU_LOST:
	case KT_CPU_OFFLINE:
	case KT_CPU_RESUME:
		kt_runqueue_vacate(&waits->queues[event->cpu], waits->m, thread, event->time);
		break;
	default:
		break;
	}
}

static struct kt_frame place_of(const struct kt_thread *thread)
{
	struct kt_frame outside = { KT_NO_ID, .kind = KT_USER };

	for (uint32_t depth = thread->stack.depth; depth--;) {
		const struct kt_frame *frame = &thread->stack.frames[depth];

		if (kt_is_call(frame->kind) || frame->kind == KT_IOCTL || frame->kind == KT_TRAP)
			return *frame;
		if (frame->kind == KT_KERNEL)
			outside.kind = KT_KERNEL;
	}
	if (thread->task.flags & KT_TASK_KTHREAD)
		outside.kind = KT_KERNEL;
	return outside;
}

static bool is_ended_by(const struct kt_waits *waits, const struct kt_span *span,
			enum kt_event_type type)
{
	const struct kt_event *event = &waits->ending;

	return event->type == type && event->id == span->thread->task.tid &&
	       event->time > span->start && !(span->flags & KT_SPAN_UNFINISHED);
}

static void explain_runnable(struct kt_waits *waits, struct kt_wait wait,
			     const struct waiter *waiter)
{
	const struct kt_span *span = wait.span;

	for (size_t i = 0; i < waiter->move_count; i++) {
		wait.end = kt_earlier(kt_later(waiter->moves[i].end, wait.start), span->end);
		wait.cpu = waiter->moves[i].cpu;
		kt_runqueue_explain(&waits->queues[wait.cpu], waits->trace, wait, waits->sink);
		wait.start = wait.end;
	}
	wait.end = span->end;
	/* A woken thread is put in the queue that it leaves. */
	wait.cpu = !waiter->queue && is_ended_by(waits, span, KT_SWITCH) ? waits->ending.cpu :
									   waiter->queue - 1;
	wait.cause = KT_CAUSE_RUNNABLE;
	if (wait.cpu != KT_NO_CPU)
		kt_runqueue_explain(&waits->queues[wait.cpu], waits->trace, wait, waits->sink);
	else if (wait.start < wait.end)
		waits->sink->wait(waits->sink, &wait);
}

static __attribute__((noinline)) void explain(struct kt_waits *waits, const struct kt_span *span)
{
	const struct waiter *waiter = kt_per_thread(waits->waiters, waits->m, span->thread);
	struct kt_wait wait = {
		.start = span->start,
		.end = span->end,
		.span = span,
		.cause = KT_CAUSE_UNKNOWN,
		.frame = place_of(span->thread),
		.waker = { .cpu = KT_NO_CPU, .frame = { KT_NO_ID, .kind = KT_KERNEL } },
		.cpu = KT_NO_CPU,
	};

	if (!waiter)
		return;
	if (span->kind == KT_RUNNABLE) {
		explain_runnable(waits, wait, waiter);
		return;
	}
	if (span->kind == KT_BLOCKED) {
		if (is_ended_by(waits, span, KT_WAKEUP))
			wait.waker = kt_waker_of(waits->m, &waits->ending);
		wait.cause = kt_judge_blocked(&waits->judge, &wait, waiter->clues);
	}
	waits->sink->wait(waits->sink, &wait);
}

void kt_waits_span(struct kt_waits *waits, const struct kt_span *span)
{
	if (span->cpu == KT_NO_CPU)
		explain(waits, span);
}
