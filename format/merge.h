/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Merges all streams into one run of events in time order, and turns the blocks
 * that a CPU has and lacks into KT_CPU_* events. Times are in ticks.
 */
#ifndef KT_FORMAT_MERGE_H
#define KT_FORMAT_MERGE_H

#include <stddef.h>

#include "format/decoder.h"

/* Beyond this, a time would not fit a key of the heap. */
#define KT_MAX_TICKS (1ULL << 61)

static inline uint32_t kt_stream_index(uint32_t cpu, enum kt_stream_kind kind)
{
	return cpu * KT_STREAM_KINDS + kind;
}

/* What a lane does when its turn comes. */
enum kt_merge_phase {
	KT_MERGE_OPEN_BLOCK,
	KT_MERGE_GIVE_EVENT,
	KT_MERGE_CLOSE_BLOCK,
};

struct kt_merge_lane {
	struct kt_decoder decoder; /* its block is NULL before the first and after the last */
	uint64_t order; /* of its next turn */
	uint8_t phase;
};

struct kt_merge_key {
	uint64_t order;
	uint32_t lane;
};

struct kt_merge {
	/*
	 * The stream's next block, or NULL. It is asked for once every event up
	 * to the end of the previous one is out, which may then be freed.
	 */
	const struct kt_block *(*next_block)(struct kt_merge *merge, uint32_t stream_index);
	struct kt_merge_lane *lanes;
	uint32_t lane_count;
	struct kt_merge_key *heap;
	uint64_t begin;
};

/* Returns false if memory runs out. */
bool kt_merge_init(struct kt_merge *merge, uint32_t cpus);
void kt_merge_free(struct kt_merge *merge);

/* Starts every stream afresh. Events before @begin are skipped. */
void kt_merge_start(struct kt_merge *merge, uint64_t begin);

/* Takes the next event, unless there is none before @limit. */
bool kt_merge_next(struct kt_merge *merge, uint64_t limit, struct kt_event *event);

/* The next event, if it is an entry from user mode; else NULL. */
static inline const struct kt_event *kt_merge_peek_entry(const struct kt_merge *merge)
{
	const struct kt_merge_lane *lane = &merge->lanes[merge->heap[0].lane];
	const struct kt_event *head = &lane->decoder.head;

	if (head->type != KT_ENTER || (head->flags & ~KT_EVENT_FOLDED) != KT_EVENT_USER_MODE)
		return NULL;
	return lane->phase == KT_MERGE_GIVE_EVENT ? head : NULL;
}

/*
 * Takes the trips that begin with that entry and end before @limit, if any. They may run
 * past the next events of other CPUs.
 */
uint32_t kt_merge_take_trips(struct kt_merge *merge, uint64_t limit, struct kt_trip *trips,
			     uint32_t room);

#endif
