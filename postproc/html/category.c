// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/category.h"

enum kt_category kt_category_of(enum kt_kind kind, uint32_t id)
{
	switch (kind) {
	case KT_CALL:
	case KT_COMPAT_CALL:
		return KT_CATEGORY_CALL;
	case KT_IOCTL:
		return KT_CATEGORY_IOCTL;
	case KT_TRAP:
		return id == KT_TRAP_NMI ? KT_CATEGORY_IRQ : KT_CATEGORY_FAULT;
	case KT_SWAPIN:
	case KT_RECLAIM:
	case KT_COMPACTION:
		return KT_CATEGORY_FAULT;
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

const char *kt_category_name(enum kt_category category)
{
	static const char *const names[KT_CATEGORIES] = {
		[KT_CATEGORY_USER] = "user",
		[KT_CATEGORY_CALL] = "call",
		[KT_CATEGORY_IOCTL] = "ioctl",
		[KT_CATEGORY_KERNEL] = "kernel",
		[KT_CATEGORY_FAULT] = "fault",
		[KT_CATEGORY_SCHED] = "sched",
		[KT_CATEGORY_SOFTIRQ] = "softirq",
		[KT_CATEGORY_IRQ] = "irq",
		[KT_CATEGORY_RUNNABLE] = "runnable",
		[KT_CATEGORY_UNKNOWN] = "unknown",
		[KT_CATEGORY_OFFLINE] = "offline",
		[KT_CATEGORY_BLOCKED] = "blocked",
		[KT_CATEGORY_IDLE] = "idle",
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
		[KT_CATEGORY_MEMORY] = "memory",
		[KT_CATEGORY_OTHER_CALL] = "otherCall",
		[KT_CATEGORY_FAILED_CALL] = "failedCall",
		[KT_CATEGORY_STREAM_IDLE] = "streamIdle",
		[KT_CATEGORY_BLANK] = "blank",
	};

	return names[category];
}
