/* SPDX-License-Identifier: BSD-3-Clause */
/* A session's tables and blocks, as the module gives them. All return 0 or a negative errno. */
#ifndef KT_CONTROL_BLOCKS_H
#define KT_CONTROL_BLOCKS_H

#include <stddef.h>

#include "format/merge.h"
#include "module/uapi/kutrace_ioctl.h"

/* Reads a whole table into memory that the caller frees. */
int kt_read_table(int fd, uint64_t session, enum kt_table table, size_t item_bytes, void **items,
		  size_t *count);

struct kt_place {
	struct kt_block_header header;
	uint32_t stream_index;
	uint32_t position; /* in the module's table */
	struct kt_block *copy; /* or NULL */
};

struct kt_blocks {
	int fd;
	uint64_t session;
	struct kt_place *places; /* by stream and sequence */
	size_t count;
};

/* Lists the blocks that end at @from_ticks or later. Set the first two members before. */
int kt_blocks_list(struct kt_blocks *blocks, uint64_t from_ticks);

/*
 * The same for a running session, with a copy of each. The ring moves on meanwhile, so
 * *@whole_ticks says from when on nothing is missing.
 */
int kt_blocks_copy(struct kt_blocks *blocks, uint64_t from_ticks, uint64_t *whole_ticks);
void kt_blocks_free(struct kt_blocks *blocks);

/* @block has room for kt_block_bytes(). */
int kt_blocks_read(const struct kt_blocks *blocks, const struct kt_place *place,
		   struct kt_block *block);

static inline size_t kt_block_bytes(const struct kt_block_header *header)
{
	return sizeof(*header) + header->words * sizeof(uint64_t);
}

#endif
