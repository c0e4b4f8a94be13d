/* SPDX-License-Identifier: BSD-3-Clause */
/* The sink that turns spans into rows, and passes events on to all else that the page has. */
#ifndef KT_HTML_TIMELINE_H
#define KT_HTML_TIMELINE_H

#include "postproc/html/cpu_tracks.h"
#include "postproc/html/findings.h"
#include "postproc/html/points.h"
#include "postproc/html/work_tracks.h"
#include "postproc/stacks/stacks.h"

struct kt_row {
	struct kt_pyramid pyramid;
	uint64_t busy_ns;
	uint64_t top_tile; /* set by kt_timeline_finish() */
};

/* What kt_thread.data points to, once the thread has been seen. */
struct kt_thread_row {
	struct kt_row row;
	struct kt_item run; /* not yet in the row; there is none while run_shares is empty */
	struct kt_shares run_shares;
	struct kt_point wakeup;
	bool woken; /* at @wakeup, and has not run since */
	bool entered_call; /* since the last gap; a call open across one has no known argument */
};

/* Neighbouring parts of a wait that have one cause. They may differ in who held the CPU. */
struct kt_joined_wait {
	struct kt_wait longest;
	uint64_t start;
	bool open;
	bool several_holders;
};

/* Its times count from the start of the window. */
struct kt_timeline {
	struct kt_sink sink;
	struct kt_wait_sink wait_sink;
	struct kt_interval_sink interval_sink;
	struct kt_trace *trace;
	struct kt_machine *machine;
	struct kt_waits *waits;
	struct kt_intervals *intervals;
	struct kt_stacks *stacks;
	uint64_t begin_ns;

	struct kt_pyramid_output output;
	struct kt_row *cpus;
	struct kt_joined_wait wait;
	struct kt_cpu_tracks *cpu_tracks;
	struct kt_work_tracks *work_tracks;
	struct kt_points marks;
	struct kt_points wakeups;
	struct kt_points samples;
	struct kt_stalls stalls;
	struct kt_findings findings;
	uint64_t spans;

	const struct kt_trigger *trigger; /* or NULL */
	struct kt_thread *trigger_thread; /* set by kt_timeline_finish(); may be NULL */
	int trigger_cpu; /* where its thread ran nearest to its end, or KT_NO_CPU */
	int64_t trigger_cpu_apart_ns;
};

/* Tiles go to @tile_sink as they fill. Returns NULL if memory runs out. */
struct kt_timeline *kt_timeline_new(struct kt_trace *trace, struct kt_tile_sink *tile_sink);
void kt_timeline_free(struct kt_timeline *timeline);

/* Writes the unfinished tiles. False, having said why, if $TMPDIR failed. */
bool kt_timeline_finish(struct kt_timeline *timeline);

#endif
