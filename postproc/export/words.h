/* SPDX-License-Identifier: BSD-3-Clause */
/* The categories that the exports share. */
#ifndef KT_EXPORT_WORDS_H
#define KT_EXPORT_WORDS_H

#include "postproc/model/intervals.h"

static inline const char *kt_frame_category(enum kt_kind kind, uint32_t id)
{
	static const char *const names[KT_KINDS] = {
		[KT_CALL] = "syscall",	    [KT_COMPAT_CALL] = "syscall",
		[KT_IOCTL] = "ioctl",	    [KT_TRAP] = "fault",
		[KT_SWAPIN] = "memory",	    [KT_RECLAIM] = "memory",
		[KT_COMPACTION] = "memory", [KT_IRQ] = "irq",
		[KT_HANDLER] = "irq",	    [KT_SOFTIRQ] = "softirq",
		[KT_SCHED] = "sched",
	};

	if (kind == KT_TRAP && id == KT_TRAP_NMI)
		return names[KT_IRQ];
	return names[kind] ?: "kernel";
}

static inline const char *kt_interval_category(enum kt_interval_kind kind)
{
	static const char *const names[] = {
		[KT_INTERVAL_MARKED] = "interval",     [KT_INTERVAL_REQUEST] = "request",
		[KT_INTERVAL_WORK] = "work",	       [KT_INTERVAL_QUEUED] = "queued",
		[KT_INTERVAL_LOCK_WAIT] = "lock_wait", [KT_INTERVAL_LOCK_HELD] = "lock_held",
	};

	return names[kind];
}

#endif
