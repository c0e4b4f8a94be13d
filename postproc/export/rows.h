/* SPDX-License-Identifier: BSD-3-Clause */
/* What the files that fill the tables share. Each has a table's columns beside its rows. */
#ifndef KT_EXPORT_ROWS_H
#define KT_EXPORT_ROWS_H

#include "postproc/export/nesting.h"
#include "postproc/export/tables.h"
#include "postproc/model/intervals.h"
#include "postproc/model/per_thread.h"
#include "postproc/model/waits.h"

struct kt_rows_thread {
	struct kt_nesting nesting;
	const struct kt_thread *thread;
	bool is_listed; /* something of it is in the export */
};

struct kt_rows {
	const struct kt_export *export;
	struct kt_row_sink *out;
	struct kt_machine *machine;
	uint64_t begin_ns;

	struct kt_sink sink;
	struct kt_wait_sink wait_sink;
	struct kt_interval_sink interval_sink;
	struct kt_nester nester;
	struct kt_gpu_sink gpu_sink;

	/* Each is NULL unless a table needs it. */
	struct kt_waits *waits;
	struct kt_intervals *intervals;
	struct kt_gpu *gpu;

	KT_PER_THREAD(struct kt_rows_thread) threads;
	struct kt_rows_thread *idle; /* by CPU */
	enum kt_cause cause; /* of the latest wait */
	bool wants_spans, wants_calls, wants_waits, wants_events, wants_marks;
};

extern const struct kt_table_schema kt_calls_table, kt_waits_table, kt_intervals_table,
	kt_events_table, kt_marks_table, kt_gpu_calls_table, kt_gpu_runs_table,
	kt_collectives_table;

static inline bool kt_rows_want(const struct kt_rows *rows, const struct kt_table_schema *table)
{
	return rows->export->tables & kt_table_bit(table);
}

/* clang-format off */
#define KT_INTEGER_COLUMN(name) { name, false }
#define KT_TEXT_COLUMN(name) { name, true }
/* clang-format on */

/* Defines kt_NAME_table. */
#define KT_TABLE(name, summary, ...)                                                       \
	static const struct kt_table_column name##_columns[] = { __VA_ARGS__ };            \
	const struct kt_table_schema kt_##name##_table = { #name, summary, name##_columns, \
							   ARRAY_SIZE(name##_columns) }

#define KT_PUT_ROW(rows, name, ...)                                                     \
	do {                                                                            \
		const struct kt_cell cells[] = { __VA_ARGS__ };                         \
		_Static_assert(ARRAY_SIZE(cells) == ARRAY_SIZE(name##_columns), #name); \
		(rows)->out->row((rows)->out, &kt_##name##_table, cells);               \
	} while (0)

static inline struct kt_cell kt_number_cell(int64_t number)
{
	return (struct kt_cell){ .number = number };
}

static inline struct kt_cell kt_known_cell(int64_t number, bool known)
{
	return kt_number_cell(known ? number : KT_NO_VALUE);
}

static inline struct kt_cell kt_flag_cell(bool is_set)
{
	return kt_number_cell(is_set);
}

static inline struct kt_cell kt_bytes_cell(const char *text, size_t len)
{
	return (struct kt_cell){ len ? (int64_t)len : KT_NO_VALUE, text };
}

/* NULL and the empty text are unknown. */
static inline struct kt_cell kt_text_cell(const char *text)
{
	return kt_bytes_cell(text, text ? strlen(text) : 0);
}

static inline struct kt_cell kt_time_cell(const struct kt_rows *rows, uint64_t time)
{
	return kt_number_cell((int64_t)(time - rows->begin_ns));
}

static inline struct kt_cell kt_cpu_cell(int cpu)
{
	return kt_known_cell(cpu, cpu != KT_NO_CPU);
}

/* @buffer must outlive the cell. */
static inline struct kt_cell kt_label_cell(const struct kt_rows *rows, enum kt_kind kind,
					   uint32_t id, char buffer[KT_LABEL_BYTES])
{
	return kt_text_cell(kt_trace_label(rows->export->survey, kind, id, buffer));
}

#define KT_STRETCH_COLUMNS KT_INTEGER_COLUMN("start_ns"), KT_INTEGER_COLUMN("duration_ns")
#define KT_STRETCH_CELLS(rows, start, end) \
	kt_time_cell(rows, start), kt_number_cell((int64_t)((end) - (start)))

struct kt_who {
	struct kt_cell thread, tid, pid, name;
};

#define KT_WHO_COLUMNS                                                                   \
	KT_INTEGER_COLUMN("thread"), KT_INTEGER_COLUMN("tid"), KT_INTEGER_COLUMN("pid"), \
		KT_TEXT_COLUMN("thread_name")
#define KT_WHO_CELLS(who) (who).thread, (who).tid, (who).pid, (who).name

/* With its last name and ids. @thread may be NULL or idle. */
struct kt_who kt_rows_who(const struct kt_rows *rows, const struct kt_thread *thread);

/* Each takes what has been selected, and is cut to the selected time. */
void kt_rows_span(struct kt_rows *rows, const struct kt_span *span, uint64_t start, uint64_t end);
void kt_rows_event(struct kt_rows *rows, const struct kt_event *event,
		   const struct kt_thread *thread);
void kt_rows_mark(struct kt_rows *rows, const struct kt_event *event,
		  const struct kt_thread *thread);
void kt_rows_gpu_interval(struct kt_rows *rows, const struct kt_who *who, const char *kind,
			  const char *name, uint64_t start, uint64_t end);

/* The models' callbacks. */
void kt_rows_call(struct kt_nester *nester, struct kt_nesting *nesting,
		  const struct kt_open_frame *open, uint64_t end);
void kt_rows_wait(struct kt_wait_sink *sink, const struct kt_wait *wait);
void kt_rows_interval(struct kt_interval_sink *sink, const struct kt_interval *interval);

/* After the play. Returns false having said why. */
bool kt_rows_play_gpu(struct kt_rows *rows);

#endif
