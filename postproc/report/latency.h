/* SPDX-License-Identifier: BSD-3-Clause */
/* How long things took, by their names. docs/reports.md defines the figures. */
#ifndef KT_REPORT_LATENCY_H
#define KT_REPORT_LATENCY_H

#include "base/map.h"
#include "postproc/model/intervals.h"
#include "postproc/model/per_thread.h"
#include "postproc/report/distribution.h"
#include "postproc/report/scope.h"

#define KT_WORST 5
#define KT_MAX_LATENCY_ROWS 1024 /* in a group; later names share one */
#define KT_MAX_LATENCY_NAMES 64

enum kt_latency_kind {
	KT_OF_MARKS,
	KT_OF_PERIODS,
	KT_OF_REQUESTS,
	KT_OF_QUEUES,
	KT_OF_LOCKS,
	KT_OF_HOLDS,
	KT_OF_CALLS,
	KT_OF_IOCTLS,
	KT_OF_FAULTS,
	KT_OF_INTERRUPTS,
	KT_OF_RUNQUEUE,
	KT_OF_GPU_CALLS,
	KT_OF_GPU_WORK,
	KT_LATENCY_KINDS,
};

extern const struct kt_latency_words {
	const char *key; /* for --of and JSON */
	const char *title;
	const char *one; /* "call" */
	uint32_t classes; /* that it needs */
	bool needs_kernel;
} kt_latency_words[KT_LATENCY_KINDS];

/* One thing that took time. */
struct kt_case {
	int64_t start;
	uint64_t ns;
	const struct kt_thread *thread; /* these two may be NULL */
	const struct kt_gpu_process *process;
	uint64_t request; /* its id, or 0 */
};

struct kt_latency_row {
	const char *name; /* any bytes */
	struct kt_distribution times;
	struct kt_case worst[KT_WORST]; /* longest first */
	uint64_t partial; /* cases cut by an end of the trace, which are in no other figure */
	struct kt_case longest_partial;
	bool named; /* by --of */
};

struct kt_latency_group {
	struct kt_map by_name;
	struct kt_latency_row **rows; /* after the play, most time first */
	size_t count;
	size_t room;
	size_t named_count;
	bool overflowed;
};

/* What --of asks for; all of it if this is zeroed. */
struct kt_latency_filter {
	uint32_t kinds; /* a bit for each */
	const char *names[KT_MAX_LATENCY_NAMES]; /* patterns */
	size_t name_count;
};

/* When each of a thread's frames was entered. */
struct kt_entries {
	uint64_t times[KT_MAX_FRAMES]; /* 1 + the time, or 0 if it was not seen */
};

struct kt_latencies {
	struct kt_scope *scope;
	const struct kt_latency_filter *filter;
	struct kt_latency_group groups[KT_LATENCY_KINDS];

	struct kt_map by_frame;
	struct kt_latency_row *calls[KT_CALL_NUMBERS];
	struct kt_latency_row *all_runnable;
	KT_PER_THREAD(struct kt_entries) entries;
	struct kt_cpu_entries *cpus;
	uint64_t calls_dropped_at; /* the last time that their class was turned off */
	struct kt_intervals *intervals;
	struct kt_interval_sink interval_sink;
	struct kt_gpu *gpu;
	struct kt_gpu_sink gpu_sink;
};

void kt_latencies_init(struct kt_latencies *latency, struct kt_scope *scope,
		       const struct kt_latency_filter *filter);
void kt_latencies_free(struct kt_latencies *latency);

void kt_latencies_event(struct kt_latencies *latency, const struct kt_event *event,
			struct kt_thread *thread);
void kt_latencies_runnable(struct kt_latencies *latency, const struct kt_span *span);

/* Returns false having said why. */
bool kt_latencies_finish(struct kt_latencies *latency);

/* These three are the table's side, in latency_rows.c. A row is NULL if memory runs out. */
struct kt_latency_row *kt_latency_row(struct kt_latencies *latency, enum kt_latency_kind kind,
				      const char *name);
void kt_latencies_count(struct kt_latencies *latency, struct kt_latency_row *row,
			const struct kt_case *one, bool partial);
void kt_latencies_sort(struct kt_latencies *latency);

/* If not, a group with no rows is unknown, and not empty. */
bool kt_latency_was_recorded(const struct kt_latencies *latency, enum kt_latency_kind kind);

/* Whether the trace has all that the filter names. If not, this says what it has. */
bool kt_latencies_have_all_asked(const struct kt_latencies *latency);

bool kt_latency_is_asked(const struct kt_latencies *latency, enum kt_latency_kind kind,
			 const struct kt_latency_row *row);

/* The name of a row, for a terminal. Only that of GPU work is shortened, unless @whole. */
void kt_put_latency_name(enum kt_latency_kind kind, const char *name, bool whole, FILE *out);

void kt_latencies_print_text(const struct kt_latencies *latency, bool all, FILE *out);
void kt_latencies_print_json(const struct kt_latencies *latency, FILE *out);

#endif
