// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/gpu_replay.h"

#include "base/array.h"
#include "postproc/model/waits.h"

struct replay {
	struct kt_sink sink;
	struct kt_wait_sink wait_sink;
	struct kt_gpu_report *report;
	struct kt_trace *trace;
	struct kt_waits *waits;
	struct kt_launcher *launchers;
	size_t count;
	struct kt_launcher *waiter; /* whose span the model of waits has now */
};

static struct kt_gpu_cause cause_of_cpu_wait(const struct replay *replay,
					     const struct kt_wait *wait)
{
	struct kt_gpu_cause cause = { .kind = KT_GPU_CAUSE_RUNNABLE, .holder = KT_NO_HOLDER };
	const struct kt_machine *first = kt_trace_machine(replay->report->trace);
	const struct kt_thread *holder = wait->holder;

	if (wait->cause == KT_CAUSE_THROTTLED)
		return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_THROTTLED };
	if (wait->cpu_idle)
		cause.holder = 0;
	if (!holder)
		return cause;
	/* The first play is over, so it has the name that other reports give. */
	if (holder->index < first->thread_count)
		holder = first->threads[holder->index];
	cause.holder = holder->task.tid;
	if (holder->named)
		memcpy(cause.by, holder->task.name, sizeof(holder->task.name));
	return cause;
}

static struct kt_gpu_cause labelled(const struct replay *replay, enum kt_gpu_cause_kind kind,
				    enum kt_kind frame, uint32_t id)
{
	struct kt_gpu_cause cause = { .kind = kind };
	char label[KT_LABEL_BYTES];

	snprintf(cause.by, sizeof(cause.by), "%s", kt_trace_label(replay->trace, frame, id, label));
	return cause;
}

static struct kt_gpu_cause cause_of_sleep(const struct replay *replay, const struct kt_wait *wait)
{
	struct kt_gpu_cause cause = { .kind = KT_GPU_CAUSE_BLOCKED };

	if (wait->frame.kind != KT_USER && wait->frame.kind != KT_KERNEL)
		cause = labelled(replay, KT_GPU_CAUSE_BLOCKED, wait->frame.kind, wait->frame.id);
	if (wait->cause != KT_CAUSE_UNKNOWN)
		cause.reason = kt_cause_name(wait->cause);
	return cause;
}

static struct kt_gpu_cause cause_of_span(const struct replay *replay, const struct kt_span *span)
{
	switch (span->kind) {
	case KT_USER:
		return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_COMPUTING };
	case KT_UNKNOWN:
		return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_UNKNOWN };
	case KT_IOCTL:
		return labelled(replay, KT_GPU_CAUSE_IOCTL, span->kind, span->id);
	case KT_CALL:
	case KT_COMPAT_CALL:
		return labelled(replay, KT_GPU_CAUSE_SYSCALL, span->kind, span->id);
	case KT_RECLAIM:
		return labelled(replay, KT_GPU_CAUSE_RECLAIM, span->kind, span->id);
	case KT_COMPACTION:
		return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_COMPACTION };
	case KT_KERNEL:
		return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_SYSCALL };
	default:
		if (span->kind == KT_SWAPIN ||
		    (span->kind == KT_TRAP && span->id == KT_TRAP_PAGE_FAULT))
			return (struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_FAULT };
		return labelled(replay, KT_GPU_CAUSE_INTERRUPT, span->kind, span->id);
	}
}

static struct kt_gpu_stretch stretch_of(uint64_t start, uint64_t end)
{
	return (struct kt_gpu_stretch){ (int64_t)start, (int64_t)end };
}

/* What befalls a thread from outside has nothing to do with the CUDA call that it is in. */
static void charge(struct kt_launcher *launcher, struct kt_gpu_stretch when,
		   struct kt_gpu_cause cause)
{
	if (cause.kind == KT_GPU_CAUSE_INTERRUPT || cause.kind == KT_GPU_CAUSE_RUNNABLE ||
	    cause.kind == KT_GPU_CAUSE_THROTTLED)
		kt_launcher_charge(launcher, when, &cause);
	else
		kt_launcher_charge_by_call(launcher, when, &cause);
}

static void add_wait(struct kt_wait_sink *sink, const struct kt_wait *wait)
{
	struct replay *replay = container_of(sink, struct replay, wait_sink);

	charge(replay->waiter, stretch_of(wait->start, wait->end),
	       wait->span->kind == KT_RUNNABLE ? cause_of_cpu_wait(replay, wait) :
						 cause_of_sleep(replay, wait));
}

static void add_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct replay *replay = container_of(sink, struct replay, sink);
	struct kt_gpu_stretch when = stretch_of(span->start, span->end);

	if (!span->thread || !span->thread->task.tid)
		return;
	for (size_t i = 0; i < replay->count; i++) {
		struct kt_launcher *launcher = &replay->launchers[i];
		const struct kt_thread *own = launcher->thread->thread;

		/* A thread has the same index in both plays. */
		if (!own || own->index != span->thread->index || !kt_launcher_cares(launcher, when))
			continue;
		replay->waiter = launcher;
		if (span->kind == KT_RUNNABLE || span->kind == KT_BLOCKED)
			kt_waits_span(replay->waits, span);
		else
			charge(launcher, when, cause_of_span(replay, span));
	}
}

static void add_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *running)
{
	kt_waits_event(container_of(sink, struct replay, sink)->waits, event, running);
}

static bool kernel_saw_any(const struct kt_launcher *launchers, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (launchers[i].thread->thread)
			return true;
	return false;
}

bool kt_gpu_replay(struct kt_gpu_report *report, struct kt_launcher *launchers, size_t count)
{
	struct replay replay = {
		.sink = { .span = add_span, .event = add_event },
		.wait_sink = { .wait = add_wait, .exact = true },
		.report = report,
		.launchers = launchers,
		.count = count,
	};
	bool done;

	if (!kernel_saw_any(launchers, count))
		return true;
	replay.trace = kt_trace_reopen(report->trace);
	if (!replay.trace)
		return false;
	replay.waits = kt_waits_new(replay.trace, &replay.wait_sink);
	report->out_of_memory |= !replay.waits;
	done = replay.waits && !kt_trace_play(replay.trace, &replay.sink);
	kt_waits_free(replay.waits);
	kt_trace_close(replay.trace);
	return done;
}
