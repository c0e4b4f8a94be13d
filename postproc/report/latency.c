// SPDX-License-Identifier: BSD-3-Clause
/* Finds the things that took time. */
#include "postproc/report/latency.h"

#include "postproc/model/cause.h"
#include "postproc/select/task_name.h"

struct kt_cpu_entries {
	struct kt_entries idle;
	uint64_t nmi;
};

static enum kt_latency_kind kind_of_frame(const struct kt_frame *frame)
{
	if (kt_is_call(frame->kind))
		return KT_OF_CALLS;
	if (frame->kind == KT_IOCTL)
		return KT_OF_IOCTLS;
	switch (kt_cause_of_frame(frame->kind, frame->id)) {
	case KT_CAUSE_RUNNING:
		return KT_LATENCY_KINDS;
	case KT_CAUSE_INTERRUPT:
		return KT_OF_INTERRUPTS;
	default:
		return KT_OF_FAULTS;
	}
}

static struct kt_latency_row *look_up(struct kt_latencies *latency, const struct kt_frame *frame,
				      bool major)
{
	struct kt_frame key = { frame->id, major, frame->kind, 0 };
	struct kt_latency_row *row = kt_map_get(&latency->by_frame, &key, sizeof(key));
	enum kt_latency_kind kind = kind_of_frame(frame);
	void **slot;

	if (row)
		return row;
	if (frame->kind == KT_TRAP && frame->id == KT_TRAP_PAGE_FAULT &&
	    !kt_is_classic(kt_trace_info(latency->scope->trace)))
		row = kt_latency_row(latency, kind, major ? "major" : "minor");
	else
		row = kt_latency_row(latency, kind, KT_FRAME_LABEL(latency->scope->trace, *frame));
	slot = latency->groups[kind].overflowed ?
		       NULL :
		       kt_map_slot(&latency->by_frame, &key, sizeof(key));
	if (slot)
		*slot = row;
	return row;
}

static struct kt_latency_row *row_of(struct kt_latencies *latency, const struct kt_frame *frame,
				     bool major)
{
	if (frame->kind != KT_CALL || frame->id >= KT_CALL_NUMBERS)
		return look_up(latency, frame, major);
	if (!latency->calls[frame->id])
		latency->calls[frame->id] = look_up(latency, frame, false);
	return latency->calls[frame->id];
}

static bool is_in_time(const struct kt_latencies *latency, const struct kt_case *one)
{
	const struct kt_selection *selection = latency->scope->selection;

	return !selection->has_time ||
	       (one->start < (int64_t)selection->to_ns &&
		one->start + (int64_t)(one->ns ?: 1) > (int64_t)selection->from_ns);
}

static struct kt_case case_of(uint64_t start, uint64_t end, const struct kt_thread *thread)
{
	return (struct kt_case){ (int64_t)start, kt_later(start, end) - start, .thread = thread };
}

/* Where events are missing, an exit may belong to a later entry than the one at @start. */
static bool was_followed(const struct kt_latencies *latency, const struct kt_thread *thread,
			 uint64_t start)
{
	const struct kt_machine *m = latency->scope->m;

	return start >= kt_later(m->whole_since, latency->calls_dropped_at) &&
	       (!m->lost_cpus || (thread->cpu != KT_NO_CPU && thread->since <= start));
}

/* Without the event that ends it, the frame is still open at the end of the trace. */
static void end_frame(struct kt_latencies *latency, const struct kt_frame *frame, uint64_t *entry,
		      const struct kt_thread *thread, const struct kt_event *event)
{
	uint64_t start = *entry - 1;
	struct kt_case one = case_of(
		start, event ? event->time : kt_trace_info(latency->scope->trace)->end_ns, thread);
	bool seen = *entry;

	*entry = 0;
	if (!seen || kind_of_frame(frame) == KT_LATENCY_KINDS ||
	    !was_followed(latency, thread, start) || !is_in_time(latency, &one))
		return;
	if (event || frame->kind != KT_TRAP) /* an open fault is neither minor nor major */
		kt_latencies_count(
			latency, row_of(latency, frame, event && kt_event_ends_major_fault(event)),
			&one, !event);
}

static void enter(struct kt_entries *entries, const struct kt_event *event,
		  const struct kt_thread *thread)
{
	uint32_t depth = event->flags & KT_EVENT_USER_MODE ? 0 : thread->stack.depth;

	if (depth < KT_MAX_FRAMES)
		entries->times[depth] = event->time + 1;
}

static void leave(struct kt_latencies *latency, struct kt_entries *entries,
		  const struct kt_event *event, const struct kt_thread *thread)
{
	const struct kt_frame *frames = thread->stack.frames;
	bool returns = event->kind == KT_CALL;
	uint32_t depth = thread->stack.depth;

	while (depth && frames[depth - 1].kind != event->kind &&
	       !(returns && kt_is_call(frames[depth - 1].kind)))
		depth--;
	if (!depth)
		return;
	end_frame(latency, &frames[depth - 1], &entries->times[depth - 1], thread, event);
	if (returns && depth < thread->stack.depth && frames[depth].kind == KT_IOCTL)
		end_frame(latency, &frames[depth], &entries->times[depth], thread, event);
}

static void take_nmi(struct kt_latencies *latency, const struct kt_event *event,
		     const struct kt_thread *thread)
{
	const struct kt_stack *stack = &latency->scope->m->cpus[event->cpu].nmi;
	uint64_t *entry = &latency->cpus[event->cpu].nmi;

	if (event->type == KT_ENTER && !stack->depth)
		*entry = event->time + 1;
	else if (event->type == KT_LEAVE && stack->depth == 1)
		end_frame(latency, stack->frames, entry, thread, event);
}

void kt_latencies_event(struct kt_latencies *latency, const struct kt_event *event,
			struct kt_thread *thread)
{
	struct kt_entries *entries;

	if (event->type > KT_LEAVE) {
		if (event->type == KT_POINT && event->id == KT_EV_CLASSES &&
		    event->arg & KT_CLASS_SYSCALLS)
			latency->calls_dropped_at = event->time;
		kt_intervals_event(latency->intervals, event, thread);
		return;
	}
	/* The frames of a profile are sums, and no cases. */
	if (!thread || !kt_selects(latency->scope->selection, thread) ||
	    latency->scope->m->session_flags & KT_SESSION_TOTALS)
		return;
	if (event->flags & KT_EVENT_NMI) {
		take_nmi(latency, event, thread);
		return;
	}
	entries = thread->task.tid ? kt_per_thread(latency->entries, latency->scope->m, thread) :
				     &latency->cpus[event->cpu].idle;
	if (entries && event->type == KT_ENTER)
		enter(entries, event, thread);
	else if (entries)
		leave(latency, entries, event, thread);
}

void kt_latencies_runnable(struct kt_latencies *latency, const struct kt_span *span)
{
	const struct kt_trace *trace = latency->scope->trace;
	struct kt_case one = case_of(span->start, span->end, span->thread);
	bool partial = span->flags & (KT_SPAN_UNFINISHED | KT_SPAN_INFERRED) ||
		       span->start == latency->scope->m->begin;

	if (!kt_selects(latency->scope->selection, span->thread) || !is_in_time(latency, &one))
		return;
	if (!latency->all_runnable)
		latency->all_runnable = kt_latency_row(latency, KT_OF_RUNQUEUE, "(all)");
	kt_latencies_count(latency, latency->all_runnable, &one, partial);
	kt_latencies_count(
		latency,
		kt_latency_row(latency, KT_OF_RUNQUEUE, KT_TASK_NAME(trace, &span->thread->task)),
		&one, partial);
}

static void count_interval(struct kt_interval_sink *sink, const struct kt_interval *interval,
			   enum kt_latency_kind kind)
{
	struct kt_latencies *latency = container_of(sink, struct kt_latencies, interval_sink);
	const struct kt_selection *selection = latency->scope->selection;
	struct kt_case one = case_of(interval->start, interval->end, interval->thread);
	const char *name = *interval->label ? interval->label : "(unnamed)";

	if (!(kt_selects(selection, interval->thread) || kt_selects(selection, interval->opener)) ||
	    !is_in_time(latency, &one))
		return;
	one.request = kind == KT_OF_REQUESTS || kind == KT_OF_QUEUES ? interval->id : 0;
	kt_latencies_count(latency, kt_latency_row(latency, kind, name), &one,
			   interval->flags & (KT_INTERVAL_UNFINISHED | KT_INTERVAL_UNBEGUN));
}

static void take_interval(struct kt_interval_sink *sink, const struct kt_interval *interval)
{
	static const enum kt_latency_kind kinds[] = {
		[KT_INTERVAL_MARKED] = KT_OF_MARKS,    [KT_INTERVAL_REQUEST] = KT_OF_REQUESTS,
		[KT_INTERVAL_QUEUED] = KT_OF_QUEUES,   [KT_INTERVAL_LOCK_WAIT] = KT_OF_LOCKS,
		[KT_INTERVAL_LOCK_HELD] = KT_OF_HOLDS,
	};

	if (interval->kind != KT_INTERVAL_WORK)
		count_interval(sink, interval, kinds[interval->kind]);
}

static void take_repeat(struct kt_interval_sink *sink, const struct kt_interval *interval)
{
	count_interval(sink, interval, KT_OF_PERIODS);
}

/* Device work may have no @thread. */
static void count_gpu(struct kt_gpu_sink *sink, enum kt_latency_kind kind, const char *name,
		      const struct kt_gpu_thread *thread, const struct kt_gpu_process *process,
		      int64_t start, int64_t end)
{
	struct kt_latencies *latency = container_of(sink, struct kt_latencies, gpu_sink);
	const struct kt_selection *selection = latency->scope->selection;
	struct kt_case one = { start, kt_max_ns(end - start, 0), thread ? thread->thread : NULL,
			       .process = process };

	if ((thread ? kt_selects_gpu_thread(selection, thread) :
		      kt_selects_gpu_process(selection, process)) &&
	    is_in_time(latency, &one))
		kt_latencies_count(latency, kt_latency_row(latency, kind, name ?: "(unnamed)"),
				   &one, false);
}

static void take_gpu_call(struct kt_gpu_sink *sink, const struct kt_gpu_call *call)
{
	count_gpu(sink, KT_OF_GPU_CALLS, call->api, call->thread, call->thread->process,
		  call->enter_ns, call->return_ns);
}

static void take_gpu_mark(struct kt_gpu_sink *sink, const struct kt_gpu_mark *mark)
{
	if (mark->end_ns > mark->begin_ns)
		count_gpu(sink, KT_OF_MARKS, mark->text, mark->thread, mark->thread->process,
			  mark->begin_ns, mark->end_ns);
}

static void take_gpu_run(struct kt_gpu_sink *sink, const struct kt_gpu_run *run)
{
	if (run->work && !(run->flags & (KT_RUN_GROUP | KT_RUN_VIOLATION)))
		count_gpu(sink, KT_OF_GPU_WORK, run->work->name, run->call.thread,
			  run->stream->process, run->start.ns, run->end.ns);
}

void kt_latencies_init(struct kt_latencies *latency, struct kt_scope *scope,
		       const struct kt_latency_filter *filter)
{
	*latency = (struct kt_latencies){
		.scope = scope,
		.filter = filter,
		.cpus = calloc(scope->m->cpu_count + 1, sizeof(*latency->cpus)),
		.interval_sink = { .interval = take_interval, .repeat = take_repeat },
		.gpu = kt_gpu_new(scope->trace),
		.gpu_sink = { .call = take_gpu_call, .mark = take_gpu_mark, .run = take_gpu_run },
	};
	latency->intervals = kt_intervals_new(scope->trace, &latency->interval_sink);
	scope->m->out_of_memory |= !latency->cpus || !latency->gpu || !latency->intervals;
	scope->latency = latency;
}

static void count_open_frames(struct kt_latencies *latency)
{
	const struct kt_machine *m = latency->scope->m;

	for (size_t i = 0; i < m->thread_count && i < latency->entries.room; i++) {
		const struct kt_thread *thread = m->threads[i];

		for (uint32_t at = 0; !thread->dead && at < thread->stack.depth; at++)
			end_frame(latency, &thread->stack.frames[at],
				  &latency->entries.items[i].times[at], thread, NULL);
	}
}

bool kt_latencies_finish(struct kt_latencies *latency)
{
	count_open_frames(latency);
	kt_intervals_finish(latency->intervals);
	if (kt_gpu_play(latency->gpu, &latency->gpu_sink))
		return false;
	kt_latencies_sort(latency);
	return true;
}

static void free_row(void *row)
{
	kt_distribution_free(&((struct kt_latency_row *)row)->times);
	free(row);
}

void kt_latencies_free(struct kt_latencies *latency)
{
	for (int i = 0; i < KT_LATENCY_KINDS; i++) {
		kt_map_clear(&latency->groups[i].by_name, free_row);
		free(latency->groups[i].rows);
	}
	kt_map_clear(&latency->by_frame, NULL);
	kt_intervals_free(latency->intervals);
	kt_gpu_free(latency->gpu);
	free(latency->entries.items);
	free(latency->cpus);
}
