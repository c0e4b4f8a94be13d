/* SPDX-License-Identifier: BSD-3-Clause */
/* One slice of a file, gathered in memory from whichever of its chunks are whole. */
#ifndef KT_READ_SLICE_H
#define KT_READ_SLICE_H

#include "format/merge.h"
#include "postproc/read/chunks.h"

struct kt_slice_block {
	struct kt_block *block;
	uint32_t stream_index;
	uint32_t position; /* in the file */
};

struct kt_slice {
	uint32_t number; /* 0 while it is empty */
	uint64_t offset;
	bool described; /* its SLICE chunk was whole */
	struct kt_slice_chunk description;
	struct kt_thread_record *threads;
	size_t thread_count;
	size_t thread_room;
	struct kt_slice_block *blocks;
	size_t block_count;
	size_t block_room;
	uint64_t bytes;
};

bool kt_basis_is_sound(const struct kt_basis *basis);

bool kt_is_interval(const struct kt_basis *basis, uint64_t begin, uint64_t end);

/* Adds the current chunk, or reports what is wrong with it. False if memory runs out. */
bool kt_slice_add(struct kt_slice *slice, struct kt_chunks *chunks);

/*
 * Sorts the blocks by stream, drops those that do not fit @basis, and fills in
 * the bounds if they were lost. Returns false if there is nothing to read.
 */
bool kt_slice_settle(struct kt_slice *slice, const struct kt_basis *basis,
		     struct kt_chunks *chunks);

bool kt_slice_is_whole(const struct kt_slice *slice);

/* Frees its contents and leaves it empty. */
void kt_slice_clear(struct kt_slice *slice);

/* Returns false, with @session unchanged, unless the current chunk is a sound one. */
bool kt_session_from_chunk(const struct kt_chunks *chunks, struct kt_session_chunk *session);

#endif
