// SPDX-License-Identifier: BSD-3-Clause
/* The tables of stretches of time: spans, calls, waits and intervals. */
#include "postproc/export/rows.h"
#include "postproc/export/words.h"

static bool has_result(enum kt_kind kind, unsigned int flags)
{
	return (kt_is_call(kind) || kind == KT_IOCTL) && flags & KT_SPAN_LAST;
}

static struct kt_cell result_cell(enum kt_kind kind, unsigned int flags, int32_t value)
{
	return kt_known_cell(value, has_result(kind, flags) && !(flags & KT_SPAN_WIDE));
}

KT_TABLE(spans, "every nanosecond of every CPU and thread, once", KT_STRETCH_COLUMNS,
	 KT_INTEGER_COLUMN("cpu"), KT_WHO_COLUMNS, KT_TEXT_COLUMN("state"), KT_TEXT_COLUMN("kind"),
	 KT_TEXT_COLUMN("name"), KT_TEXT_COLUMN("reason"), KT_INTEGER_COLUMN("arg0_low16"),
	 KT_INTEGER_COLUMN("result"), KT_INTEGER_COLUMN("inferred"), KT_INTEGER_COLUMN("cycles"),
	 KT_INTEGER_COLUMN("instructions"), KT_INTEGER_COLUMN("llc_misses"));

void kt_rows_span(struct kt_rows *rows, const struct kt_span *span, uint64_t start, uint64_t end)
{
	char buffer[KT_LABEL_BYTES];
	struct kt_who who = kt_rows_who(rows, span->thread);
	struct kt_cell name = kt_label_cell(rows, span->kind, span->id, buffer);
	bool in_kernel = span->kind < KT_USER;
	/* What was counted in a span cannot be shared out among its parts. */
	bool is_whole = start == span->start && end == span->end;
	struct kt_gain gain = span->gain && is_whole ? *span->gain : (struct kt_gain){ 0 };
	/* KUtrace gives their ratio alone. */
	bool has_cycles = gain.known & KT_COUNTED_IPC &&
			  !kt_is_classic(kt_trace_info(rows->export->trace));

	KT_PUT_ROW(rows, spans, KT_STRETCH_CELLS(rows, start, end), kt_cpu_cell(span->cpu),
		   KT_WHO_CELLS(who), in_kernel ? kt_text_cell("kernel") : name,
		   in_kernel ? kt_text_cell(kt_frame_category(span->kind, span->id)) : name, name,
		   kt_text_cell(span->kind == KT_BLOCKED ? kt_cause_name(rows->cause) : NULL),
		   kt_known_cell(span->arg, kt_is_call(span->kind) && span->flags & KT_SPAN_FIRST),
		   result_cell(span->kind, end == span->end ? span->flags : 0, span->value),
		   kt_flag_cell(span->flags & KT_SPAN_INFERRED),
		   kt_known_cell((int64_t)gain.counts.cycles, has_cycles),
		   kt_known_cell((int64_t)gain.counts.instructions, has_cycles),
		   kt_known_cell((int64_t)gain.counts.misses, gain.known & KT_COUNTED_MISSES));
}

KT_TABLE(calls, "system calls, faults and interrupts, from entry to exit", KT_STRETCH_COLUMNS,
	 KT_INTEGER_COLUMN("cpu"), KT_WHO_COLUMNS, KT_TEXT_COLUMN("kind"), KT_TEXT_COLUMN("name"),
	 KT_INTEGER_COLUMN("entered"), KT_INTEGER_COLUMN("returned"),
	 KT_INTEGER_COLUMN("arg0_low16"), KT_INTEGER_COLUMN("result"),
	 KT_INTEGER_COLUMN("result_low32"));

void kt_rows_call(struct kt_nester *nester, struct kt_nesting *nesting,
		  const struct kt_open_frame *open, uint64_t end)
{
	struct kt_rows *rows = container_of(nester, struct kt_rows, nester);
	const struct kt_frame *frame = &open->frame;
	char buffer[KT_LABEL_BYTES];
	struct kt_who who;

	if (frame->kind == KT_SCHED || frame->kind == KT_EXIT_WORK || frame->kind == KT_KERNEL)
		return;
	who = kt_rows_who(rows, container_of(nesting, struct kt_rows_thread, nesting)->thread);
	KT_PUT_ROW(
		rows, calls, KT_STRETCH_CELLS(rows, open->start, end), kt_cpu_cell(open->cpu),
		KT_WHO_CELLS(who), kt_text_cell(kt_frame_category(frame->kind, frame->id)),
		kt_label_cell(rows, frame->kind, frame->id, buffer),
		kt_flag_cell(open->flags & KT_SPAN_FIRST), kt_flag_cell(open->flags & KT_SPAN_LAST),
		kt_known_cell(frame->arg, kt_is_call(frame->kind) && open->flags & KT_SPAN_FIRST),
		result_cell(frame->kind, open->flags, open->value),
		kt_known_cell((uint32_t)open->value, has_result(frame->kind, open->flags)));
}

KT_TABLE(waits, "time off the CPUs, with its reason and who ended it", KT_STRETCH_COLUMNS,
	 KT_INTEGER_COLUMN("cpu"), KT_WHO_COLUMNS, KT_TEXT_COLUMN("state"),
	 KT_TEXT_COLUMN("reason"), KT_TEXT_COLUMN("inside"), KT_TEXT_COLUMN("by_kind"),
	 KT_INTEGER_COLUMN("by_thread"), KT_INTEGER_COLUMN("by_tid"), KT_TEXT_COLUMN("by_name"),
	 KT_INTEGER_COLUMN("inferred"), KT_INTEGER_COLUMN("unfinished"));

void kt_rows_wait(struct kt_wait_sink *sink, const struct kt_wait *wait)
{
	static const char *const wakers[] = {
		[KT_WAKER_THREAD] = "thread",
		[KT_WAKER_INTERRUPT] = "interrupt",
		[KT_WAKER_TIMER] = "timer",
	};
	struct kt_rows *rows = container_of(sink, struct kt_rows, wait_sink);
	const struct kt_span *span = wait->span;
	const struct kt_waker *waker = &wait->waker;
	enum kt_waker_kind by_kind = wait->holder ? KT_WAKER_THREAD : waker->kind;
	char state[KT_LABEL_BYTES], inside[KT_LABEL_BYTES], handler[KT_LABEL_BYTES];
	uint64_t start = wait->start, end = wait->end;
	struct kt_who who, by;

	rows->cause = wait->cause;
	if (!rows->wants_waits || !kt_selects(rows->export->selection, span->thread) ||
	    !kt_export_clip(rows->export, &start, &end))
		return;
	who = kt_rows_who(rows, span->thread);
	by = kt_rows_who(rows, by_kind == KT_WAKER_THREAD ? wait->holder ?: waker->thread : NULL);
	if (by_kind == KT_WAKER_INTERRUPT || by_kind == KT_WAKER_TIMER)
		by.name = kt_label_cell(rows, waker->frame.kind, waker->frame.id, handler);
	KT_PUT_ROW(rows, waits, KT_STRETCH_CELLS(rows, start, end), kt_cpu_cell(wait->cpu),
		   KT_WHO_CELLS(who), kt_label_cell(rows, span->kind, KT_NO_ID, state),
		   kt_text_cell(kt_cause_name(wait->cause)),
		   kt_label_cell(rows, wait->frame.kind, wait->frame.id, inside),
		   kt_text_cell(wakers[by_kind]), by.thread, by.tid, by.name,
		   kt_flag_cell(span->flags & KT_SPAN_INFERRED),
		   kt_flag_cell(span->flags & KT_SPAN_UNFINISHED));
}

KT_TABLE(intervals, "marked intervals, requests, queues and locks", KT_STRETCH_COLUMNS,
	 KT_WHO_COLUMNS, KT_TEXT_COLUMN("kind"), KT_TEXT_COLUMN("name"), KT_INTEGER_COLUMN("id"),
	 KT_INTEGER_COLUMN("holder_tid"), KT_INTEGER_COLUMN("unbegun"),
	 KT_INTEGER_COLUMN("unfinished"));

static void put_interval(struct kt_rows *rows, const struct kt_who *who, const char *kind,
			 const struct kt_interval *interval)
{
	KT_PUT_ROW(rows, intervals, KT_STRETCH_CELLS(rows, interval->start, interval->end),
		   KT_WHO_CELLS(*who), kt_text_cell(kind), kt_text_cell(interval->label),
		   kt_known_cell((int64_t)interval->id, interval->kind != KT_INTERVAL_MARKED),
		   kt_rows_who(rows, interval->holder).tid,
		   kt_flag_cell(interval->flags & KT_INTERVAL_UNBEGUN),
		   kt_flag_cell(interval->flags & KT_INTERVAL_UNFINISHED));
}

void kt_rows_interval(struct kt_interval_sink *sink, const struct kt_interval *interval)
{
	struct kt_rows *rows = container_of(sink, struct kt_rows, interval_sink);
	const struct kt_selection *selection = rows->export->selection;
	struct kt_who who = kt_rows_who(rows, interval->thread);
	struct kt_interval cut = *interval;

	if ((kt_selects(selection, cut.thread) || kt_selects(selection, cut.opener)) &&
	    kt_export_clip(rows->export, &cut.start, &cut.end))
		put_interval(rows, &who, kt_interval_category(cut.kind), &cut);
}

void kt_rows_gpu_interval(struct kt_rows *rows, const struct kt_who *who, const char *kind,
			  const char *name, uint64_t start, uint64_t end)
{
	put_interval(
		rows, who, kind,
		&(struct kt_interval){
			.start = start, .end = end, .label = name, .kind = KT_INTERVAL_MARKED });
}
