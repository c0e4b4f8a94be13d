/* SPDX-License-Identifier: BSD-3-Clause */
/* The kinds of time that the timeline tells apart by colour. */
#ifndef KT_HTML_CATEGORY_H
#define KT_HTML_CATEGORY_H

#include "format/event.h"

/* The page stacks them in this order. In those before KT_CATEGORY_RUNNABLE, a CPU is at work. */
enum kt_category {
	KT_CATEGORY_USER,
	KT_CATEGORY_CALL,
	KT_CATEGORY_KERNEL,
	KT_CATEGORY_FAULT,
	KT_CATEGORY_SCHED,
	KT_CATEGORY_SOFTIRQ,
	KT_CATEGORY_IRQ,
	KT_CATEGORY_RUNNABLE,
	KT_CATEGORY_UNKNOWN,
	KT_CATEGORY_OFFLINE,
	KT_CATEGORY_BLOCKED,
	KT_CATEGORY_IDLE,
	KT_CATEGORIES,
};

static inline bool kt_category_is_busy(enum kt_category category)
{
	return category < KT_CATEGORY_RUNNABLE;
}

enum kt_category kt_category_of(enum kt_kind kind, uint32_t id);

/* The key of its look in viewer/palette.ts. */
const char *kt_category_name(enum kt_category category);

#endif
