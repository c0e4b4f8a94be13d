/* SPDX-License-Identifier: BSD-3-Clause */
/* A stretch of a session, read as a source of blocks for a merge. */
#ifndef KT_CONTROL_DUMP_H
#define KT_CONTROL_DUMP_H

#include "control/lib/blocks.h"
#include "format/machine.h"

struct kt_window {
	struct kt_status status; /* it has the bounds */
	struct kt_blocks blocks;
	enum kt_table tasks;
	struct kt_namer *namer; /* or NULL */
};

struct kt_dump_stream {
	size_t next; /* among the places */
	uint64_t covered; /* the end of the latest block handed out, or 0 */
	struct kt_block *block;
	size_t block_bytes;
};

struct kt_dump {
	const struct kt_window *window;
	const struct kt_status *status; /* the window's */
	uint64_t from_ticks; /* blocks that end earlier are passed over */
	struct kt_merge merge;
	struct kt_dump_stream *streams;
	int err; /* the first failure to read a block; the merge then runs dry */

	/* If set, is shown each block before the next one replaces it. */
	void (*block_done)(struct kt_dump *dump, uint32_t stream_index);
};

/* Returns 0 or a negative errno. */
int kt_dump_open(struct kt_dump *dump, const struct kt_window *window);
void kt_dump_close(struct kt_dump *dump);

/* Starts dump->merge at the session's first event. */
void kt_dump_rewind(struct kt_dump *dump);

/* Feeds @m the events before @limit. */
void kt_dump_play(struct kt_dump *dump, struct kt_machine *m, uint64_t limit);

#endif
