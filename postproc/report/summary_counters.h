/* SPDX-License-Identifier: BSD-3-Clause */
/* The hardware counters of one CPU or thread, added up over the spans that have them. */
#ifndef KT_REPORT_SUMMARY_COUNTERS_H
#define KT_REPORT_SUMMARY_COUNTERS_H

#include <stdio.h>

#include "format/machine.h"

/* Ready for use when zeroed. */
struct kt_counter_totals {
	struct kt_counts counts;
	uint64_t ipc_ns; /* the time for which cycles and instructions are known */
	uint64_t misses_ns;
};

/* @span has a gain. */
void kt_counters_add(struct kt_counter_totals *totals, const struct kt_span *span);

/* A member of an object that has others before it. */
void kt_counters_put_json(const struct kt_counter_totals *totals, bool ratio_only, FILE *out);

/* The rest of a table's heading, and of a row whose CPU or thread ran for @whole_ns. */
void kt_counters_put_heading(FILE *out);
void kt_counters_put_cells(const struct kt_counter_totals *totals, uint64_t whole_ns,
			   bool ratio_only, FILE *out);

#endif
