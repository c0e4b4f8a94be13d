/* SPDX-License-Identifier: BSD-3-Clause */
/* What a thread's time went to. */
#ifndef KT_MODEL_CAUSE_H
#define KT_MODEL_CAUSE_H

#include "format/event.h"

/* Linux's numbers. */
enum kt_softirq {
	KT_SOFTIRQ_NET_TX = 2,
	KT_SOFTIRQ_NET_RX,
	KT_SOFTIRQ_BLOCK,
	KT_SOFTIRQ_RCU = 9,
};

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

/* What the time on a CPU goes to while this is the innermost frame. */
static inline enum kt_cause kt_cause_of_frame(enum kt_kind kind, uint32_t id)
{
	switch (kind) {
	case KT_TRAP:
		return id == KT_TRAP_NMI ? KT_CAUSE_INTERRUPT : KT_CAUSE_FAULT;
	case KT_IRQ:
	case KT_HANDLER:
	case KT_SOFTIRQ:
		return KT_CAUSE_INTERRUPT;
	case KT_SWAPIN:
		return KT_CAUSE_SWAP;
	case KT_RECLAIM:
		return KT_CAUSE_RECLAIM;
	case KT_COMPACTION:
		return KT_CAUSE_COMPACTION;
	case KT_UNKNOWN:
		return KT_CAUSE_UNKNOWN;
	default:
		return KT_CAUSE_RUNNING;
	}
}

#endif
