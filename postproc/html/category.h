/* SPDX-License-Identifier: BSD-3-Clause */
/* The kinds of time that the timeline tells apart by colour. */
#ifndef KT_HTML_CATEGORY_H
#define KT_HTML_CATEGORY_H

#include "format/gpu.h"
#include "postproc/model/intervals.h"
#include "postproc/model/waits.h"

enum kt_category {
	KT_CATEGORY_USER,
	KT_CATEGORY_CALL,
	KT_CATEGORY_KERNEL,
	KT_CATEGORY_FAULT,
	KT_CATEGORY_SCHED,
	KT_CATEGORY_SOFTIRQ,
	KT_CATEGORY_IRQ,
	KT_CATEGORY_IOCTL,
	KT_CATEGORY_MEMORY_STALL,

	/* Not at work. A mix stores a mask, which is shorter if the common ones come first. */
	KT_CATEGORY_RUNNABLE,
	KT_CATEGORY_PEER_WAIT,
	KT_CATEGORY_SLEEP,
	KT_CATEGORY_BLOCKED,
	KT_CATEGORY_IDLE,
	KT_CATEGORY_THROTTLED,
	KT_CATEGORY_LOCK_WAIT,
	KT_CATEGORY_DISK_WAIT,
	KT_CATEGORY_GPU_WAIT,
	KT_CATEGORY_INFERRED,
	KT_CATEGORY_UNKNOWN,
	KT_CATEGORY_OFFLINE,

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
	KT_CATEGORY_COLLECTIVE,

	KT_CATEGORY_STREAM_IDLE,
	KT_CATEGORY_BLANK,

	/* On tracks. The first six are in the order of enum kt_interval_kind. */
	KT_CATEGORY_MARKED,
	KT_CATEGORY_REQUEST,
	KT_CATEGORY_WORK,
	KT_CATEGORY_QUEUED,
	KT_CATEGORY_LOCK_WANTED,
	KT_CATEGORY_LOCK_HELD,
	KT_CATEGORY_DEEP_IDLE,
	KT_CATEGORY_LIGHT_IDLE,
	KT_CATEGORY_STEAL,

	/* Gauges. An item has a value, in place of a thread. */
	KT_CATEGORY_FREQUENCY, /* MHz */
	KT_CATEGORY_IPC, /* thousandths */
	KT_CATEGORY_MISSES, /* of the last-level cache, in a millisecond */
	KT_CATEGORY_DEPTH, /* of a queue; a summary has the most, and of the others the mean */
	KT_CATEGORIES,
};

_Static_assert(KT_CATEGORIES <= 53, "the page keeps a mask of them in a double");

static inline bool kt_category_is_gpu(enum kt_category category)
{
	return category >= KT_CATEGORY_GPU_KERNEL && category <= KT_CATEGORY_BLANK;
}

static inline bool kt_category_is_interval(enum kt_category category)
{
	return category >= KT_CATEGORY_MARKED && category <= KT_CATEGORY_LOCK_HELD;
}

static inline bool kt_category_is_gauge(enum kt_category category)
{
	return category >= KT_CATEGORY_FREQUENCY;
}

static inline bool kt_category_is_busy(enum kt_category category)
{
	return category < KT_CATEGORY_RUNNABLE ||
	       (category >= KT_CATEGORY_GPU_KERNEL && category != KT_CATEGORY_STREAM_IDLE &&
		category != KT_CATEGORY_BLANK);
}

static inline enum kt_category kt_category_of_interval(enum kt_interval_kind kind)
{
	return KT_CATEGORY_MARKED + kind;
}

/* For a kind below KT_GPU_WORK_KINDS. */
static inline enum kt_category kt_category_of_work(enum kt_gpu_kind kind)
{
	return KT_CATEGORY_GPU_KERNEL + kind;
}

/* For a frame, or a span on a CPU with its KT_SPAN_* flags. */
enum kt_category kt_category_of(enum kt_kind kind, uint32_t id, unsigned int flags);
enum kt_category kt_category_of_wait(const struct kt_wait *wait);
enum kt_category kt_category_of_cause(enum kt_cause cause);

/* The key of its look in viewer/palette.ts. */
const char *kt_category_name(enum kt_category category);

#endif
