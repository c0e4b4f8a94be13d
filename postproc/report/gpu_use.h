/* SPDX-License-Identifier: BSD-3-Clause */
/* How a device or a stream spent the window: the union of its runs, and the gaps in that. */
#ifndef KT_REPORT_GPU_USE_H
#define KT_REPORT_GPU_USE_H

#include "postproc/gpu/gpu.h"

/* Where runs overlap, the time goes to the first of these that applies. */
enum kt_use_level {
	KT_USE_MEASURED,
	KT_USE_ESTIMATED, /* in a run whose start or end is an estimate */
	KT_USE_GROUPED,
	KT_USE_UNKNOWN,
	KT_USE_IDLE,
	KT_USE_LEVELS,
};

struct kt_gpu_stretch {
	int64_t start;
	int64_t end;
};

/* Ready for use when zeroed. */
struct kt_use {
	uint64_t ns[KT_USE_LEVELS];
	uint64_t runs; /* a group counts as its launches */
	uint64_t unseen_ns; /* at the window's start, which work from before the trace may fill */
	int64_t first_ns; /* start of the first run */
	int64_t counted_ns; /* @ns covers the window up to here */
	int64_t until_ns[KT_USE_IDLE]; /* the latest end so far, at each level */
	int64_t last_ns; /* the latest of those */
	bool last_estimated;
};

/* The part of @a that lies in @b. If there is none, it does not end after it starts. */
static inline struct kt_gpu_stretch kt_overlap(struct kt_gpu_stretch a, struct kt_gpu_stretch b)
{
	return (struct kt_gpu_stretch){ kt_max_ns(a.start, b.start), kt_min_ns(a.end, b.end) };
}

static inline uint64_t kt_length_ns(struct kt_gpu_stretch interval)
{
	return interval.end > interval.start ? (uint64_t)interval.end - interval.start : 0;
}

static inline uint64_t kt_busy_ns(const struct kt_use *use)
{
	return use->ns[KT_USE_MEASURED] + use->ns[KT_USE_ESTIMATED];
}

/* Runs come in order of start. Returns the gap, mostly empty, between earlier runs and @run. */
struct kt_gpu_stretch kt_use_add(struct kt_use *use, const struct kt_gpu_run *run,
				 struct kt_gpu_stretch window);

/* Counts the rest of the window. Set @use->unseen_ns first: that time had no run, and is unknown. */
void kt_use_finish(struct kt_use *use, struct kt_gpu_stretch window);

#endif
