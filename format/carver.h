/* SPDX-License-Identifier: BSD-3-Clause */
/* Carves slices out of the blocks that a merge is going through, at any times, and writes them. */
#ifndef KT_FORMAT_CARVER_H
#define KT_FORMAT_CARVER_H

#include "format/chunk.h"
#include "format/merge.h"

struct kt_rest;

struct kt_carver {
	const struct kt_merge *merge;
	struct kt_chunk_writer *writer;
	struct kt_rest *rests; /* by stream */
	bool out_of_memory;

	/* The slice being made. Its blocks lie end to end in @words. */
	struct kt_slice_chunk slice;
	struct kt_thread_record *threads;
	uint64_t *words;
	size_t word_count;
	size_t word_room;

	struct kt_index_entry *index; /* of the slices written */
	size_t index_count;
	size_t index_room;
};

/* Returns false if memory runs out. */
bool kt_carver_init(struct kt_carver *s, const struct kt_basis *basis, const struct kt_merge *merge,
		    struct kt_chunk_writer *writer);
void kt_carver_free(struct kt_carver *s);

/* At either end, the merge must have given all events before @time and no other. */
void kt_carver_begin(struct kt_carver *s, const struct kt_machine *m, uint64_t time);
void kt_carver_end(struct kt_carver *s, uint64_t time);

/* Between the two, it must be shown each block before the next one replaces it. */
void kt_carver_end_block(struct kt_carver *s, uint32_t index);

/* The finished slice's block at *@at, which starts as 0 and is moved on. NULL after the last. */
const struct kt_block *kt_carver_next_block(const struct kt_carver *s, size_t *at);

void kt_carver_write(struct kt_carver *s);

/* Numbers, indexes and writes the head of a slice that was made elsewhere. */
bool kt_carver_open_slice(struct kt_carver *s, const struct kt_slice_chunk *slice);

#endif
