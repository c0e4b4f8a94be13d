// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/timeline.h"

#include "postproc/read/names.h"

#define FLAGS_OF_ANY_SPAN (KT_SPAN_INFERRED | KT_SPAN_UNFINISHED)
#define FLAGS_OF_A_RETURN (KT_SPAN_LAST | KT_SPAN_WIDE)

static bool has_row(const struct kt_thread *thread)
{
	return thread && thread->task.tid;
}

static uint32_t who_is(const struct kt_thread *thread)
{
	return has_row(thread) ? thread->index + 1 : 0;
}

/* NULL for an idle or unknown thread, and if memory runs out. */
static struct kt_thread_row *row_of(struct kt_timeline *timeline, struct kt_thread *thread)
{
	if (!has_row(thread))
		return NULL;
	if (!thread->data)
		thread->data = calloc(1, sizeof(struct kt_thread_row));
	if (!thread->data)
		timeline->output.tiles.out_of_memory = true;
	return thread->data;
}

static bool is_call(enum kt_kind kind)
{
	return kind == KT_CALL || kind == KT_COMPAT_CALL;
}

static struct kt_label label_of(const struct kt_span *span, struct kt_thread_row *thread)
{
	struct kt_label label = {
		.id = span->id,
		.kind = span->kind,
		.flags = span->flags & FLAGS_OF_ANY_SPAN,
		.frame_kind = span->kind,
		.category = kt_category_of(span->kind, span->id),
	};

	if (thread && (span->kind == KT_UNKNOWN || (span->flags & KT_SPAN_INFERRED)))
		thread->entered_call = false;
	if (is_call(span->kind) && thread) {
		thread->entered_call |= span->flags & KT_SPAN_FIRST;
		label.flags |= span->flags & FLAGS_OF_A_RETURN;
		label.flags |= thread->entered_call ? KT_LABEL_ARGUMENT : 0;
	} else if (span->kind == KT_IOCTL) {
		label.flags |= span->flags & FLAGS_OF_A_RETURN;
	} else if (span->kind == KT_BLOCKED && kt_thread_ioctl(span->thread)) {
		label.frame_kind = KT_IOCTL;
		label.id = kt_thread_ioctl(span->thread)->id;
	} else if (span->kind == KT_BLOCKED && span->thread->stack.depth) {
		const struct kt_frame *outermost = &span->thread->stack.frames[0];

		if (outermost->id != KT_NO_ID &&
		    (is_call(outermost->kind) || outermost->kind == KT_TRAP)) {
			label.frame_kind = outermost->kind;
			label.id = outermost->id;
		}
	}
	return label;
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

/* A span on a CPU is stored once, in that CPU's row. The thread's row refers to it. */
static void take_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct kt_timeline *timeline = container_of(sink, struct kt_timeline, sink);
	struct kt_thread_row *thread = row_of(timeline, span->thread);
	struct kt_label label = label_of(span, thread);
	uint64_t busy_ns = kt_category_is_busy(label.category) ? span->end - span->start : 0;
	struct kt_item item = {
		.start_ns = span->start - timeline->begin_ns,
		.end_ns = span->end - timeline->begin_ns,
	};
	struct kt_row *cpu;

	if (!kt_pyramid_label(&timeline->output, label, &item))
		return;
	timeline->spans++;
	if (span->cpu == KT_NO_CPU) {
		if (thread) {
			end_run(timeline, thread);
			add_span(timeline, &thread->row, &item, label.category);
		}
		return;
	}

	cpu = &timeline->cpus[span->cpu];
	cpu->busy_ns += busy_ns;
	item.who = who_is(span->thread);
	add_span(timeline, cpu, &item, label.category);
	if (label.flags & KT_LABEL_ARGUMENT)
		kt_pyramid_add_detail(&cpu->pyramid, span->arg);
	if (label.flags & KT_SPAN_LAST)
		kt_pyramid_add_detail(&cpu->pyramid, kt_zigzag(span->value));
	if (thread) {
		if (timeline->trigger && span->thread->task.tid == timeline->trigger->tid)
			find_trigger_cpu(timeline, span);
		thread->row.busy_ns += busy_ns;
		extend_run(timeline, thread, span->cpu, &item, label.category);
	}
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
	if (event->arg)
		thread->wakeup.who = 0;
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
	here->who = who_is(incoming);
	kt_points_add_wakeup(&timeline->wakeups, &timeline->output.tiles, &thread->wakeup, here);
}

static void take_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct kt_timeline *timeline = container_of(sink, struct kt_timeline, sink);
	char text[KT_INCIDENT_TEXT_BYTES];
	struct kt_point here;

	if (event->type == KT_ENTER || event->type == KT_LEAVE)
		return;
	/* The machine's time, unlike a faulty event's, never goes backward. */
	here = (struct kt_point){ timeline->machine->now - timeline->begin_ns, event->cpu,
				  who_is(thread) };
	if (event->type == KT_WAKEUP)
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

struct kt_timeline *kt_timeline_new(struct kt_machine *machine, uint64_t begin_ns,
				    struct kt_tile_sink *tile_sink)
{
	struct kt_timeline *timeline = malloc(sizeof(*timeline));

	if (!timeline)
		return NULL;
	*timeline = (struct kt_timeline){
		.sink = { .span = take_span, .event = take_event },
		.machine = machine,
		.begin_ns = begin_ns,
		.output.tiles = { .sink = tile_sink, .packer = kt_packer_new() },
		.cpus = calloc(machine->cpu_count, sizeof(*timeline->cpus)),
		.trigger_cpu = KT_NO_CPU,
		.marks.extent.list = KT_LIST_MARKS,
		.wakeups.extent.list = KT_LIST_WAKEUPS,
	};
	timeline->output.search = kt_search_new(&timeline->output.tiles);
	if (timeline->output.tiles.packer && timeline->output.search &&
	    (timeline->cpus || !machine->cpu_count))
		return timeline;
	kt_timeline_free(timeline);
	return NULL;
}

bool kt_timeline_finish(struct kt_timeline *timeline)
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
	kt_points_flush(&timeline->marks, &output->tiles);
	kt_points_flush(&timeline->wakeups, &output->tiles);
	kt_search_finish(output->search);
	return !output->tiles.out_of_memory;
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
	kt_search_free(timeline->output.search);
	kt_labels_free(&timeline->output.labels);
	kt_tiles_free(&timeline->output.tiles);
	free(timeline->cpus);
	free(timeline);
}
