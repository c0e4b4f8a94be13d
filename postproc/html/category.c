// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/category.h"

enum kt_category kt_category_of(enum kt_kind kind, uint32_t id, unsigned int flags)
{
	switch (kind) {
	case KT_CALL:
	case KT_COMPAT_CALL:
		return KT_CATEGORY_CALL;
	case KT_IOCTL:
		return KT_CATEGORY_IOCTL;
	case KT_TRAP:
		if (flags & KT_SPAN_MAJOR)
			return KT_CATEGORY_MEMORY_STALL;
		return id == KT_TRAP_NMI ? KT_CATEGORY_IRQ : KT_CATEGORY_FAULT;
	case KT_SWAPIN:
	case KT_RECLAIM:
	case KT_COMPACTION:
		return KT_CATEGORY_MEMORY_STALL;
	case KT_IRQ:
	case KT_HANDLER:
		return KT_CATEGORY_IRQ;
	case KT_SOFTIRQ:
		return KT_CATEGORY_SOFTIRQ;
	case KT_SCHED:
		return KT_CATEGORY_SCHED;
	case KT_EXIT_WORK:
	case KT_KERNEL:
		return KT_CATEGORY_KERNEL;
	case KT_USER:
		return KT_CATEGORY_USER;
	case KT_IDLE:
		return KT_CATEGORY_IDLE;
	case KT_OFFLINE:
		return KT_CATEGORY_OFFLINE;
	case KT_RUNNABLE:
		return KT_CATEGORY_RUNNABLE;
	case KT_BLOCKED:
		return KT_CATEGORY_BLOCKED;
	case KT_UNKNOWN:
	case KT_KINDS:
		break;
	}
	return KT_CATEGORY_UNKNOWN;
}

enum kt_category kt_category_of_cause(enum kt_cause cause)
{
	static const uint8_t categories[KT_CAUSES] = {
		[KT_CAUSE_RUNNING] = KT_CATEGORY_USER,
		[KT_CAUSE_RUNNABLE] = KT_CATEGORY_RUNNABLE,
		[KT_CAUSE_THROTTLED] = KT_CATEGORY_THROTTLED,
		[KT_CAUSE_INTERRUPT] = KT_CATEGORY_IRQ,
		[KT_CAUSE_FAULT] = KT_CATEGORY_FAULT,
		[KT_CAUSE_SWAP] = KT_CATEGORY_MEMORY_STALL,
		[KT_CAUSE_RECLAIM] = KT_CATEGORY_MEMORY_STALL,
		[KT_CAUSE_COMPACTION] = KT_CATEGORY_MEMORY_STALL,
		[KT_CAUSE_SLEEP] = KT_CATEGORY_SLEEP,
		[KT_CAUSE_FUTEX] = KT_CATEGORY_LOCK_WAIT,
		[KT_CAUSE_LOCK] = KT_CATEGORY_LOCK_WAIT,
		[KT_CAUSE_PIPE] = KT_CATEGORY_PEER_WAIT,
		[KT_CAUSE_DISK] = KT_CATEGORY_DISK_WAIT,
		[KT_CAUSE_NETWORK] = KT_CATEGORY_PEER_WAIT,
		[KT_CAUSE_MEMORY] = KT_CATEGORY_DISK_WAIT,
		[KT_CAUSE_CHILD] = KT_CATEGORY_PEER_WAIT,
		[KT_CAUSE_GPU] = KT_CATEGORY_GPU_WAIT,
		[KT_CAUSE_POLL] = KT_CATEGORY_SLEEP,
		[KT_CAUSE_UNKNOWN] = KT_CATEGORY_UNKNOWN,
	};

	return categories[cause];
}

enum kt_category kt_category_of_wait(const struct kt_wait *wait)
{
	enum kt_category category = kt_category_of_cause(wait->cause);

	if (wait->span->flags & KT_SPAN_INFERRED)
		return KT_CATEGORY_INFERRED;
	if (wait->cause == KT_CAUSE_UNKNOWN)
		return kt_category_of(wait->span->kind, 0, 0);
	/* Those are the causes that a thread can also work on: faults, swap, reclaim, compaction. */
	return kt_category_is_busy(category) ? KT_CATEGORY_DISK_WAIT : category;
}

const char *kt_category_name(enum kt_category category)
{
	static const char *const names[KT_CATEGORIES] = {
		[KT_CATEGORY_USER] = "user",
		[KT_CATEGORY_CALL] = "call",
		[KT_CATEGORY_KERNEL] = "kernel",
		[KT_CATEGORY_FAULT] = "fault",
		[KT_CATEGORY_SCHED] = "sched",
		[KT_CATEGORY_SOFTIRQ] = "softirq",
		[KT_CATEGORY_IRQ] = "irq",
		[KT_CATEGORY_IOCTL] = "ioctl",
		[KT_CATEGORY_MEMORY_STALL] = "memoryStall",
		[KT_CATEGORY_RUNNABLE] = "runnable",
		[KT_CATEGORY_PEER_WAIT] = "peerWait",
		[KT_CATEGORY_SLEEP] = "sleep",
		[KT_CATEGORY_BLOCKED] = "blocked",
		[KT_CATEGORY_IDLE] = "idle",
		[KT_CATEGORY_THROTTLED] = "throttled",
		[KT_CATEGORY_LOCK_WAIT] = "lockWait",
		[KT_CATEGORY_DISK_WAIT] = "diskWait",
		[KT_CATEGORY_GPU_WAIT] = "gpuWait",
		[KT_CATEGORY_INFERRED] = "inferred",
		[KT_CATEGORY_UNKNOWN] = "unknown",
		[KT_CATEGORY_OFFLINE] = "offline",
		[KT_CATEGORY_GPU_KERNEL] = "gpuKernel",
		[KT_CATEGORY_GRAPH] = "graph",
		[KT_CATEGORY_COPY] = "copy",
		[KT_CATEGORY_MEMSET] = "memset",
		[KT_CATEGORY_HOST_FUNCTION] = "hostFunction",
		[KT_CATEGORY_ESTIMATED] = "estimated",
		[KT_CATEGORY_GROUP] = "group",
		[KT_CATEGORY_NO_END] = "noEnd",
		[KT_CATEGORY_LAUNCH] = "launch",
		[KT_CATEGORY_SYNC] = "sync",
		[KT_CATEGORY_COLLECTIVE] = "collective",
		[KT_CATEGORY_MEMORY] = "memory",
		[KT_CATEGORY_OTHER_CALL] = "otherCall",
		[KT_CATEGORY_FAILED_CALL] = "failedCall",
		[KT_CATEGORY_STREAM_IDLE] = "streamIdle",
		[KT_CATEGORY_BLANK] = "blank",
		[KT_CATEGORY_MARKED] = "marked",
		[KT_CATEGORY_REQUEST] = "request",
		[KT_CATEGORY_WORK] = "work",
		[KT_CATEGORY_QUEUED] = "queued",
		[KT_CATEGORY_LOCK_WANTED] = "lockWanted",
		[KT_CATEGORY_LOCK_HELD] = "lockHeld",
		[KT_CATEGORY_DEEP_IDLE] = "deepIdle",
		[KT_CATEGORY_LIGHT_IDLE] = "lightIdle",
		[KT_CATEGORY_STEAL] = "steal",
		[KT_CATEGORY_FREQUENCY] = "frequency",
		[KT_CATEGORY_IPC] = "ipc",
		[KT_CATEGORY_MISSES] = "misses",
		[KT_CATEGORY_DEPTH] = "depth",
	};

	return names[category];
}
