/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What programs say of their own work: marked intervals, requests, queues and locks.
 * A sink passes on every event that it gets, and is called back for each interval that ends, in any order.
 */
#ifndef KT_MODEL_INTERVALS_H
#define KT_MODEL_INTERVALS_H

#include "postproc/read/trace.h"

enum kt_interval_kind {
	KT_INTERVAL_MARKED, /* from a mark to the same with a slash before it */
	KT_INTERVAL_REQUEST, /* from its beginning to its end, on whatever threads */
	KT_INTERVAL_WORK, /* one thread works on a request */
	KT_INTERVAL_QUEUED, /* a request lies in a queue; the label is the queue's */
	KT_INTERVAL_LOCK_WAIT,
	KT_INTERVAL_LOCK_HELD,
};

#define KT_INTERVAL_UNFINISHED 1U /* cut off by the end of the window */
#define KT_INTERVAL_UNBEGUN 2U /* its beginning was not recorded, and may be before @start */
#define KT_INTERVAL_STUCK 4U /* whoever woke its thread after @end is no cause of it */

struct kt_interval {
	uint64_t start;
	uint64_t end;
	uint64_t id; /* the request's, or the lock's address */
	const char
		*label; /* any bytes; one pointer for each text, valid until kt_intervals_free() */
	struct kt_thread *opener; /* these three may be NULL */
	struct kt_thread *thread; /* the one that ended it, or else the opener */
	struct kt_thread *holder; /* of a lock that was waited for */
	enum kt_interval_kind kind;
	unsigned int flags;
};

struct kt_interval_sink {
	void (*interval)(struct kt_interval_sink *sink, const struct kt_interval *interval);
	/* May be NULL. Gets the time from one mark to the next like it, if no slash came between. */
	void (*repeat)(struct kt_interval_sink *sink, const struct kt_interval *interval);
	/* May be NULL. Gets what would be an interval if its label had both a beginning and an end. */
	void (*lone)(struct kt_interval_sink *sink, const struct kt_interval *interval);
};

struct kt_intervals;

/* Returns NULL if memory runs out. If it does so later, the play fails. */
struct kt_intervals *kt_intervals_new(struct kt_trace *trace, struct kt_interval_sink *sink);
void kt_intervals_free(struct kt_intervals *intervals);

void kt_intervals_event(struct kt_intervals *intervals, const struct kt_event *event,
			struct kt_thread *thread);

/*
 * After the play, hands over those that are still open. A mark counts as open only if some
 * interval with its label has ended, since most marks are mere points.
 */
void kt_intervals_finish(struct kt_intervals *intervals);

#endif
