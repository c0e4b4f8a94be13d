/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins one slice to the next in a span builder, and merges its blocks into events. */
#ifndef KT_READ_PLAYER_H
#define KT_READ_PLAYER_H

#include "postproc/read/slice.h"

/* Starts as all zeros. */
struct kt_player {
	struct kt_slice slice;
	struct kt_merge merge;
	size_t *next_blocks; /* for each stream, its place in slice.blocks */
	uint64_t played_ticks; /* the end of the slice started last */
	bool started;
	bool state_is_whole; /* the machine will have seen everything up to there */
	bool slice_is_whole; /* or at least that slice */
	uint64_t gap_ns; /* between slices, where the events lost were counted, or a job paused */

	/* If set, is shown each block before the next one replaces it. */
	void (*block_done)(struct kt_player *player, uint32_t stream_index);
};

/* Returns false if memory runs out. */
bool kt_player_init(struct kt_player *player, uint32_t cpus);
void kt_player_free(struct kt_player *player);

/* Brings @m to the beginning of player->slice, whose events then come from player->merge. */
void kt_player_start(struct kt_player *player, struct kt_machine *m, const struct kt_basis *basis);

#endif
