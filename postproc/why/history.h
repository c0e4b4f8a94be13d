/* SPDX-License-Identifier: BSD-3-Clause */
/* What every thread did during the intervals in question, kept so that a path can walk back. */
#ifndef KT_WHY_HISTORY_H
#define KT_WHY_HISTORY_H

#include "base/map.h"
#include "postproc/gpu/gpu.h"
#include "postproc/model/intervals.h"
#include "postproc/model/per_thread.h"
#include "postproc/model/runqueue.h"

/* What a stretch of a thread's time went to, in as much detail as a sentence gives. */
struct kt_deed {
	const char *text; /* the lock, or the GPU's work; or NULL */
	struct kt_frame frame; /* where it was; KT_USER if nowhere special */
	struct kt_frame waker_frame; /* if an interrupt ended it */
	uint8_t cause; /* enum kt_cause */
	uint8_t waker_kind;
	bool blocked;
	bool unfinished;
	bool signalled; /* a signal cut the wait short */
	int cpu; /* that it waited for, or KT_NO_CPU */
};

struct kt_segment {
	uint64_t start;
	uint64_t end;
	const struct kt_thread *waker; /* who woke it, or NULL */
	uint64_t woken; /* when; after @end if it timed out and tried again */
	struct kt_deed deed;
};

/* A call that waits for the GPU, up to the end of the work that it waits for. */
struct kt_gpu_sync {
	uint64_t start;
	uint64_t end;
	const struct kt_gpu_stream *stream; /* NULL if unknown, and then @end is the return */
};

struct kt_life {
	struct kt_segment *segments;
	size_t segment_count, segment_room;
	struct kt_gpu_sync *syncs;
	size_t sync_count, sync_room;
	const struct kt_thread *parent; /* if its birth was seen */
	uint64_t birth;
	uint64_t exit; /* when it began to, or 0 */
	uint64_t lock_event; /* the time of its latest, where a segment must end */
	size_t first_try; /* 1 + the first of the timed-out waits that it is repeating, or 0 */
	bool may_grow; /* its last segment */
	bool swapping; /* its page fault began a swap-in */
};

struct kt_device_run {
	uint64_t start;
	uint64_t end;
	uint64_t launched; /* when its launch was called */
	const struct kt_thread *launcher; /* or NULL */
	const char *name; /* or NULL */
};

struct kt_device_runs {
	struct kt_device_run *items;
	size_t count, room;
};

struct kt_turns {
	struct kt_tenure *items; /* with no idle threads */
	size_t count, room;
};

struct kt_window {
	uint64_t start;
	uint64_t end;
};

struct kt_history {
	struct kt_trace *trace; /* played for the second time */
	struct kt_machine *m;
	struct kt_window *windows; /* apart, and in order */
	size_t window_count;
	KT_PER_THREAD(struct kt_life) lives;
	KT_PER_THREAD(struct kt_device_runs) streams; /* by the stream's index */
	struct kt_turns *cpus;
	struct kt_map enders; /* by pid, the latest thread to call exit_group */
	const struct kt_interval *asked;
	size_t asked_count;
	struct kt_interval *legs; /* of the requests asked about: work, and time in queues */
	size_t leg_count, leg_room;

	struct kt_sink sink;
	struct kt_wait_sink wait_sink;
	struct kt_interval_sink interval_sink;
	struct kt_gpu_sink gpu_sink;
	struct kt_waits *waits;
	struct kt_intervals *intervals;
	struct kt_gpu *gpu;
	uint64_t call_start; /* of the latest call to the GPU driver */
};

/* Plays @trace again. Returns false, having said why. Free the history either way. */
bool kt_history_make(struct kt_history *history, const struct kt_trace *trace,
		     const struct kt_interval *intervals, size_t count);
void kt_history_free(struct kt_history *history);

bool kt_history_cares(const struct kt_history *history, uint64_t start, uint64_t end);

/* Adds the syncs and the runs, after the play. Returns false, having said why. */
bool kt_history_add_gpu(struct kt_history *history);

#endif
