// SPDX-License-Identifier: BSD-3-Clause
/* Perfetto's protobuf: each thread's calls and waits as slices, and what programs marked. */
#include <inttypes.h>

#include "base/message.h"
#include "base/text.h"
#include "postproc/export/nesting.h"
#include "postproc/export/perfetto_gpu.h"
#include "postproc/export/perfetto_sched.h"
#include "postproc/model/intervals.h"
#include "postproc/read/names.h"

/* Its UI loads a trace into 4 GiB of WebAssembly memory. docs/export.md has the estimate. */
#define MOST_ROWS_IN_THE_UI 12000000

#define NAME_BYTES 96

/* A thread's slices, or those of a CPU that has no thread to run. */
struct row {
	struct kt_nesting nesting;
	uint64_t track;
	bool asleep; /* its last span was a wait, and not for a CPU */
	struct kt_waker waker; /* who ended that */
};

struct perfetto {
	struct kt_sink sink;
	struct kt_wait_sink wait_sink;
	struct kt_interval_sink interval_sink;
	struct kt_nester nester;
	const struct kt_export *export;
	struct kt_machine *machine;
	struct kt_tracks tracks;
	struct kt_tasks tasks;
	struct kt_sched *sched;
	struct kt_waits *waits;
	struct kt_intervals *intervals;
	struct row *threads;
	struct row *cpus;
};

static struct row *row_of_cpu(struct perfetto *perfetto, int cpu)
{
	struct row *row = &perfetto->cpus[cpu];
	char name[NAME_BYTES];

	if (perfetto->export->selection->has_threads)
		return NULL;
	if (!row->track) {
		snprintf(name, sizeof(name), "CPU %d with no thread", cpu);
		row->track = kt_track_named(&perfetto->tracks, 0, name);
	}
	return row;
}

static struct row *row_of_thread(struct perfetto *perfetto, const struct kt_thread *thread)
{
	return kt_tasks_find(&perfetto->tasks, thread) ? &perfetto->threads[thread->index] : NULL;
}

/* Where what happens on @cpu goes, or NULL if that is not selected. */
static struct row *selected_row(struct perfetto *perfetto, const struct kt_thread *thread, int cpu)
{
	if (!thread || !thread->task.tid)
		return cpu == KT_NO_CPU ? NULL : row_of_cpu(perfetto, cpu);
	return kt_selects(perfetto->export->selection, thread) ? row_of_thread(perfetto, thread) :
								 NULL;
}

static const char *category_of_frame(const struct kt_frame *frame)
{
	static const char *const names[KT_KINDS] = {
		[KT_CALL] = "syscall",	    [KT_COMPAT_CALL] = "syscall",
		[KT_IOCTL] = "ioctl",	    [KT_TRAP] = "fault",
		[KT_SWAPIN] = "memory",	    [KT_RECLAIM] = "memory",
		[KT_COMPACTION] = "memory", [KT_IRQ] = "irq",
		[KT_HANDLER] = "irq",	    [KT_SOFTIRQ] = "softirq",
		[KT_SCHED] = "sched",
	};

	if (frame->kind == KT_TRAP && frame->id == KT_TRAP_NMI)
		return names[KT_IRQ];
	return names[frame->kind] ?: "kernel";
}

static bool is_call(const struct kt_open_frame *open)
{
	return kt_is_call(open->frame.kind);
}

static void enter_frame(struct kt_nester *nester, struct kt_nesting *nesting,
			const struct kt_open_frame *open)
{
	struct perfetto *perfetto = container_of(nester, struct perfetto, nester);
	char buffer[KT_LABEL_BYTES], name[NAME_BYTES];
	struct kt_slice slice = {
		.track = container_of(nesting, struct row, nesting)->track,
		.category = category_of_frame(&open->frame),
		.name = kt_trace_label(perfetto->export->survey, open->frame.kind, open->frame.id,
				       buffer),
	};

	/* A call or a fault counts only where it is entered. */
	if (!(open->flags & KT_SPAN_FIRST) && (is_call(open) || open->frame.kind == KT_TRAP)) {
		snprintf(name, sizeof(name), "%s (continued)", slice.name);
		slice.name = name;
	} else if (is_call(open)) {
		kt_slice_number(&slice, "arg0_low16", open->frame.arg);
	}
	kt_slice_put(&perfetto->tracks, TYPE_SLICE_BEGIN, &slice, open->start);
}

static void leave_frame(struct kt_nester *nester, struct kt_nesting *nesting,
			const struct kt_open_frame *open, uint64_t end)
{
	struct perfetto *perfetto = container_of(nester, struct perfetto, nester);
	struct kt_slice slice = { .track = container_of(nesting, struct row, nesting)->track };

	if (is_call(open) && (open->flags & KT_SPAN_WIDE))
		kt_slice_number(&slice, "result_low32", (uint32_t)open->value);
	else if (is_call(open) && (open->flags & KT_SPAN_LAST))
		kt_slice_number(&slice, "result", open->value);
	if (open->flags & KT_SPAN_MAJOR)
		kt_slice_number(&slice, "major", 1);
	kt_slice_put(&perfetto->tracks, TYPE_SLICE_END, &slice, end);
}

static void add_thread_arg(struct perfetto *perfetto, struct kt_slice *slice, const char *name,
			   const struct kt_thread *thread)
{
	const struct kt_tasks_thread *known = kt_tasks_find(&perfetto->tasks, thread);

	if (known)
		kt_slice_number(slice, name, known->tid);
}

/* Returns the flow that leads from it, or 0. */
static uint64_t put_wakeup(struct perfetto *perfetto, const struct kt_waker *waker, uint64_t time)
{
	struct kt_slice slice = { .category = "wakeup", .name = "wakeup" };
	const struct row *row = NULL;

	if (waker->kind == KT_WAKER_THREAD)
		row = selected_row(perfetto, waker->thread, KT_NO_CPU);
	if (!row)
		return 0;
	slice.track = row->track;
	slice.flow = kt_flow_new(&perfetto->tracks);
	kt_slice_put(&perfetto->tracks, TYPE_INSTANT, &slice, time);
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
	struct perfetto *perfetto = container_of(sink, struct perfetto, wait_sink);
	const struct kt_span *span = wait->span;
	struct row *row = row_of_thread(perfetto, span->thread);
	struct kt_slice slice = { .category = "wait" };
	uint64_t start = wait->start, end = wait->end;
	char name[NAME_BYTES], by[KT_LABEL_BYTES];
	bool woken;

	if (!row || !kt_export_clip(perfetto->export, &start, &end))
		return;
	woken = row->asleep && span->kind == KT_RUNNABLE;
	if (woken)
		kt_sched_wake(perfetto->sched, span->thread, &row->waker, start);
	if (kt_selects(perfetto->export->selection, span->thread)) {
		slice.track = row->track;
		slice.name = name_of_wait(wait, name);
		slice.last_flow = woken ? put_wakeup(perfetto, &row->waker, start) : 0;
		add_thread_arg(perfetto, &slice, "holder", wait->holder);
		if (wait->waker.kind == KT_WAKER_INTERRUPT || wait->waker.kind == KT_WAKER_TIMER)
			kt_slice_text(&slice, "woken_by",
				      kt_trace_label(perfetto->export->survey,
						     wait->waker.frame.kind, wait->waker.frame.id,
						     by));
		if (span->flags & KT_SPAN_INFERRED)
			kt_slice_number(&slice, "inferred", 1);
		if (span->flags & KT_SPAN_UNFINISHED)
			kt_slice_number(&slice, "unfinished", 1);
		kt_slice_put_whole(&perfetto->tracks, &slice, start, end);
	}
	row->asleep = span->kind != KT_RUNNABLE;
	row->waker = wait->waker;
}

static void put_absence(struct perfetto *perfetto, struct row *row, const struct kt_span *span)
{
	struct kt_slice slice = { .track = row->track,
				  .category = "cpu",
				  .name = span->kind == KT_OFFLINE ? "offline" : "unknown" };
	uint64_t start = span->start, end = span->end;

	if (!kt_export_clip(perfetto->export, &start, &end))
		return;
	kt_nest_finish(&perfetto->nester, &row->nesting);
	kt_slice_put_whole(&perfetto->tracks, &slice, start, end);
}

static void take_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct perfetto *perfetto = container_of(sink, struct perfetto, sink);
	struct row *row = selected_row(perfetto, span->thread, span->cpu);

	if (row && span->thread)
		kt_nest_span(&perfetto->nester, &row->nesting, span);
	else if (row)
		put_absence(perfetto, row, span);
	kt_sched_span(perfetto->sched, span);
	kt_waits_span(perfetto->waits, span);
	row = row_of_thread(perfetto, span->thread);
	if (row && span->cpu != KT_NO_CPU)
		row->asleep = false;
}

static void put_mark(struct perfetto *perfetto, const struct row *row, const struct kt_event *event)
{
	struct kt_slice slice = { .track = row->track, .category = "mark" };
	char text[KT_INCIDENT_TEXT_BYTES];

	if (event->type == KT_MARK) {
		slice.name = event->arg ? event->payload : "";
		slice.name_len = event->arg;
	} else {
		slice.name = kt_incident_text(perfetto->machine, event, text);
	}
	if (slice.name && kt_selects_time(perfetto->export->selection, event->time))
		kt_slice_put(&perfetto->tracks, TYPE_INSTANT, &slice, event->time);
}

static void take_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct perfetto *perfetto = container_of(sink, struct perfetto, sink);
	struct row *row = selected_row(perfetto, thread, event->cpu);

	if (row && thread)
		kt_nest_event(&perfetto->nester, &row->nesting, event, thread);
	if (row && (event->type == KT_MARK || event->type == KT_POINT))
		put_mark(perfetto, row, event);
	kt_sched_event(perfetto->sched, event);
	kt_waits_event(perfetto->waits, event, thread);
	kt_intervals_event(perfetto->intervals, event, thread);
}

/* Intervals need not nest with calls or with one another, so they have tracks of their own. */
static uint64_t track_of_interval(struct perfetto *perfetto, const struct kt_interval *interval,
				  uint64_t start, uint64_t end)
{
	const struct kt_tasks_thread *thread = kt_tasks_find(&perfetto->tasks, interval->thread);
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
	return kt_track_free_for(&perfetto->tracks, parent, name, start, end);
}

static void take_interval(struct kt_interval_sink *sink, const struct kt_interval *interval)
{
	static const char *const categories[] = {
		[KT_INTERVAL_MARKED] = "interval",     [KT_INTERVAL_REQUEST] = "request",
		[KT_INTERVAL_WORK] = "work",	       [KT_INTERVAL_QUEUED] = "queued",
		[KT_INTERVAL_LOCK_WAIT] = "lock_wait", [KT_INTERVAL_LOCK_HELD] = "lock_held",
	};
	struct perfetto *perfetto = container_of(sink, struct perfetto, interval_sink);
	const struct kt_selection *selection = perfetto->export->selection;
	struct kt_slice slice = { .category = categories[interval->kind] };
	uint64_t start = interval->start, end = interval->end;
	char id[KT_NUMBER_BYTES];

	if ((!kt_selects(selection, interval->thread) &&
	     !kt_selects(selection, interval->opener)) ||
	    !kt_export_clip(perfetto->export, &start, &end))
		return;
	slice.track = track_of_interval(perfetto, interval, start, end);
	slice.name = *interval->label ? interval->label : slice.category;
	if (interval->kind == KT_INTERVAL_LOCK_WAIT || interval->kind == KT_INTERVAL_LOCK_HELD) {
		snprintf(id, sizeof(id), "%#" PRIx64, interval->id);
		kt_slice_text(&slice, "address", id);
		add_thread_arg(perfetto, &slice, "holder", interval->holder);
	} else if (interval->kind != KT_INTERVAL_MARKED) {
		kt_slice_number(&slice, "request", (int64_t)interval->id);
		if (interval->kind != KT_INTERVAL_REQUEST)
			slice.flow = kt_flow_of(&interval->id, 1);
	}
	if (interval->flags & KT_INTERVAL_UNBEGUN)
		kt_slice_number(&slice, "unbegun", 1);
	if (interval->flags & KT_INTERVAL_UNFINISHED)
		kt_slice_number(&slice, "unfinished", 1);
	kt_slice_put_whole(&perfetto->tracks, &slice, start, end);
}

/* What limits the trace travels with it. */
static void put_notes(struct perfetto *perfetto)
{
	struct kt_trace *trace = perfetto->export->trace;
	const struct kt_trace_info *info = kt_trace_info(trace);
	struct kt_slice slice = { .category = "note" };
	uint64_t start = info->begin_ns, end = info->end_ns;

	kt_export_clip(perfetto->export, &start, &end);
	for (unsigned int i = 0; (slice.name = kt_trace_note(trace, i)); i++) {
		slice.track = kt_track_free_for(&perfetto->tracks, 0, "Notes", start, end);
		kt_slice_put_whole(&perfetto->tracks, &slice, start, end);
	}
}

static bool prepare(struct perfetto *perfetto)
{
	struct kt_trace *trace = perfetto->export->trace;

	kt_tracks_start(&perfetto->tracks);
	if (!kt_tasks_fill(&perfetto->tasks))
		return false;
	perfetto->sched = kt_sched_new(&perfetto->tasks);
	perfetto->waits = kt_waits_new(trace, &perfetto->wait_sink);
	perfetto->intervals = kt_intervals_new(trace, &perfetto->interval_sink);
	perfetto->threads = calloc(perfetto->tasks.thread_count + 1, sizeof(struct row));
	perfetto->cpus = calloc(perfetto->machine->cpu_count + 1, sizeof(struct row));
	for (size_t i = 0; perfetto->threads && i < perfetto->tasks.thread_count; i++)
		perfetto->threads[i].track = perfetto->tasks.threads[i].track;
	return perfetto->sched && perfetto->waits && perfetto->intervals && perfetto->threads &&
	       perfetto->cpus;
}

static bool play(struct perfetto *perfetto, struct kt_gpu *gpu)
{
	bool ok = !kt_trace_play(perfetto->export->trace, &perfetto->sink);

	for (size_t i = 0; i < perfetto->tasks.thread_count; i++)
		kt_nest_finish(&perfetto->nester, &perfetto->threads[i].nesting);
	for (uint32_t i = 0; i < perfetto->machine->cpu_count; i++)
		kt_nest_finish(&perfetto->nester, &perfetto->cpus[i].nesting);
	if (!ok)
		return false;
	kt_intervals_finish(perfetto->intervals);
	kt_sched_finish(perfetto->sched);
	if (!kt_perfetto_put_gpu(&perfetto->tasks, gpu))
		return false;
	put_notes(perfetto);
	return true;
}

static void say_if_too_large(const struct kt_export *export, uint64_t rows)
{
	const struct kt_trace_info *info = kt_trace_info(export->trace);
	uint64_t ns = kt_selected_ns(export->selection, info->begin_ns, info->end_ns);

	if (rows > MOST_ROWS_IN_THE_UI)
		kt_say("this export is probably too large for Perfetto's UI, which opens about %s slices and events: it has %s. "
		       "Export at most %s of it with --from and --to, load it with Perfetto's native trace_processor, or use 'kutrace view'",
		       KT_COUNT(MOST_ROWS_IN_THE_UI), KT_COUNT(rows),
		       KT_DURATION(ns / rows * MOST_ROWS_IN_THE_UI +
				   ns % rows * MOST_ROWS_IN_THE_UI / rows));
}

bool kt_export_perfetto(const struct kt_export *export)
{
	struct perfetto perfetto = {
		.sink = { .span = take_span, .event = take_event },
		.wait_sink = { .wait = take_wait },
		.interval_sink = { take_interval },
		.nester = { .export = export, .enter = enter_frame, .leave = leave_frame },
		.export = export,
		.machine = kt_trace_machine(export->trace),
		.tracks.export = export,
		.tasks.tracks = &perfetto.tracks,
	};
	struct kt_gpu *gpu = kt_gpu_new(export->trace);
	bool ok;

	ok = gpu && prepare(&perfetto) ? play(&perfetto, gpu) : kt_export_out_of_memory(export);
	if ((!kt_tracks_finish(&perfetto.tracks) || perfetto.nester.out_of_memory) && ok)
		ok = kt_export_out_of_memory(export);
	if (ok)
		say_if_too_large(export, perfetto.tracks.rows);
	kt_gpu_free(gpu);
	kt_intervals_free(perfetto.intervals);
	kt_waits_free(perfetto.waits);
	kt_sched_free(perfetto.sched);
	kt_tasks_free(&perfetto.tasks);
	free(perfetto.threads);
	free(perfetto.cpus);
	return ok;
}
