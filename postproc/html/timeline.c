// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/timeline.h"

#include "postproc/read/names.h"

#define FLAGS_OF_ANY_SPAN (KT_SPAN_INFERRED | KT_SPAN_UNFINISHED | KT_SPAN_MAJOR)
#define FLAGS_OF_A_RETURN (KT_SPAN_LAST | KT_SPAN_WIDE)

/* With more threads, an unfinished tile of the usual size for each would take too much memory. */
#define MANY_THREADS 2000

/* NULL for an idle or unknown thread, and if memory runs out. */
static struct kt_thread_row *row_of(struct kt_timeline *timeline, struct kt_thread *thread)
{
	if (!kt_who_is(thread))
		return NULL;
	if (!thread->data)
		thread->data = calloc(1, sizeof(struct kt_thread_row));
	if (!thread->data)
		timeline->output.tiles.out_of_memory = true;
	return thread->data;
}

static struct kt_label label_of(const struct kt_span *span, struct kt_thread_row *thread)
{
	struct kt_label label = {
		.id = span->id,
		.kind = span->kind,
		.flags = span->flags & FLAGS_OF_ANY_SPAN,
		.frame_kind = span->kind,
		.category = kt_category_of(span->kind, span->id, span->flags),
	};

	if (kt_is_call(span->kind) && thread) {
		thread->entered_call |= span->flags & KT_SPAN_FIRST;
		label.flags |= span->flags & FLAGS_OF_A_RETURN;
		label.flags |= thread->entered_call ? KT_LABEL_ARGUMENT : 0;
	} else if (span->kind == KT_IOCTL) {
		label.flags |= span->flags & FLAGS_OF_A_RETURN;
	}
	return label;
}

static struct kt_label label_of_wait(const struct kt_wait *wait)
{
	const struct kt_span *span = wait->span;
	const struct kt_frame *frame = &wait->frame;
	bool is_inside = span->kind == KT_BLOCKED && frame->kind != KT_USER &&
			 frame->kind != KT_KERNEL && frame->id != KT_NO_ID;

	return (struct kt_label){
		.id = is_inside ? frame->id : 0,
		.kind = span->kind,
		.frame_kind = is_inside ? frame->kind : span->kind,
		.cause = wait->cause + 1,
		.flags = span->flags & FLAGS_OF_ANY_SPAN,
		.category = kt_category_of_wait(wait),
	};
}

static void end_run(struct kt_timeline *timeline, struct kt_thread_row *thread)
{
	if (thread->run_shares.mask)
		kt_pyramid_add(&thread->row.pyramid, &timeline->output, &thread->run);
	thread->run_shares.mask = 0;
}

static void extend_run(struct kt_timeline *timeline, struct kt_thread_row *thread, int cpu,
		       const struct kt_item *item, enum kt_category category)
{
	if (thread->run.who != cpu + 1U)
		end_run(timeline, thread);
	if (!thread->run_shares.mask)
		thread->run = (struct kt_item){ .start_ns = item->start_ns,
						.what = KT_ITEM_RUN,
						.who = cpu + 1,
						.shares = &thread->run_shares };
	thread->run.end_ns = item->end_ns;
	kt_shares_add(&thread->run_shares, category, item->end_ns - item->start_ns);
}

static void find_trigger_cpu(struct kt_timeline *timeline, const struct kt_span *span)
{
	int64_t late_ns = (int64_t)span->start - timeline->trigger->end_ns;
	int64_t early_ns = timeline->trigger->end_ns - (int64_t)span->end;
	int64_t apart_ns = late_ns > early_ns ? late_ns : early_ns;

	if (timeline->trigger_cpu == KT_NO_CPU || apart_ns < timeline->trigger_cpu_apart_ns) {
		timeline->trigger_cpu = span->cpu;
		timeline->trigger_cpu_apart_ns = apart_ns;
	}
}

/* User code and kernel threads go by the name of their thread. */
static void add_span(struct kt_timeline *timeline, struct kt_row *row, const struct kt_item *item,
		     enum kt_category category)
{
	bool named_by_thread = category == KT_CATEGORY_USER || category == KT_CATEGORY_KERNEL;
	struct kt_searchable span = { item->start_ns, item->end_ns, item->what,
				      named_by_thread ? item->who : 0 };

	kt_pyramid_add(&row->pyramid, &timeline->output, item);
	kt_search_add(timeline->output.search, &row->pyramid.search_row, &span);
}

/* The label of what the waker was doing, and its enum kt_waker_kind in the low two bits. */
static uint64_t waker_code(struct kt_timeline *timeline, const struct kt_waker *waker)
{
	const struct kt_frame *frame = &waker->frame;
	struct kt_label label = {
		.id = frame->id,
		.kind = frame->kind,
		.frame_kind = frame->kind,
		.category = kt_category_of(frame->kind, frame->id, 0),
	};
	struct kt_item item;

	if (!waker->kind || !kt_pyramid_label(&timeline->output, label, &item))
		return KT_WAKER_NONE;
	return (uint64_t)(item.what - KT_ITEM_SPAN) << 2 | waker->kind;
}

static void put_wait_details(struct kt_timeline *timeline, struct kt_pyramid *row)
{
	const struct kt_wait *wait = &timeline->wait.longest;
	const struct kt_waker *waker = &wait->waker;

	kt_pyramid_add_detail(row, kt_stacks_of_wait(timeline->stacks, wait->span->thread));
	if (wait->span->kind == KT_RUNNABLE) {
		kt_pyramid_add_detail(row, wait->cpu + 1);
		kt_pyramid_add_detail(row, kt_who_is(wait->holder));
		kt_pyramid_add_detail(row, timeline->wait.several_holders);
	} else {
		kt_pyramid_add_detail(row, waker->kind ? waker->cpu + 1 : 0);
		kt_pyramid_add_detail(row, kt_who_is(waker->thread));
		kt_pyramid_add_detail(row, waker_code(timeline, waker));
	}
}

static void end_wait(struct kt_timeline *timeline, uint64_t end)
{
	const struct kt_span *span = timeline->wait.longest.span;
	struct kt_thread_row *thread = row_of(timeline, span->thread);
	struct kt_label label = label_of_wait(&timeline->wait.longest);
	struct kt_item item = {
		.start_ns = timeline->wait.start - timeline->begin_ns,
		.end_ns = end - timeline->begin_ns,
	};

	timeline->wait.open = false;
	if (!thread || !kt_pyramid_label(&timeline->output, label, &item))
		return;
	if (span->kind == KT_UNKNOWN || (span->flags & KT_SPAN_INFERRED))
		thread->entered_call = false;
	thread->row.pyramid.small_tiles = timeline->machine->thread_count > MANY_THREADS;
	end_run(timeline, thread);
	add_span(timeline, &thread->row, &item, label.category);
	put_wait_details(timeline, &thread->row.pyramid);
	kt_stalls_note(&timeline->stalls, label.category, &item, KT_NO_CPU,
		       kt_who_is(span->thread));
}

/* A span for each holder would repeat a crowded CPU's row in the row of every waiter. */
static void take_wait(struct kt_wait_sink *sink, const struct kt_wait *part)
{
	struct kt_timeline *timeline = container_of(sink, struct kt_timeline, wait_sink);
	struct kt_joined_wait *wait = &timeline->wait;

	if (wait->open && part->cause != wait->longest.cause)
		end_wait(timeline, part->start);
	if (!wait->open)
		*wait = (struct kt_joined_wait){ *part, part->start, .open = true };
	wait->several_holders |= part->holder != wait->longest.holder;
	if (part->end - part->start > wait->longest.end - wait->longest.start)
		wait->longest = *part;
	if (part->end == part->span->end)
		end_wait(timeline, part->end);
}

/* It is stored once, in the CPU's row. The thread's row refers to it. */
static void add_span_on_cpu(struct kt_timeline *timeline, const struct kt_span *span)
{
	struct kt_thread_row *thread = row_of(timeline, span->thread);
	struct kt_label label = label_of(span, thread);
	uint64_t busy_ns = kt_category_is_busy(label.category) ? span->end - span->start : 0;
	struct kt_row *cpu = &timeline->cpus[span->cpu];
	struct kt_item item = {
		.start_ns = span->start - timeline->begin_ns,
		.end_ns = span->end - timeline->begin_ns,
		.who = kt_who_is(span->thread),
	};

	if (!kt_pyramid_label(&timeline->output, label, &item))
		return;
	cpu->busy_ns += busy_ns;
	add_span(timeline, cpu, &item, label.category);
	if (label.flags & KT_LABEL_ARGUMENT)
		kt_pyramid_add_detail(&cpu->pyramid, span->arg);
	if (label.flags & KT_SPAN_LAST)
		kt_pyramid_add_detail(&cpu->pyramid, kt_zigzag(span->value));
	kt_stalls_note(&timeline->stalls, label.category, &item, span->cpu, item.who);
	if (thread) {
		if (timeline->trigger && span->thread->task.tid == timeline->trigger->tid)
			find_trigger_cpu(timeline, span);
		thread->row.busy_ns += busy_ns;
		extend_run(timeline, thread, span->cpu, &item, label.category);
	}
}

static void take_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct kt_timeline *timeline = container_of(sink, struct kt_timeline, sink);

	timeline->spans++;
	kt_waits_span(timeline->waits, span);
	if (span->cpu != KT_NO_CPU)
		add_span_on_cpu(timeline, span);
	if (span->gain)
		kt_cpu_tracks_counted_span(timeline->cpu_tracks, span);
}

static void take_interval(struct kt_interval_sink *sink, const struct kt_interval *interval)
{
	struct kt_timeline *timeline = container_of(sink, struct kt_timeline, interval_sink);

	kt_work_tracks_add(timeline->work_tracks, interval);
	kt_findings_consider(&timeline->findings, interval);
}

static void note_wakeup(struct kt_timeline *timeline, const struct kt_event *event,
			const struct kt_point *here)
{
	struct kt_thread *woken = kt_machine_find(timeline->machine, event->id);
	struct kt_thread_row *thread = row_of(timeline, woken);

	/* The wakeup that made a thread runnable is the one that counts. */
	if (!thread || woken->state == KT_STATE_RUNNABLE)
		return;
	thread->woken = true;
	thread->wakeup = *here;
	/* An interrupt's wakeup is not the doing of the thread that it interrupted. */
	thread->wakeup.who = kt_who_is(kt_waker_of(timeline->machine, event).thread);
}

static void note_switch(struct kt_timeline *timeline, const struct kt_event *event,
			struct kt_thread *outgoing, struct kt_point *here)
{
	struct kt_thread *incoming = kt_machine_find(timeline->machine, event->id);
	struct kt_thread_row *thread = row_of(timeline, outgoing);

	/* A wakeup of a running thread matters only if it undoes this switch. */
	if (thread && !(outgoing->woken_early && (event->arg & KT_SWITCH_BLOCKED)))
		thread->woken = false;

	thread = row_of(timeline, incoming);
	if (!thread || !thread->woken)
		return;
	thread->woken = false;
	/* It may have run since, on a CPU whose events are lost. */
	if (incoming->state == KT_STATE_UNKNOWN)
		return;
	here->who = kt_who_is(incoming);
	kt_points_add_wakeup(&timeline->wakeups, &timeline->output.tiles, &thread->wakeup, here);
}

static void take_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct kt_timeline *timeline = container_of(sink, struct kt_timeline, sink);
	char text[KT_INCIDENT_TEXT_BYTES];
	struct kt_point here;
	uint32_t sample;

	kt_waits_event(timeline->waits, event, thread);
	if (event->type == KT_ENTER || event->type == KT_LEAVE)
		return;
	kt_intervals_event(timeline->intervals, event, thread);
	kt_cpu_tracks_event(timeline->cpu_tracks, event);
	sample = kt_stacks_event(timeline->stacks, event, thread);

	/* The machine's time, unlike a faulty event's, never goes backward. */
	here = (struct kt_point){ timeline->machine->now - timeline->begin_ns, event->cpu,
				  kt_who_is(thread) };
	if (sample && here.who)
		kt_points_add_sample(&timeline->samples, &timeline->output.tiles, &here, sample);
	else if (event->type == KT_WAKEUP)
		note_wakeup(timeline, event, &here);
	else if (event->type == KT_SWITCH)
		note_switch(timeline, event, thread, &here);
	else if (event->type == KT_MARK)
		kt_points_add_mark(&timeline->marks, &timeline->output.tiles, &here, event->payload,
				   event->arg);
	else if (kt_incident_text(timeline->machine, event, text))
		kt_points_add_mark(&timeline->marks, &timeline->output.tiles, &here, text,
				   strlen(text));
}

struct kt_timeline *kt_timeline_new(struct kt_trace *trace, struct kt_tile_sink *tile_sink)
{
	struct kt_timeline *timeline = malloc(sizeof(*timeline));
	struct kt_machine *machine = kt_trace_machine(trace);

	if (!timeline)
		return NULL;
	*timeline = (struct kt_timeline){
		.sink = { .span = take_span, .event = take_event },
		.wait_sink = { take_wait },
		.interval_sink = { take_interval },
		.trace = trace,
		.machine = machine,
		.begin_ns = kt_trace_info(trace)->begin_ns,
		.cpus = calloc(machine->cpu_count + 1, sizeof(*timeline->cpus)),
		.marks.extent.list = KT_LIST_MARKS,
		.wakeups.extent.list = KT_LIST_WAKEUPS,
		.samples.extent.list = KT_LIST_SAMPLES,
		.trigger = kt_trace_info(trace)->trigger,
		.trigger_cpu = KT_NO_CPU,
	};
	if (!kt_tiles_init(&timeline->output.tiles, tile_sink, kt_trace_info(trace)->tick_ns_q32)) {
		kt_timeline_free(timeline);
		return NULL;
	}
	kt_stalls_init(&timeline->stalls);
	timeline->waits = kt_waits_new(trace, &timeline->wait_sink);
	timeline->intervals = kt_intervals_new(trace, &timeline->interval_sink);
	timeline->stacks = kt_stacks_new(trace);
	timeline->output.search = kt_search_new(&timeline->output.tiles);
	timeline->cpu_tracks = kt_cpu_tracks_new(trace, &timeline->output, &timeline->stalls);
	timeline->work_tracks = kt_work_tracks_new(trace, &timeline->output);
	if (timeline->cpus && timeline->waits && timeline->intervals && timeline->stacks &&
	    timeline->output.search && timeline->cpu_tracks && timeline->work_tracks)
		return timeline;
	kt_timeline_free(timeline);
	return NULL;
}

/* A tid can be reused, so its thread is the last one born by then. */
static void find_trigger_thread(struct kt_timeline *timeline)
{
	const struct kt_trace_info *info = kt_trace_info(timeline->trace);
	const struct kt_trigger *trigger = timeline->trigger;
	const struct kt_machine *m = timeline->machine;

	for (size_t i = 0; trigger->tid && i < m->thread_count; i++) {
		const struct kt_task *task = &m->threads[i]->task;

		if (task->tid == trigger->tid &&
		    (!timeline->trigger_thread ||
		     task->start_ns <= info->monotonic_ns + trigger->end_ns))
			timeline->trigger_thread = m->threads[i];
	}
	if (timeline->trigger_thread)
		kt_findings_add_trigger(&timeline->findings, info, timeline->trigger_thread);
}

static void finish_rows(struct kt_timeline *timeline)
{
	struct kt_pyramid_output *output = &timeline->output;
	const struct kt_machine *machine = timeline->machine;

	for (uint32_t i = 0; i < machine->cpu_count; i++)
		timeline->cpus[i].top_tile = kt_pyramid_finish(&timeline->cpus[i].pyramid, output);
	for (size_t i = 0; i < machine->thread_count; i++) {
		struct kt_thread_row *thread = machine->threads[i]->data;

		if (!thread)
			continue;
		end_run(timeline, thread);
		thread->row.top_tile = kt_pyramid_finish(&thread->row.pyramid, output);
	}
}

bool kt_timeline_finish(struct kt_timeline *timeline)
{
	uint64_t end_ns = kt_trace_info(timeline->trace)->end_ns - timeline->begin_ns;
	struct kt_pyramid_output *output = &timeline->output;

	kt_intervals_finish(timeline->intervals);
	if (timeline->trigger)
		find_trigger_thread(timeline);
	finish_rows(timeline);
	kt_cpu_tracks_finish(timeline->cpu_tracks, end_ns);
	if (!kt_work_tracks_finish(timeline->work_tracks, end_ns))
		return false;
	kt_points_flush(&timeline->marks, &output->tiles);
	kt_points_flush(&timeline->wakeups, &output->tiles);
	kt_points_flush(&timeline->samples, &output->tiles);
	kt_search_finish(output->search);
	return true;
}

void kt_timeline_free(struct kt_timeline *timeline)
{
	const struct kt_machine *machine;

	if (!timeline)
		return;
	machine = timeline->machine;
	for (uint32_t i = 0; timeline->cpus && i < machine->cpu_count; i++)
		kt_pyramid_free(&timeline->cpus[i].pyramid);
	for (size_t i = 0; i < machine->thread_count; i++) {
		struct kt_thread_row *thread = machine->threads[i]->data;

		if (thread)
			kt_pyramid_free(&thread->row.pyramid);
		free(thread);
		machine->threads[i]->data = NULL;
	}
	kt_points_free(&timeline->marks);
	kt_points_free(&timeline->wakeups);
	kt_points_free(&timeline->samples);
	kt_findings_free(&timeline->findings);
	kt_work_tracks_free(timeline->work_tracks);
	kt_cpu_tracks_free(timeline->cpu_tracks);
	kt_stacks_free(timeline->stacks);
	kt_intervals_free(timeline->intervals);
	kt_waits_free(timeline->waits);
	kt_search_free(timeline->output.search);
	kt_labels_free(&timeline->output.labels);
	kt_tiles_free(&timeline->output.tiles);
	free(timeline->cpus);
	free(timeline);
}
