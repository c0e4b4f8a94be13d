/* SPDX-License-Identifier: BSD-3-Clause */
/* Where threads waited, and for what. docs/reports.md defines the figures. */
#ifndef KT_REPORT_OFFCPU_H
#define KT_REPORT_OFFCPU_H

#include "postproc/model/per_thread.h"
#include "postproc/model/waits.h"
#include "postproc/report/stack_view.h"

/* An absence lasts from when a thread leaves a CPU until it is on one again. */
struct kt_offcpu_filter {
	uint64_t least_ns; /* of an absence */
	uint64_t most_ns;
	bool hide_user; /* threads */
	bool hide_kernel;
};

/* It has no padding, so that equal keys are equal bytes. */
struct kt_offcpu_key {
	const struct kt_thread *thread;
	const struct kt_thread *by; /* who woke it or held its CPU, or NULL */
	struct kt_frame place;
	struct kt_frame waker_place;
	uint32_t stack;
	uint8_t state; /* KT_BLOCKED or KT_RUNNABLE */
	uint8_t cause; /* enum kt_cause */
	uint8_t waker; /* enum kt_waker_kind */
	uint8_t unfinished;
};

struct kt_offcpu_row {
	struct kt_offcpu_key key;
	uint64_t ns;
	uint64_t count; /* of absences with some of this time */
	uint64_t longest_ns;
	struct kt_offcpu_row *sibling; /* of the same thread */

	uint64_t pending_ns; /* in the present absence, which the filter may yet refuse */
	struct kt_offcpu_row *next_pending;
};

struct kt_offcpu_thread {
	const struct kt_thread *thread;
	struct kt_offcpu_row *rows;
	uint64_t blocked_ns;
	uint64_t runnable_ns;
	uint64_t unknown_ns; /* on a CPU or off, so it is in no row */
	uint64_t absences;
	bool ran; /* in the selected time */

	uint64_t absent_from;
	uint64_t absent_until;
	struct kt_offcpu_row *pending;
};

struct kt_offcpu {
	struct kt_scope *scope;
	struct kt_offcpu_filter filter;
	struct kt_waits *waits;
	struct kt_wait_sink sink;
	struct kt_map rows;
	KT_PER_THREAD(struct kt_offcpu_thread) threads; /* those with no .thread are not selected */

	/* Absences that the filter refused. */
	uint64_t refused;
	uint64_t shortest_refused_ns;
	uint64_t longest_refused_ns;
};

void kt_offcpu_init(struct kt_offcpu *offcpu, struct kt_scope *scope,
		    const struct kt_offcpu_filter *filter);
void kt_offcpu_free(struct kt_offcpu *offcpu);

void kt_offcpu_finish(struct kt_offcpu *offcpu);

/* Returns the exit status. */
int kt_offcpu_write(const struct kt_offcpu *offcpu, const struct kt_stack_view *view);

#endif
