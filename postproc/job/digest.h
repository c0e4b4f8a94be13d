/* SPDX-License-Identifier: BSD-3-Clause */
/* All that the comparison of ranks needs of one file. Its times are on the trace's axis. */
#ifndef KT_JOB_DIGEST_H
#define KT_JOB_DIGEST_H

#include "format/job.h"
#include "postproc/job/wire.h"

/* What a rank's calls have in common from step to step. */
struct kt_operation {
	char *name;
	uint64_t communicator; /* 0 if unknown */
	uint64_t bytes;
	uint32_t member;
	uint32_t members; /* 0 if unknown */
	uint32_t peer;
	uint32_t thread; /* the caller's index in the kernel's trace, or KT_JOB_NONE */
	uint8_t kind; /* enum kt_collective_kind */
};

#define KT_PART_UNFINISHED 1U /* it was still inside at @leave_ns */
#define KT_PART_UNTIMED 2U /* it arrived no sooner than this says, and left no later */
#define KT_PART_ENDLESS 4U /* @leave_ns tells nothing */
#define KT_PART_ESTIMATED 8U /* it arrived at some time from @call_ns on */
#define KT_PART_BY_ORDER 16U /* it has no sequence number of its own */
#define KT_PART_QUEUED 32U

/* One rank's part in one collective. */
struct kt_part {
	uint64_t sequence;
	int64_t call_ns;
	int64_t arrive_ns; /* the same, unless it was queued: then when its kernel could start */
	int64_t leave_ns;
	uint32_t error_ns; /* of a device's times */
	uint32_t busy_ns; /* its stay, less the longest pause of its GPU's other kernels */
	uint32_t operation;
	uint8_t flags;

	/* The rest is the analysis's, and does not travel. */
	bool is_held; /* it waited in the collective, or was waited for */
	bool is_settled; /* @behind_ns and the origin are set */
	uint32_t rank;
	uint32_t meeting; /* these four may be KT_JOB_NONE */
	uint32_t step;
	uint32_t previous; /* the last of the rank's held parts to end before this began */
	uint32_t origin; /* the rank whose delay is the largest to have reached it lately */
	uint32_t head_start_ns; /* as it leaves: how much of its waiting it has worked through */
	int64_t origin_ns;
	int64_t behind_ns; /* as it leaves: the sum of the delays that have reached it */
	int64_t late_ns;
};

struct kt_step_mark {
	int64_t number; /* in its label, or KT_JOB_UNKNOWN */
	int64_t begin_ns;
	int64_t end_ns;
};

struct kt_digest_rank {
	int32_t rank;
	bool is_seated; /* the analysis takes the rank from this file */
	uint32_t pid; /* or 0 */
	uint32_t thread; /* its main thread, as in struct kt_operation */
	int64_t exit_status; /* or KT_JOB_UNKNOWN */
	int64_t exit_ns;
	bool has_stuck_stream; /* the shim's watchdog says so, and it has not moved since */
	char *stuck_kernel; /* what it is stuck in, if that is no collective; or NULL */
	char *last_deed; /* the call or mark, not of a step, that ended last; or NULL */
	int64_t last_deed_ns; /* when it did */
	KT_JOB_LIST(struct kt_operation) operations;
	KT_JOB_LIST(struct kt_part) parts; /* in order of call */
	KT_JOB_LIST(struct kt_step_mark) marks; /* in order */
};

/* Any text may be NULL. */
struct kt_digest {
	char *fault; /* what is wrong with the file */
	bool is_readable;
	bool is_imported;
	bool has_kernel_events;
	char *host;
	char *boot_id;
	char *job_name;
	uint64_t job; /* these two are 0 if unknown */
	uint32_t world_size;
	int64_t wall_ns; /* these two are of time 0 */
	uint64_t raw_ns;
	int64_t begin_ns;
	int64_t end_ns;
	uint64_t lost_markers;
	KT_JOB_LIST(struct kt_digest_rank) ranks;
};

/*
 * Fills a zeroed @digest. @step is a pattern for the marks of steps, or NULL for the usual ones.
 * Leaves it not readable, having said why, on failure.
 */
void kt_digest_make(struct kt_digest *digest, const char *path, const char *step);
void kt_digest_wire(struct kt_wire *wire, struct kt_digest *digest);
void kt_digest_clear(struct kt_digest *digest);

/* If not, the file only tells that the rank was started. */
static inline bool kt_rank_is_active(const struct kt_digest_rank *rank)
{
	return rank->parts.count || rank->marks.count;
}

#endif
