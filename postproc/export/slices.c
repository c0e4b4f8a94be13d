// SPDX-License-Identifier: BSD-3-Clause
/* Each thread's calls and waits as slices, and what programs marked. */
#include <inttypes.h>

#include "base/text.h"
#include "postproc/export/nesting.h"
#include "postproc/export/slices_gpu.h"
#include "postproc/export/words.h"
#include "postproc/model/intervals.h"
#include "postproc/read/names.h"

#define NAME_BYTES 96

/* A thread's slices, or those of a CPU that has no thread to run. */
struct row {
	struct kt_nesting nesting;
	uint64_t track;
	bool asleep; /* its last span was a wait, and not for a CPU */
	struct kt_waker waker; /* who ended that */
};

struct slicer {
	struct kt_sink sink;
	struct kt_wait_sink wait_sink;
	struct kt_interval_sink interval_sink;
	struct kt_nester nester;
	const struct kt_export *export;
	struct kt_machine *machine;
	struct kt_tracks *tracks;
	struct kt_tasks tasks;
	struct kt_waits *waits;
	struct kt_intervals *intervals;
	struct row *threads;
	struct row *cpus;
};

static struct row *row_of_cpu(struct slicer *slicer, int cpu)
{
	struct row *row = &slicer->cpus[cpu];
	char name[NAME_BYTES];

	if (slicer->export->selection->has_threads)
		return NULL;
	if (!row->track) {
		snprintf(name, sizeof(name), "CPU %d with no thread", cpu);
		row->track = slicer->tracks->format->named(slicer->tracks, 0, name);
	}
	return row;
}

static struct row *row_of_thread(struct slicer *slicer, const struct kt_thread *thread)
{
	return kt_tasks_find(&slicer->tasks, thread) ? &slicer->threads[thread->index] : NULL;
}

/* Where what happens on @cpu goes, or NULL if that is not selected. */
static struct row *selected_row(struct slicer *slicer, const struct kt_thread *thread, int cpu)
{
	if (!thread || !thread->task.tid)
		return cpu == KT_NO_CPU ? NULL : row_of_cpu(slicer, cpu);
	return kt_selects(slicer->export->selection, thread) ? row_of_thread(slicer, thread) : NULL;
}

static bool is_call(const struct kt_open_frame *open)
{
	return kt_is_call(open->frame.kind);
}

static void enter_frame(struct kt_nester *nester, struct kt_nesting *nesting,
			const struct kt_open_frame *open)
{
	struct slicer *slicer = container_of(nester, struct slicer, nester);
	char buffer[KT_LABEL_BYTES], name[NAME_BYTES];
	struct kt_slice slice = {
		.track = container_of(nesting, struct row, nesting)->track,
		.category = kt_frame_category(open->frame.kind, open->frame.id),
		.name = kt_trace_label(slicer->export->survey, open->frame.kind, open->frame.id,
				       buffer),
	};

	/* A call or a fault counts only where it is entered. */
	if (!(open->flags & KT_SPAN_FIRST) && (is_call(open) || open->frame.kind == KT_TRAP)) {
		snprintf(name, sizeof(name), "%s (continued)", slice.name);
		slice.name = name;
	} else if (is_call(open)) {
		kt_slice_number(&slice, "arg0_low16", open->frame.arg);
	}
	kt_slice_put(slicer->tracks, KT_SLICE_BEGIN, &slice, open->start);
}

static void leave_frame(struct kt_nester *nester, struct kt_nesting *nesting,
			const struct kt_open_frame *open, uint64_t end)
{
	struct slicer *slicer = container_of(nester, struct slicer, nester);
	struct kt_slice slice = { .track = container_of(nesting, struct row, nesting)->track };

	if (is_call(open) && (open->flags & KT_SPAN_WIDE))
		kt_slice_number(&slice, "result_low32", (uint32_t)open->value);
	else if (is_call(open) && (open->flags & KT_SPAN_LAST))
		kt_slice_number(&slice, "result", open->value);
	if (open->flags & KT_SPAN_MAJOR)
		kt_slice_number(&slice, "major", 1);
	kt_slice_put(slicer->tracks, KT_SLICE_END, &slice, end);
}

static void add_thread_arg(struct slicer *slicer, struct kt_slice *slice, const char *name,
			   const struct kt_thread *thread)
{
	const struct kt_tasks_thread *known = kt_tasks_find(&slicer->tasks, thread);

	if (known)
		kt_slice_number(slice, name, known->tid);
}

/* Returns the flow that leads from it, or 0. */
static uint64_t put_wakeup(struct slicer *slicer, const struct kt_waker *waker, uint64_t time)
{
	struct kt_slice slice = { .category = "wakeup", .name = "wakeup" };
	const struct row *row = NULL;

	if (waker->kind == KT_WAKER_THREAD)
		row = selected_row(slicer, waker->thread, KT_NO_CPU);
	if (!row)
		return 0;
	slice.track = row->track;
	slice.flow = kt_flow_new(slicer->tracks);
	kt_slice_put(slicer->tracks, KT_INSTANT, &slice, time);
	return slice.flow;
}

static const char *name_of_wait(const struct kt_wait *wait, char buffer[NAME_BYTES])
{
	if (wait->span->kind != KT_BLOCKED)
		return kt_cause_name(wait->cause);
	snprintf(buffer, NAME_BYTES, "blocked: %s", kt_cause_name(wait->cause));
	return buffer;
}

static void take_wait(struct kt_wait_sink *sink, const struct kt_wait *wait)
{
	struct slicer *slicer = container_of(sink, struct slicer, wait_sink);
	const struct kt_span *span = wait->span;
	struct row *row = row_of_thread(slicer, span->thread);
	struct kt_slice slice = { .category = "wait" };
	uint64_t start = wait->start, end = wait->end;
	char name[NAME_BYTES], by[KT_LABEL_BYTES];
	bool woken;

	if (!row || !kt_export_clip(slicer->export, &start, &end))
		return;
	woken = row->asleep && span->kind == KT_RUNNABLE;
	if (woken && slicer->tracks->format->wake)
		slicer->tracks->format->wake(slicer->tracks, span->thread, &row->waker, start);
	if (kt_selects(slicer->export->selection, span->thread)) {
		slice.track = row->track;
		slice.name = name_of_wait(wait, name);
		slice.last_flow = woken ? put_wakeup(slicer, &row->waker, start) : 0;
		add_thread_arg(slicer, &slice, "holder", wait->holder);
		if (wait->waker.kind == KT_WAKER_INTERRUPT || wait->waker.kind == KT_WAKER_TIMER)
			kt_slice_text(&slice, "woken_by",
				      kt_trace_label(slicer->export->survey, wait->waker.frame.kind,
						     wait->waker.frame.id, by));
		if (span->flags & KT_SPAN_INFERRED)
			kt_slice_number(&slice, "inferred", 1);
		if (span->flags & KT_SPAN_UNFINISHED)
			kt_slice_number(&slice, "unfinished", 1);
		kt_slice_put_whole(slicer->tracks, &slice, start, end);
	}
	row->asleep = span->kind != KT_RUNNABLE;
	row->waker = wait->waker;
}

static void put_absence(struct slicer *slicer, struct row *row, const struct kt_span *span)
{
	struct kt_slice slice = { .track = row->track,
				  .category = "cpu",
				  .name = span->kind == KT_OFFLINE ? "offline" : "unknown" };
	uint64_t start = span->start, end = span->end;

	if (!kt_export_clip(slicer->export, &start, &end))
		return;
	kt_nest_finish(&slicer->nester, &row->nesting);
	kt_slice_put_whole(slicer->tracks, &slice, start, end);
}

static void take_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct slicer *slicer = container_of(sink, struct slicer, sink);
	struct row *row = selected_row(slicer, span->thread, span->cpu);

	if (row && span->thread)
		kt_nest_span(&slicer->nester, &row->nesting, span);
	else if (row)
		put_absence(slicer, row, span);
	slicer->tracks->format->span(slicer->tracks, span);
	kt_waits_span(slicer->waits, span);
	row = row_of_thread(slicer, span->thread);
	if (row && span->cpu != KT_NO_CPU)
		row->asleep = false;
}

static void put_mark(struct slicer *slicer, const struct row *row, const struct kt_event *event)
{
	struct kt_slice slice = { .track = row->track, .category = "mark" };
	char text[KT_INCIDENT_TEXT_BYTES];

	if (event->type == KT_MARK) {
		slice.name = event->arg ? event->payload : "";
		slice.name_len = event->arg;
	} else {
		slice.name = kt_incident_text(slicer->machine, event, text);
	}
	if (slice.name && kt_selects_time(slicer->export->selection, event->time))
		kt_slice_put(slicer->tracks, KT_INSTANT, &slice, event->time);
}

static void take_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct slicer *slicer = container_of(sink, struct slicer, sink);
	struct row *row = selected_row(slicer, thread, event->cpu);

	if (row && thread)
		kt_nest_event(&slicer->nester, &row->nesting, event, thread);
	if (row && (event->type == KT_MARK || event->type == KT_POINT))
		put_mark(slicer, row, event);
	slicer->tracks->format->event(slicer->tracks, event);
	kt_waits_event(slicer->waits, event, thread);
	kt_intervals_event(slicer->intervals, event, thread);
}

/* Intervals need not nest with calls or with one another, so they have tracks of their own. */
static uint64_t track_of_interval(struct slicer *slicer, const struct kt_interval *interval,
				  uint64_t start, uint64_t end)
{
	const struct kt_tasks_thread *thread = kt_tasks_find(&slicer->tasks, interval->thread);
	bool is_lock = interval->kind == KT_INTERVAL_LOCK_WAIT ||
		       interval->kind == KT_INTERVAL_LOCK_HELD;
	char name[NAME_BYTES] = "Intervals";
	uint64_t parent = 0;

	if (interval->kind == KT_INTERVAL_REQUEST) {
		snprintf(name, sizeof(name), "Requests");
	} else if (interval->kind == KT_INTERVAL_QUEUED) {
		snprintf(name, sizeof(name), "Queue %s", interval->label);
	} else if (thread) {
		snprintf(name, sizeof(name), "%s of thread %u", is_lock ? "Locks" : "Intervals",
			 thread->tid);
		parent = thread->process.track;
	}
	return kt_track_free_for(slicer->tracks, parent, name, start, end);
}

static void take_interval(struct kt_interval_sink *sink, const struct kt_interval *interval)
{
	struct slicer *slicer = container_of(sink, struct slicer, interval_sink);
	const struct kt_selection *selection = slicer->export->selection;
	struct kt_slice slice = { .category = kt_interval_category(interval->kind) };
	uint64_t start = interval->start, end = interval->end;
	char id[KT_NUMBER_BYTES];

	if ((!kt_selects(selection, interval->thread) &&
	     !kt_selects(selection, interval->opener)) ||
	    !kt_export_clip(slicer->export, &start, &end))
		return;
	slice.track = track_of_interval(slicer, interval, start, end);
	slice.name = *interval->label ? interval->label : slice.category;
	if (interval->kind == KT_INTERVAL_LOCK_WAIT || interval->kind == KT_INTERVAL_LOCK_HELD) {
		snprintf(id, sizeof(id), "%#" PRIx64, interval->id);
		kt_slice_text(&slice, "address", id);
		add_thread_arg(slicer, &slice, "holder", interval->holder);
	} else if (interval->kind != KT_INTERVAL_MARKED) {
		kt_slice_number(&slice, "request", (int64_t)interval->id);
		if (interval->kind != KT_INTERVAL_REQUEST)
			slice.chain = kt_flow_of(&interval->id, 1);
	}
	if (interval->flags & KT_INTERVAL_UNBEGUN)
		kt_slice_number(&slice, "unbegun", 1);
	if (interval->flags & KT_INTERVAL_UNFINISHED)
		kt_slice_number(&slice, "unfinished", 1);
	kt_slice_put_whole(slicer->tracks, &slice, start, end);
}

/* What limits the trace travels with it. */
static void put_notes(struct slicer *slicer)
{
	struct kt_trace *trace = slicer->export->trace;
	const struct kt_trace_info *info = kt_trace_info(trace);
	struct kt_slice slice = { .category = "note" };
	uint64_t start = info->begin_ns, end = info->end_ns;

	kt_export_clip(slicer->export, &start, &end);
	for (unsigned int i = 0; (slice.name = kt_trace_note(trace, i)); i++) {
		slice.track = kt_track_free_for(slicer->tracks, 0, "Notes", start, end);
		kt_slice_put_whole(slicer->tracks, &slice, start, end);
	}
}

static bool prepare(struct slicer *slicer)
{
	struct kt_trace *trace = slicer->export->trace;

	if (!kt_tasks_fill(&slicer->tasks) ||
	    !slicer->tracks->format->start_cpus(slicer->tracks, &slicer->tasks))
		return false;
	slicer->waits = kt_waits_new(trace, &slicer->wait_sink);
	slicer->intervals = kt_intervals_new(trace, &slicer->interval_sink);
	slicer->threads = calloc(slicer->tasks.thread_count + 1, sizeof(struct row));
	slicer->cpus = calloc(slicer->machine->cpu_count + 1, sizeof(struct row));
	for (size_t i = 0; slicer->threads && i < slicer->tasks.thread_count; i++)
		slicer->threads[i].track = slicer->tasks.threads[i].track;
	return slicer->waits && slicer->intervals && slicer->threads && slicer->cpus;
}

static bool play(struct slicer *slicer, struct kt_gpu *gpu)
{
	bool ok = !kt_trace_play(slicer->export->trace, &slicer->sink);

	for (size_t i = 0; i < slicer->tasks.thread_count; i++)
		kt_nest_finish(&slicer->nester, &slicer->threads[i].nesting);
	for (uint32_t i = 0; i < slicer->machine->cpu_count; i++)
		kt_nest_finish(&slicer->nester, &slicer->cpus[i].nesting);
	if (!ok)
		return false;
	kt_intervals_finish(slicer->intervals);
	slicer->tracks->format->finish_cpus(slicer->tracks);
	if (!kt_slices_put_gpu(&slicer->tasks, gpu))
		return false;
	put_notes(slicer);
	return true;
}

bool kt_tracks_play(struct kt_tracks *tracks)
{
	const struct kt_export *export = tracks->export;
	struct slicer slicer = {
		.sink = { .span = take_span, .event = take_event },
		.wait_sink = { .wait = take_wait },
		.interval_sink = { take_interval },
		.nester = { .export = export, .enter = enter_frame, .leave = leave_frame },
		.export = export,
		.machine = kt_trace_machine(export->trace),
		.tracks = tracks,
		.tasks.tracks = tracks,
	};
	struct kt_gpu *gpu = kt_gpu_new(export->trace);
	bool ok;

	ok = gpu && prepare(&slicer) ? play(&slicer, gpu) : kt_export_out_of_memory(export);
	if ((tracks->out_of_memory || slicer.nester.out_of_memory) && ok)
		ok = kt_export_out_of_memory(export);
	kt_gpu_free(gpu);
	kt_intervals_free(slicer.intervals);
	kt_waits_free(slicer.waits);
	kt_tracks_forget_groups(tracks);
	kt_tasks_free(&slicer.tasks);
	free(slicer.threads);
	free(slicer.cpus);
	return ok;
}
