/* SPDX-License-Identifier: BSD-3-Clause */
/* What a thread's time went to. */
#ifndef KT_MODEL_CAUSE_H
#define KT_MODEL_CAUSE_H

enum kt_cause {
	KT_CAUSE_RUNNING,
	KT_CAUSE_RUNNABLE,
	KT_CAUSE_THROTTLED,
	KT_CAUSE_INTERRUPT,
	KT_CAUSE_FAULT,
	KT_CAUSE_SWAP,
	KT_CAUSE_RECLAIM,
	KT_CAUSE_COMPACTION,
	KT_CAUSE_SLEEP,
	KT_CAUSE_FUTEX,
	KT_CAUSE_LOCK,
	KT_CAUSE_PIPE,
	KT_CAUSE_DISK,
	KT_CAUSE_NETWORK,
	KT_CAUSE_MEMORY,
	KT_CAUSE_CHILD,
	KT_CAUSE_GPU,
	KT_CAUSE_POLL,
	KT_CAUSE_UNKNOWN,
	KT_CAUSES,
};

/* One word, as JSON has it: "running", "disk". */
const char *kt_cause_name(enum kt_cause cause);

#endif
