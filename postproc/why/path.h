/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Walks back from the end of an interval. While a thread is blocked, the time belongs to the
 * thread that woke it, and so on down, each only for as long as the one above it waited.
 */
#ifndef KT_WHY_PATH_H
#define KT_WHY_PATH_H

#include "postproc/why/history.h"

/* A stretch of the path. Its threads are the history's. */
struct kt_stride {
	const struct kt_thread *thread; /* or NULL */
	const struct kt_thread *by;
	struct kt_deed deed;
	const struct kt_thread *waiter; /* who waited for @thread, or NULL */
	struct kt_deed wait; /* that waiter's */
	const char *queue; /* where the request lay meanwhile, or NULL */
};

struct kt_path_sink {
	/* Strides come last first, and tile the interval. Returns false if memory runs out. */
	bool (*stride)(struct kt_path_sink *sink, uint64_t start, uint64_t end,
		       const struct kt_stride *stride);
};

/* @thread is the one that ended @interval, or NULL. Returns false if memory runs out. */
bool kt_path_walk(const struct kt_history *history, const struct kt_interval *interval,
		  const struct kt_thread *thread, struct kt_path_sink *sink);

#endif
