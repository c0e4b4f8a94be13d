/* SPDX-License-Identifier: BSD-3-Clause */
/* Weighs what is known of a blocked thread: its frames, its switch, its call and its waker. */
#ifndef KT_MODEL_EVIDENCE_H
#define KT_MODEL_EVIDENCE_H

#include "postproc/model/waits.h"

/* What a thread did just before it blocked, which its frames no longer show. */
#define KT_CLUE_SWAPPED 1U /* its page fault began a swap-in */
#define KT_CLUE_OVER_LIMIT 2U /* its work before a return to user mode reclaimed for its cgroup */
#define KT_CLUE_LOCKING 4U /* it said that it waits for a lock */

/* Starts as all zeros, but for @trace. */
struct kt_judge {
	const struct kt_trace *trace;
	uint8_t of_calls[2]
			[KT_CALL_NUMBERS]; /* 1 + the cause that each call tells of, once known */
};

enum kt_cause kt_judge_blocked(struct kt_judge *judge, const struct kt_wait *wait,
			       unsigned int clues);

#endif
