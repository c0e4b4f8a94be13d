/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A collective is stuck if some wait in it for good, and another is absent, or has only queued it
 * behind one that is stuck.
 */
#ifndef KT_JOB_STALLS_H
#define KT_JOB_STALLS_H

#include "base/map.h"
#include "postproc/job/inquiry.h"

struct kt_suspect {
	const struct kt_part *stuck_in; /* the first such, or NULL */
	KT_JOB_LIST(uint32_t) blocks; /* meetings that it is absent from */
	uint32_t seen; /* 1 + the last meeting or hang that has visited it */
	uint32_t counted;
	const struct kt_part *waits_in; /* its last unfinished collective, however brief; or NULL */
	bool is_explained;
};

struct kt_stall {
	bool is_stuck;
	uint32_t absent;
	uint32_t blocker; /* the first of those */
	uint32_t counted;
	int64_t since_ns; /* when the last of its waiters came */
	int64_t until_ns;
};

struct kt_hang_search {
	struct kt_inquiry *inquiry;
	struct kt_map communicators;
	struct kt_suspect *suspects; /* by rank */
	struct kt_stall *stalls; /* by meeting */
	uint32_t *queue; /* of ranks */
	int64_t patience_ns;
	int64_t steps_ns;
};

/* Fills a @search that has only its inquiry. False if nobody waits, or memory runs out. */
bool kt_find_stalls(struct kt_hang_search *search);
void kt_hang_search_clear(struct kt_hang_search *search);

bool kt_is_waiter(const struct kt_hang_search *search, const struct kt_part *part);
bool kt_has_left(const struct kt_hang_search *search, uint32_t rank, const struct kt_stall *stall);

#endif
