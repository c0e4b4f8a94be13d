/* SPDX-License-Identifier: BSD-3-Clause */
/* A stopped session in the kernel, read as a source of blocks for a merge. */
#ifndef KT_CONTROL_DUMP_H
#define KT_CONTROL_DUMP_H

#include "format/machine.h"
#include "format/merge.h"

struct kt_dump_stream {
	size_t next; /* in kt_dump.places */
	uint64_t covered; /* the end of the latest block handed out, or 0 */
	struct kt_block *block;
	size_t block_bytes;
};

struct kt_dump_place;

struct kt_dump {
	int fd;
	const struct kt_status *status;
	struct kt_merge merge;
	struct kt_dump_place *places; /* of the used blocks, by stream and sequence */
	size_t place_count;
	struct kt_dump_stream *streams;
	int err; /* the first failure to read a block; the merge then runs dry */

	/* If set, is shown each block before the next one replaces it. */
	void (*block_done)(struct kt_dump *dump, uint32_t stream_index);
};

/* These return 0 or a negative errno. */
int kt_dump_open(struct kt_dump *dump, int fd, const struct kt_status *status);
void kt_dump_close(struct kt_dump *dump);

/* Reads a whole table into memory that the caller frees. */
int kt_read_table(int fd, uint64_t session, enum kt_table table, size_t item_bytes, void **items,
		  size_t *count);

/* Starts dump->merge at the session's first event. */
void kt_dump_rewind(struct kt_dump *dump);

/* Feeds @m the events before @limit. */
void kt_dump_play(struct kt_dump *dump, struct kt_machine *m, uint64_t limit);

#endif
