/* SPDX-License-Identifier: BSD-3-Clause */
/* The rows of a profile, each with the time of its spans summed by name. */
#ifndef KT_SPANS_SUMS_H
#define KT_SPANS_SUMS_H

#include "base/map.h"
#include "postproc/spans/filter.h"

#define KT_IPC_CODES 16

enum kt_row_kind {
	KT_CPU_ROW,
	KT_PID_ROW,
	KT_RPC_ROW,
	KT_ROW_KINDS
};

/* A row shows these in order. The first three share its time, and each other is drawn over them. */
enum kt_sum_class {
	KT_SUM_EXECUTION,
	KT_SUM_WAIT,
	KT_SUM_IDLE,
	KT_SUM_SAMPLE,
	KT_SUM_FREQUENCY,
	KT_SUM_LOCK,
	KT_SUM_NONE
};

struct kt_sum {
	enum kt_sum_class class;
	int32_t event; /* this and the argument are the first span's */
	int64_t arg;
	const char *name;
	size_t name_bytes;
	int64_t ns;
	double arg_times_ns; /* for the mean frequency */
	double ns_by_ipc[KT_IPC_CODES];
};

struct kt_sum_row {
	enum kt_row_kind kind;
	int32_t id;
	char *label; /* NULL until a span gives one */
	bool label_is_given; /* by a row label, which no other name replaces */
	int64_t elapsed_ns;
	uint32_t members; /* for an average, the rows in it */
	struct kt_sum **sums;
	size_t count;
	size_t room;
};

/* It is ready for use when zeroed, but for @filter, which is told of failures. */
struct kt_sums {
	struct kt_span_filter *filter;
	struct kt_sum_row **rows;
	size_t count;
	size_t room;
	struct kt_map rows_by_id;
	struct kt_map sums_by_name;
};

/* Makes the row if it is not there. NULL if the filter has failed. */
struct kt_sum_row *kt_sums_row(struct kt_sums *sums, enum kt_row_kind kind, int32_t id);

/* Adds the time of @more to its like in @row. */
void kt_sums_add(struct kt_sums *sums, struct kt_sum_row *row, const struct kt_sum *more);

void kt_sums_label(struct kt_sums *sums, struct kt_sum_row *row, const char *format, ...)
	__attribute__((format(printf, 3, 4)));

/* How much of a row's label it shares with its likes: "worker" of "worker.17". */
int kt_row_stem_bytes(const struct kt_sum_row *row);

/* Fills @groups with averages of the like-named among @rows, which are sorted by that name. */
void kt_sums_group(const struct kt_sums *rows, bool keep_single, struct kt_sums *groups);

void kt_sums_free(struct kt_sums *sums);

#endif
