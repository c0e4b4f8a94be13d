// SPDX-License-Identifier: BSD-3-Clause
/*
 * A wait for a CPU is handed over when it ends, and only then is it known which CPU it was for.
 * So while a launcher waits, its gaps note who holds every CPU, and keep one CPU's share.
 */
#include "postproc/report/gpu_replay.h"

#include "base/array.h"

struct holding_key {
	struct kt_gap *gap;
	const struct kt_thread *holder; /* NULL if unknown or throttled */
	uint32_t cpu;
	uint32_t throttled;
};

struct holding {
	struct holding_key key;
	uint64_t ns;
	struct holding *next;
};

/* A launcher, as the kernel saw it. */
struct watch {
	struct kt_launcher *launcher;
	uint32_t index; /* of its thread, in both plays */
	int last_cpu;
	bool preempted; /* in its present wait; if not, it was woken */
	uint64_t ancestor; /* a cgroup, perhaps above its own, that was seen to throttle it */
	uint64_t *throttled; /* for each CPU, the cgroup of its own that is throttled there, or 0 */
	struct kt_map holdings; /* of its present wait */
	struct holding *first;
};

struct replay {
	struct kt_sink sink;
	struct kt_gpu_report *report;
	struct kt_trace *trace;
	struct watch *watches;
	size_t count;
	int64_t *noted_ns; /* for each CPU, the time up to which its holders are noted */
	int switching_cpu; /* that of the present event, if it is a switch */
};

static struct kt_thread *thread_of(const struct replay *replay, const struct watch *watch)
{
	const struct kt_machine *m = kt_trace_machine(replay->trace);

	return watch->index < m->thread_count ? m->threads[watch->index] : NULL;
}

static bool may_await_cpu(const struct kt_thread *thread)
{
	return thread && !thread->dead && thread->cpu == KT_NO_CPU &&
	       (thread->state != KT_STATE_BLOCKED || thread->woken_early);
}

static bool hold(struct watch *watch, const struct holding_key *key, uint64_t ns)
{
	void **slot = kt_map_slot(&watch->holdings, key, sizeof(*key));
	struct holding *holding = slot ? *slot : NULL;

	if (slot && !holding) {
		holding = malloc(sizeof(*holding));
		if (holding) {
			*holding = (struct holding){ .key = *key, .next = watch->first };
			*slot = watch->first = holding;
		}
	}
	if (holding)
		holding->ns += ns;
	return holding;
}

static void note_for_watch(struct replay *replay, struct watch *watch, uint32_t cpu,
			   struct kt_gpu_stretch when)
{
	const struct kt_launcher *launcher = watch->launcher;
	const struct kt_thread *thread = thread_of(replay, watch);
	struct holding_key key = { .cpu = cpu, .throttled = watch->throttled[cpu] != 0 };

	if (!kt_launcher_cares(launcher, when) || !may_await_cpu(thread))
		return;
	when.start = kt_max_ns(when.start, (int64_t)thread->since);
	if (!key.throttled)
		key.holder = kt_trace_machine(replay->trace)->cpus[cpu].thread;
	for (size_t i = 0; i < launcher->gap_count && launcher->gaps[i]->when.start < when.end;
	     i++) {
		uint64_t ns =
			kt_length_ns(kt_overlap(when, kt_gap_before_launch(launcher->gaps[i])));

		key.gap = launcher->gaps[i];
		if (ns && !hold(watch, &key, ns))
			replay->report->out_of_memory = true;
	}
}

/* Call before the CPU changes hands. */
static void note_holder(struct replay *replay, uint32_t cpu, int64_t time)
{
	struct kt_gpu_stretch when = { replay->noted_ns[cpu], time };

	for (size_t i = 0; i < replay->count; i++)
		note_for_watch(replay, &replay->watches[i], cpu, when);
	replay->noted_ns[cpu] = kt_max_ns(when.start, when.end);
}

static struct kt_gpu_cause cause_of_holding(const struct replay *replay,
					    const struct holding_key *key)
{
	struct kt_gpu_cause cause = { .kind = KT_GPU_CAUSE_RUNNABLE, .holder = KT_NO_HOLDER };
	const struct kt_machine *first = kt_trace_machine(replay->report->trace);
	const struct kt_thread *holder = key->holder;

	if (key->throttled)
		return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_THROTTLED };
	if (!holder)
		return cause;
	/* The first play is over, so it has the name that other reports give. */
	if (holder->task.tid && holder->index < first->thread_count)
		holder = first->threads[holder->index];
	cause.holder = holder->task.tid;
	if (holder->task.tid && holder->named)
		memcpy(cause.by, holder->task.name, sizeof(holder->task.name));
	return cause;
}

/* Whatever @cpu's holders leave of the wait, as when no CPU is known, has no one to blame. */
static void charge_cpu_wait(struct replay *replay, struct watch *watch, struct kt_gpu_stretch when,
			    int cpu)
{
	const struct kt_gpu_cause nobody = { .kind = KT_GPU_CAUSE_RUNNABLE,
					     .holder = KT_NO_HOLDER };
	struct kt_launcher *launcher = watch->launcher;

	if (cpu != KT_NO_CPU)
		note_holder(replay, cpu, when.end);
	when.start = kt_max_ns(when.start, launcher->now);
	for (size_t i = 0; i < launcher->gap_count && launcher->gaps[i]->when.start < when.end;
	     i++) {
		struct kt_gap *gap = launcher->gaps[i];
		uint64_t left_ns = kt_length_ns(kt_overlap(when, kt_gap_before_launch(gap)));

		for (const struct holding *held = watch->first; held; held = held->next) {
			uint64_t ns = held->ns < left_ns ? held->ns : left_ns;
			struct kt_gpu_cause cause;

			if (held->key.gap != gap || (int)held->key.cpu != cpu)
				continue;
			cause = cause_of_holding(replay, &held->key);
			replay->report->out_of_memory |= !kt_gap_charge(gap, &cause, ns);
			left_ns -= ns;
		}
		replay->report->out_of_memory |= !kt_gap_charge(gap, &nobody, left_ns);
	}
	kt_launcher_pass(launcher, when.end);
}

static struct kt_gpu_cause labelled(const struct replay *replay, enum kt_gpu_cause_kind kind,
				    enum kt_kind frame, uint32_t id)
{
	struct kt_gpu_cause cause = { .kind = kind };
	char label[KT_LABEL_BYTES];

	snprintf(cause.by, sizeof(cause.by), "%s", kt_trace_label(replay->trace, frame, id, label));
	return cause;
}

static struct kt_gpu_cause cause_of_sleep(const struct replay *replay, const struct kt_stack *stack)
{
	for (uint32_t depth = stack->depth; depth--;) {
		const struct kt_frame *frame = &stack->frames[depth];

		if (frame->kind != KT_SCHED && frame->kind != KT_KERNEL)
			return labelled(replay, KT_GPU_CAUSE_BLOCKED, frame->kind, frame->id);
	}
	return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_BLOCKED };
}

static struct kt_gpu_cause cause_of_span(const struct replay *replay, const struct kt_span *span)
{
	switch (span->kind) {
	case KT_USER:
		return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_COMPUTING };
	case KT_BLOCKED:
		return cause_of_sleep(replay, &span->thread->stack);
	case KT_UNKNOWN:
		return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_UNKNOWN };
	case KT_IOCTL:
		return labelled(replay, KT_GPU_CAUSE_IOCTL, span->kind, span->id);
	case KT_CALL:
	case KT_COMPAT_CALL:
		return labelled(replay, KT_GPU_CAUSE_SYSCALL, span->kind, span->id);
	case KT_KERNEL:
		return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_SYSCALL };
	default:
		if (span->kind == KT_SWAPIN ||
		    (span->kind == KT_TRAP && span->id == KT_TRAP_PAGE_FAULT))
			return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_FAULT };
		return labelled(replay, KT_GPU_CAUSE_INTERRUPT, span->kind, span->id);
	}
}

/* A preempted thread stays in its CPU's queue. A woken one is put in the queue that it leaves. */
static int awaited_cpu(const struct replay *replay, const struct watch *watch)
{
	if (watch->preempted || replay->switching_cpu == KT_NO_CPU)
		return watch->last_cpu;
	return replay->switching_cpu;
}

static void follow_span(struct replay *replay, struct watch *watch, const struct kt_span *span)
{
	struct kt_gpu_stretch when = { (int64_t)span->start, (int64_t)span->end };
	struct kt_gpu_cause cause;

	if (span->kind == KT_RUNNABLE) {
		charge_cpu_wait(replay, watch, when, awaited_cpu(replay, watch));
	} else if (kt_launcher_cares(watch->launcher, when)) {
		cause = cause_of_span(replay, span);
		if (cause.kind == KT_GPU_CAUSE_INTERRUPT)
			kt_launcher_charge(watch->launcher, when, &cause);
		else
			kt_launcher_charge_by_call(watch->launcher, when, &cause);
	}
	watch->preempted = span->cpu != KT_NO_CPU;
	if (span->cpu != KT_NO_CPU) {
		watch->last_cpu = span->cpu;
	} else if (watch->first) {
		kt_map_clear(&watch->holdings, free);
		watch->first = NULL;
	}
}

static void add_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct replay *replay = container_of(sink, struct replay, sink);

	if (span->flags & KT_SPAN_UNFINISHED)
		replay->switching_cpu = KT_NO_CPU;
	if (!span->thread || !span->thread->task.tid)
		return;
	for (size_t i = 0; i < replay->count; i++)
		if (replay->watches[i].index == span->thread->index)
			follow_span(replay, &replay->watches[i], span);
}

/*
 * The trace has no tree of cgroups. But the scheduler throttles the groups of the thread that it
 * is taking off the CPU, and that tells of a limit above the process's own group.
 */
static bool is_throttling_running(const struct replay *replay, const struct kt_event *event,
				  uint32_t pid)
{
	const struct kt_machine *m = kt_trace_machine(replay->trace);
	const struct kt_frame *top = kt_machine_top(m, event->cpu);

	return event->arg == event->cpu && top && top->kind == KT_SCHED &&
	       m->cpus[event->cpu].thread->task.pid == pid;
}

static void follow_throttling(struct replay *replay, struct watch *watch,
			      const struct kt_event *event)
{
	const struct kt_thread *thread = thread_of(replay, watch);
	uint64_t cgroup, *throttled = &watch->throttled[event->arg];

	memcpy(&cgroup, event->payload, sizeof(cgroup));
	if (event->id == KT_EV_UNTHROTTLE && *throttled == cgroup)
		*throttled = 0;
	if (event->id == KT_EV_UNTHROTTLE || !thread || *throttled)
		return;
	if (is_throttling_running(replay, event, thread->task.pid))
		watch->ancestor = cgroup;
	if (cgroup == thread->task.cgroup || cgroup == watch->ancestor)
		*throttled = cgroup;
}

static void add_throttling(struct replay *replay, const struct kt_event *event)
{
	if (!event->payload_words || event->arg >= kt_trace_info(replay->trace)->cpus)
		return;
	note_holder(replay, event->arg, (int64_t)event->time);
	for (size_t i = 0; i < replay->count; i++)
		follow_throttling(replay, &replay->watches[i], event);
}

static void add_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *running)
{
	struct replay *replay = container_of(sink, struct replay, sink);

	(void)running;
	replay->switching_cpu = event->type == KT_SWITCH ? event->cpu : KT_NO_CPU;
	if (event->type == KT_SWITCH || event->type >= KT_CPU_LOST)
		note_holder(replay, event->cpu, (int64_t)event->time);
	else if (event->type == KT_POINT &&
		 (event->id == KT_EV_THROTTLE || event->id == KT_EV_UNTHROTTLE))
		add_throttling(replay, event);
}

static bool watch_launchers(struct replay *replay, struct kt_launcher *launchers, size_t count)
{
	uint32_t cpus = kt_trace_info(replay->report->trace)->cpus;

	replay->watches = calloc(count + 1, sizeof(*replay->watches));
	replay->noted_ns = calloc(cpus + 1, sizeof(*replay->noted_ns));
	if (!replay->watches || !replay->noted_ns)
		return false;
	for (size_t i = 0; i < count; i++) {
		struct watch *watch = &replay->watches[replay->count];

		if (!launchers[i].thread->thread)
			continue;
		watch->launcher = &launchers[i];
		watch->index = launchers[i].thread->thread->index;
		watch->last_cpu = KT_NO_CPU;
		watch->throttled = calloc(cpus + 1, sizeof(*watch->throttled));
		if (!watch->throttled)
			return false;
		replay->count++;
	}
	return true;
}

bool kt_gpu_replay(struct kt_gpu_report *report, struct kt_launcher *launchers, size_t count)
{
	struct replay replay = { .sink = { add_span, add_event }, .report = report };
	bool done = watch_launchers(&replay, launchers, count);

	if (!done) {
		report->out_of_memory = true;
	} else if (replay.count) {
		replay.trace = kt_trace_reopen(report->trace);
		done = replay.trace && !kt_trace_play(replay.trace, &replay.sink);
	}
	for (size_t i = 0; i < replay.count; i++) {
		kt_map_clear(&replay.watches[i].holdings, free);
		free(replay.watches[i].throttled);
	}
	kt_trace_close(replay.trace);
	free(replay.watches);
	free(replay.noted_ns);
	return done;
}
