/* SPDX-License-Identifier: BSD-3-Clause */
/* Follows the critical path of intervals, and ranks what their time went to. */
#ifndef KT_WHY_WHY_H
#define KT_WHY_WHY_H

#include "postproc/model/cause.h"
#include "postproc/model/intervals.h"

/* Its threads are those of the trace that kt_why() was given. */
struct kt_share {
	const struct kt_thread *thread; /* who spent the time, or NULL if that is unknown */
	const struct kt_thread *by; /* who held its CPU, or NULL */
	enum kt_cause cause;
	uint64_t ns;
	bool own; /* the thread, or its child, was doing the interval's own work */
	bool holds_lock; /* that the path waited for */
	char *sentence; /* "redis (17) waited for a CPU that gzip (20) held"; any bytes */
};

struct kt_step {
	uint64_t start;
	uint64_t end;
	uint32_t share; /* its place in kt_answer.shares */
};

struct kt_answer {
	struct kt_interval interval;
	struct kt_share *shares; /* largest first; they add up to the interval */
	size_t share_count;
	struct kt_step *steps; /* in time order; they tile the interval */
	size_t step_count;
};

/*
 * Explains @count intervals of a replayable trace that has been played, by playing it again.
 * Returns as many answers, or NULL having said why.
 */
struct kt_answer *kt_why(struct kt_trace *trace, const struct kt_interval *intervals, size_t count);
void kt_answers_free(struct kt_answer *answers, size_t count);

#endif
