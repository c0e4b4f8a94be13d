/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A reader's cursor in the ring. It cuts copied blocks into the pieces of one slice after
 * another, and decodes only the one block of each stream that a cut falls in.
 */
#ifndef KT_COLLECT_CUTTER_H
#define KT_COLLECT_CUTTER_H

#include "control/lib/blocks.h"

struct kt_piece {
	struct kt_block_header header;
	__u64 *words; /* inside a block, or NULL for time offline */
};

struct kt_cursor;

struct kt_cutter {
	uint32_t cpus;
	uint64_t ticks; /* where the cursor stands */
	struct kt_cursor *cursors; /* by stream */
	struct kt_piece *pieces; /* of the latest cut; they point into the blocks */
	size_t piece_count;
	size_t piece_room;
};

/* These two return false if memory runs out. */
bool kt_cutter_set_cpus(struct kt_cutter *cutter, uint32_t cpus);

/* Moves on to @ticks. The pieces are of use only if @blocks lack nothing since the last cut. */
bool kt_cutter_cut(struct kt_cutter *cutter, const struct kt_blocks *blocks, uint64_t ticks);

/* How many events the session recorded before the cursor. */
uint64_t kt_cutter_events(const struct kt_cutter *cutter);

void kt_cutter_free(struct kt_cutter *cutter);

#endif
