/* SPDX-License-Identifier: BSD-3-Clause */
/* A stretch in which a device had no work, and what its next launcher was doing meanwhile. */
#ifndef KT_REPORT_GPU_GAP_H
#define KT_REPORT_GPU_GAP_H

#include "postproc/report/gpu_use.h"

enum kt_gpu_cause_kind {
	KT_GPU_CAUSE_COMPUTING,
	KT_GPU_CAUSE_RUNNABLE,
	KT_GPU_CAUSE_THROTTLED,
	KT_GPU_CAUSE_FAULT,
	KT_GPU_CAUSE_RECLAIM,
	KT_GPU_CAUSE_COMPACTION,
	KT_GPU_CAUSE_IOCTL,
	KT_GPU_CAUSE_SYSCALL,
	KT_GPU_CAUSE_INTERRUPT,
	KT_GPU_CAUSE_BLOCKED,
	KT_GPU_CAUSE_CUDA_CALL,
	KT_GPU_CAUSE_QUEUED,
	KT_GPU_CAUSE_UNKNOWN,
	KT_GPU_CAUSE_KINDS,
};

#define KT_NO_HOLDER UINT32_MAX
#define KT_MANY_HOLDERS (UINT32_MAX - 1)

struct kt_gpu_cause {
	enum kt_gpu_cause_kind kind;
	char by[KT_LABEL_BYTES]; /* any bytes; may be empty */
	const char *api; /* the CUDA call that it happened in, or NULL */
	const char *reason; /* if blocked: kt_cause_name(), or NULL */
	uint32_t holder; /* who had the CPU, if runnable: a tid, 0 for idle, or one of the above */
	uint64_t ns;
};

struct kt_gap {
	struct kt_gpu_stretch when;
	bool estimated; /* at either end */
	struct kt_gpu_run next;
	const char *mark; /* the launcher's innermost mark that covers most of it, or NULL */
	uint64_t mark_ns;
	struct kt_gpu_cause *causes; /* once finished, they add up to it, largest first */
	size_t cause_count;
	size_t cause_room;
};

/* The largest gaps of a device: a heap, with the smallest of them first. */
struct kt_gaps {
	struct kt_gap *items;
	size_t count;
	size_t room;
};

/* Keeps a copy of @gap if it is among the @most largest. False if memory runs out. */
bool kt_gaps_offer(struct kt_gaps *gaps, const struct kt_gap *gap, size_t most);
void kt_gaps_free(struct kt_gaps *gaps);

/* For qsort() of pointers to gaps. */
int kt_gap_largest_first(const void *left, const void *right);

/* The part before the launch returned. After that, the launcher is not what the device awaits. */
struct kt_gpu_stretch kt_gap_before_launch(const struct kt_gap *gap);

static inline bool kt_gap_is_inside_graph(const struct kt_gap *gap)
{
	return gap->next.call.kind == KT_GPU_GRAPH && !(gap->next.flags & KT_RUN_FIRST);
}

/* These return false if memory runs out. Finishing adds what is queued or unknown. */
bool kt_gap_charge(struct kt_gap *gap, const struct kt_gpu_cause *cause, uint64_t ns);
bool kt_gap_finish(struct kt_gap *gap);

#endif
