// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/model/cause.h"

const char *kt_cause_name(enum kt_cause cause)
{
	static const char *const names[KT_CAUSES] = {
		[KT_CAUSE_RUNNING] = "running",
		[KT_CAUSE_RUNNABLE] = "runnable",
		[KT_CAUSE_THROTTLED] = "throttled",
		[KT_CAUSE_INTERRUPT] = "interrupt",
		[KT_CAUSE_FAULT] = "fault",
		[KT_CAUSE_SWAP] = "swap",
		[KT_CAUSE_RECLAIM] = "reclaim",
		[KT_CAUSE_COMPACTION] = "compaction",
		[KT_CAUSE_SLEEP] = "sleep",
		[KT_CAUSE_FUTEX] = "futex",
		[KT_CAUSE_LOCK] = "lock",
		[KT_CAUSE_PIPE] = "pipe",
		[KT_CAUSE_DISK] = "disk",
		[KT_CAUSE_NETWORK] = "network",
		[KT_CAUSE_MEMORY] = "memory",
		[KT_CAUSE_CHILD] = "child",
		[KT_CAUSE_GPU] = "gpu",
		[KT_CAUSE_POLL] = "poll",
		[KT_CAUSE_UNKNOWN] = "unknown",
	};

	return names[cause];
}
