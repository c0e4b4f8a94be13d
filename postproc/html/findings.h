/* SPDX-License-Identifier: BSD-3-Clause */
/* The slowest intervals, with what their time went to. */
#ifndef KT_HTML_FINDINGS_H
#define KT_HTML_FINDINGS_H

#include "base/map.h"
#include "postproc/html/tiles.h"
#include "postproc/model/intervals.h"

#define KT_MOST_FINDINGS 30

/* Starts as all zeros. */
struct kt_findings {
	struct kt_interval slowest[KT_MOST_FINDINGS + 1]; /* and a trigger's */
	size_t count;
	struct kt_map tallies; /* by label */
	bool out_of_memory;
};

void kt_findings_consider(struct kt_findings *findings, const struct kt_interval *interval);

/* After the play, adds the trace's trigger, which happened to @thread. */
void kt_findings_add_trigger(struct kt_findings *findings, const struct kt_trace_info *info,
			     struct kt_thread *thread);

/*
 * Plays @trace again if there are any. Writes their paths as tiles, and a JSON array
 * to @out. Returns 0, or -1 having said why not.
 */
int kt_findings_put(FILE *out, struct kt_findings *findings, struct kt_trace *trace,
		    struct kt_tiles *tiles);

void kt_findings_free(struct kt_findings *findings);

#endif
