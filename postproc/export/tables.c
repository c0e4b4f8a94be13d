// SPDX-License-Identifier: BSD-3-Clause
/* The play that fills the tables, and those that describe the whole trace. */
#include "postproc/export/rows.h"
#include "postproc/read/names.h"

KT_TABLE(trace, "one row: the host, the time and the counts of events", KT_TEXT_COLUMN("host"),
	 KT_TEXT_COLUMN("kernel"), KT_TEXT_COLUMN("architecture"), KT_TEXT_COLUMN("cpu_model"),
	 KT_INTEGER_COLUMN("cpus"), KT_INTEGER_COLUMN("start_unix_ns"),
	 KT_INTEGER_COLUMN("duration_ns"), KT_INTEGER_COLUMN("from_ns"), KT_INTEGER_COLUMN("to_ns"),
	 KT_INTEGER_COLUMN("events"), KT_INTEGER_COLUMN("lost"), KT_INTEGER_COLUMN("damaged"));

static void put_trace(struct kt_rows *rows)
{
	const struct kt_trace_info *info = kt_trace_info(rows->export->survey);
	const struct kt_selection *selection = rows->export->selection;
	uint64_t lost = info->lost.full + info->lost.nmi + info->lost.marks;

	KT_PUT_ROW(rows, trace, kt_text_cell(info->host), kt_text_cell(info->kernel),
		   kt_text_cell(info->architecture), kt_text_cell(info->cpu_model),
		   kt_number_cell(info->cpus),
		   kt_number_cell((int64_t)(info->wall_ns + info->begin_ns)),
		   kt_time_cell(rows, info->end_ns), kt_time_cell(rows, selection->from_ns),
		   kt_time_cell(rows, kt_earlier(selection->to_ns, info->end_ns)),
		   kt_number_cell((int64_t)info->events),
		   kt_known_cell((int64_t)lost, info->lost_known), kt_flag_cell(info->faults));
}

KT_TABLE(notes, "what limits the trace", KT_TEXT_COLUMN("text"));

static void put_notes(struct kt_rows *rows)
{
	const char *note;

	for (unsigned int i = 0; (note = kt_trace_note(rows->export->trace, i)); i++)
		KT_PUT_ROW(rows, notes, kt_text_cell(note));
}

struct kt_who kt_rows_who(const struct kt_rows *rows, const struct kt_thread *thread)
{
	const struct kt_cell none = { .number = KT_NO_VALUE };

	if (!thread || !thread->task.tid)
		return (struct kt_who){ none, kt_known_cell(0, thread), kt_known_cell(0, thread),
					none };
	thread = kt_export_final(rows->export, thread);
	return (struct kt_who){
		.thread = kt_number_cell(thread->index),
		.tid = kt_number_cell(thread->task.tid),
		.pid = kt_known_cell(thread->task.pid, thread->task.pid),
		.name = kt_bytes_cell(thread->task.name,
				      strnlen(thread->task.name, KT_TASK_NAME_BYTES)),
	};
}

KT_TABLE(threads, "each thread's ids, name, cgroup and rank", KT_WHO_COLUMNS,
	 KT_INTEGER_COLUMN("ns_tid"), KT_INTEGER_COLUMN("ns_pid"), KT_TEXT_COLUMN("cgroup"),
	 KT_INTEGER_COLUMN("rank"), KT_INTEGER_COLUMN("kernel_thread"));

static void put_thread(struct kt_rows *rows, const struct kt_thread *played)
{
	const struct kt_thread *thread = kt_export_final(rows->export, played);
	const struct kt_task *task = &thread->task;
	struct kt_who who = kt_rows_who(rows, thread);

	KT_PUT_ROW(rows, threads, KT_WHO_CELLS(who), kt_known_cell(task->ns_tid, task->ns_tid),
		   kt_known_cell(task->ns_pid, task->ns_tid),
		   kt_text_cell(kt_trace_cgroup_path(rows->export->survey, task->cgroup)),
		   kt_known_cell(kt_task_rank(task), kt_task_rank(task) != KT_NO_RANK),
		   kt_known_cell(!!(task->flags & KT_TASK_KTHREAD), thread->named));
}

const struct kt_table_schema *const kt_tables[] = {
	&kt_spans_table,
	&kt_calls_table,
	&kt_waits_table,
	&kt_events_table,
	&kt_marks_table,
	&kt_intervals_table,
	&kt_gpu_runs_table,
	&kt_gpu_calls_table,
	&kt_collectives_table,
	&kt_threads_table,
	&kt_trace_table,
	&kt_notes_table,
	NULL,
};

_Static_assert(ARRAY_SIZE(kt_tables) <= KT_MOST_TABLES, "raise KT_MOST_TABLES");

unsigned int kt_table_index(const struct kt_table_schema *table)
{
	unsigned int index = 0;

	while (kt_tables[index] != table)
		index++;
	return index;
}

const struct kt_table_schema *kt_table_named(const char *name, size_t len)
{
	for (const struct kt_table_schema *const *table = kt_tables; *table; table++)
		if (strlen((*table)->name) == len && !memcmp((*table)->name, name, len))
			return *table;
	return NULL;
}

const char *kt_table_names(char buffer[KT_TABLE_NAMES_BYTES])
{
	*buffer = '\0';
	for (const struct kt_table_schema *const *table = kt_tables; *table; table++)
		snprintf(buffer + strlen(buffer), KT_TABLE_NAMES_BYTES - strlen(buffer), "%s%s",
			 *buffer ? ", " : "", (*table)->name);
	return buffer;
}

/* NULL if there is no thread, or memory runs out. */
static struct kt_rows_thread *state_of(struct kt_rows *rows, const struct kt_thread *thread,
				       int cpu)
{
	if (!thread)
		return NULL;
	if (!thread->task.tid)
		return cpu == KT_NO_CPU ? NULL : &rows->idle[cpu];
	return kt_per_thread(rows->threads, rows->machine, thread);
}

static void take_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct kt_rows *rows = container_of(sink, struct kt_rows, sink);
	uint64_t start = span->start, end = span->end;
	struct kt_rows_thread *state;

	kt_export_heed_cancel(rows->export, rows->machine);
	rows->cause = KT_CAUSE_UNKNOWN;
	if (rows->waits)
		kt_waits_span(rows->waits, span);
	if (!kt_selects(rows->export->selection, span->thread) ||
	    !kt_export_clip(rows->export, &start, &end))
		return;
	state = state_of(rows, span->thread, span->cpu);
	if (state) {
		state->thread = span->thread;
		state->is_listed = true;
		if (rows->wants_calls)
			kt_nest_span(&rows->nester, &state->nesting, span);
	}
	if (rows->wants_spans)
		kt_rows_span(rows, span, start, end);
}

static void take_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct kt_rows *rows = container_of(sink, struct kt_rows, sink);
	const struct kt_selection *selection = rows->export->selection;
	struct kt_rows_thread *state;
	bool is_in_time;

	if (rows->waits)
		kt_waits_event(rows->waits, event, thread);
	if (rows->intervals)
		kt_intervals_event(rows->intervals, event, thread);
	if (!kt_selects(selection, thread))
		return;
	state = state_of(rows, thread, event->cpu);
	is_in_time = kt_selects_time(selection, event->time);
	if (state) {
		state->thread = thread;
		state->is_listed |= is_in_time;
		if (rows->wants_calls)
			kt_nest_event(&rows->nester, &state->nesting, event, thread);
	}
	if (!is_in_time)
		return;
	if (rows->wants_events)
		kt_rows_event(rows, event, thread);
	if (rows->wants_marks && event->type == KT_MARK)
		kt_rows_mark(rows, event, thread);
}

static bool prepare(struct kt_rows *rows)
{
	struct kt_trace *trace = rows->export->trace;
	bool has_intervals = kt_rows_want(rows, &kt_intervals_table);

	rows->wants_spans = kt_rows_want(rows, &kt_spans_table);
	rows->wants_calls = kt_rows_want(rows, &kt_calls_table);
	rows->wants_waits = kt_rows_want(rows, &kt_waits_table);
	rows->wants_events = kt_rows_want(rows, &kt_events_table);
	rows->wants_marks = kt_rows_want(rows, &kt_marks_table);
	rows->wait_sink.no_holders = !rows->wants_waits;
	if (rows->wants_spans || rows->wants_waits) {
		rows->waits = kt_waits_new(trace, &rows->wait_sink);
		if (!rows->waits)
			return false;
	}
	if (has_intervals) {
		rows->intervals = kt_intervals_new(trace, &rows->interval_sink);
		if (!rows->intervals)
			return false;
	}
	if (has_intervals || kt_rows_want(rows, &kt_gpu_calls_table) ||
	    kt_rows_want(rows, &kt_gpu_runs_table) || kt_rows_want(rows, &kt_collectives_table) ||
	    kt_rows_want(rows, &kt_notes_table)) {
		rows->gpu = kt_gpu_new(trace);
		if (!rows->gpu)
			return false;
	}
	rows->idle = calloc(rows->machine->cpu_count + 1, sizeof(*rows->idle));
	return rows->idle;
}

static bool play(struct kt_rows *rows)
{
	bool ok = !kt_trace_play(rows->export->trace, &rows->sink);

	for (size_t i = 0; i < rows->threads.room; i++)
		kt_nest_finish(&rows->nester, &rows->threads.items[i].nesting);
	for (uint32_t i = 0; i < rows->machine->cpu_count; i++)
		kt_nest_finish(&rows->nester, &rows->idle[i].nesting);
	if (!ok)
		return false;
	if (rows->intervals)
		kt_intervals_finish(rows->intervals);
	if (rows->gpu && !kt_rows_play_gpu(rows))
		return false;
	for (size_t i = 0; i < rows->threads.room; i++)
		if (rows->threads.items[i].is_listed && kt_rows_want(rows, &kt_threads_table))
			put_thread(rows, rows->threads.items[i].thread);
	if (kt_rows_want(rows, &kt_trace_table))
		put_trace(rows);
	if (kt_rows_want(rows, &kt_notes_table))
		put_notes(rows);
	if (rows->nester.out_of_memory || rows->machine->out_of_memory)
		return kt_export_out_of_memory(rows->export);
	return true;
}

bool kt_tables_play(const struct kt_export *export, struct kt_row_sink *sink)
{
	struct kt_rows rows = {
		.export = export,
		.out = sink,
		.machine = kt_trace_machine(export->trace),
		.begin_ns = kt_trace_info(export->survey)->begin_ns,
		.sink = { .span = take_span, .event = take_event },
		.wait_sink = { .wait = kt_rows_wait },
		.interval_sink = { kt_rows_interval },
		.nester = { .export = export, .leave = kt_rows_call },
	};
	bool ok = prepare(&rows) ? play(&rows) : kt_export_out_of_memory(export);

	kt_gpu_free(rows.gpu);
	kt_intervals_free(rows.intervals);
	kt_waits_free(rows.waits);
	free(rows.threads.items);
	free(rows.idle);
	return ok;
}
