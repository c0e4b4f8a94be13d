/* SPDX-License-Identifier: BSD-3-Clause */
/* Binds events that come in time order into blocks and slices, and writes those. */
#ifndef KT_IMPORT_BINDER_H
#define KT_IMPORT_BINDER_H

#include "format/chunk.h"

struct kt_binder_cpu;

struct kt_binder {
	struct kt_machine *machine; /* it has seen every word so far, as a reader's will */
	uint64_t events; /* written */
	bool out_of_memory;

	struct kt_chunk_writer *writer;
	struct kt_binder_cpu *cpus;
	struct kt_block *scratch;
	uint64_t latest; /* of any CPU's times */
	bool in_slice; /* until then, events only set the state */
	struct kt_slice_chunk slice;
	struct kt_thread_record *threads;
	struct kt_block **blocks; /* the slice's finished ones */
	size_t block_room;
	size_t words; /* in the slice */
	struct kt_index_entry *index;
	size_t index_count;
	size_t index_room;
};

/* The first slice will start at @begin. False if memory runs out. Free the binder either way. */
bool kt_binder_init(struct kt_binder *b, const struct kt_basis *basis, uint64_t begin,
		    struct kt_chunk_writer *writer);
void kt_binder_free(struct kt_binder *b);

/* Moves a CPU on to @time, for the three that follow, unless it is already later. Returns its time. */
uint64_t kt_binder_advance(struct kt_binder *b, uint32_t cpu, uint64_t time);
void kt_binder_resume(struct kt_binder *b, uint32_t cpu, uint32_t tid, uint32_t context);
void kt_binder_stop(struct kt_binder *b, uint32_t cpu);

/* With no @bytes of payload, it is a single word. */
void kt_binder_put(struct kt_binder *b, uint32_t cpu, uint32_t number, uint32_t arg,
		   const void *payload, size_t bytes);

/* Writes the last slice and the file's ending. */
void kt_binder_finish(struct kt_binder *b, uint64_t end);

#endif
