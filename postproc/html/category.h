/* SPDX-License-Identifier: BSD-3-Clause */
/* The kinds of time that the timeline tells apart by colour. */
#ifndef KT_HTML_CATEGORY_H
#define KT_HTML_CATEGORY_H

#include "format/event.h"
#include "format/gpu.h"

/* The page stacks them in this order. */
enum kt_category {
	KT_CATEGORY_USER,
	KT_CATEGORY_CALL,
	KT_CATEGORY_IOCTL,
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

	/* On streams. The first five are in the order of enum kt_gpu_kind. */
	KT_CATEGORY_GPU_KERNEL,
	KT_CATEGORY_GRAPH,
	KT_CATEGORY_COPY,
	KT_CATEGORY_MEMSET,
	KT_CATEGORY_HOST_FUNCTION,
	KT_CATEGORY_ESTIMATED,
	KT_CATEGORY_GROUP,
	KT_CATEGORY_NO_END,

	/* CUDA calls. */
	KT_CATEGORY_LAUNCH,
	KT_CATEGORY_SYNC,
	KT_CATEGORY_MEMORY,
	KT_CATEGORY_OTHER_CALL,
	KT_CATEGORY_FAILED_CALL,

	KT_CATEGORY_STREAM_IDLE,
	KT_CATEGORY_BLANK,
	KT_CATEGORIES,
};

_Static_assert(KT_CATEGORIES < 32, "the page keeps a mask of them in a signed word");

static inline bool kt_category_is_gpu(enum kt_category category)
{
	return category >= KT_CATEGORY_GPU_KERNEL;
}

static inline bool kt_category_is_busy(enum kt_category category)
{
	return category < KT_CATEGORY_RUNNABLE ||
	       (kt_category_is_gpu(category) && category < KT_CATEGORY_STREAM_IDLE);
}

/* For a kind below KT_GPU_WORK_KINDS. */
static inline enum kt_category kt_category_of_work(enum kt_gpu_kind kind)
{
	return KT_CATEGORY_GPU_KERNEL + kind;
}

enum kt_category kt_category_of(enum kt_kind kind, uint32_t id);

/* The key of its look in viewer/palette.ts. */
const char *kt_category_name(enum kt_category category);

#endif
