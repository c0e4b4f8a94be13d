/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Rearranges a block into columns of like bytes, which zstd packs better and faster than words.
 * Any words come back as they were, whether or not they make sense. docs/format.md is the guide.
 */
#ifndef KT_CODEC_COLUMNS_H
#define KT_CODEC_COLUMNS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "module/uapi/kutrace_event.h"

/* In the order in which they are stored. A head is any word but a record's payload. */
enum kt_column {
	KT_COLUMN_COUNTS, /* struct kt_column_counts */
	KT_COLUMN_EXTRAS, /* the block's header; then new keys, payloads and wide times, as met */
	KT_COLUMN_CODES, /* for each head, which key it has */
	KT_COLUMN_FOLDS, /* for each call, its "ticks" */
	KT_COLUMN_NEAR, /* for each head, how far its time is from the one expected */
	KT_COLUMN_FAR_HIGH, /* the same, for each head that is too far for one byte */
	KT_COLUMN_FAR_LOW,
	KT_COLUMNS,
};

struct kt_column_counts {
	uint16_t heads;
	uint16_t calls;
	uint16_t fars;
};

/* A head takes at most a byte in each of five columns, and a word's worth of extras. */
#define KT_COLUMNS_MAX_BYTES (sizeof(struct kt_column_counts) + KT_BLOCK_BYTES + 5 * KT_BLOCK_WORDS)

struct kt_columns {
	size_t ends[KT_COLUMNS]; /* in @bytes */
	uint8_t bytes[KT_COLUMNS_MAX_BYTES];
};

static inline bool kt_is_block_size(size_t bytes)
{
	return bytes >= sizeof(struct kt_block_header) && bytes <= KT_BLOCK_BYTES && !(bytes % 8);
}

/* @bytes is such a size. */
void kt_columns_split(const void *block, size_t bytes, struct kt_columns *columns);

/* Returns the size of the block, or 0 unless the @bytes at @columns make exactly one. */
size_t kt_columns_join(const uint8_t *columns, size_t bytes, struct kt_block *block);

#endif
