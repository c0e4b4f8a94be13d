/* SPDX-License-Identifier: BSD-3-Clause */
/* An open trace, as the files of the reader share it. */
#ifndef KT_READ_INTERNAL_H
#define KT_READ_INTERNAL_H

#include "postproc/read/names.h"
#include "postproc/read/slice.h"
#include "postproc/read/trace.h"

struct kt_trace {
	struct kt_trace_info info;
	struct kt_chunks chunks;
	bool chunk_waiting; /* the current chunk ended a slice, and is yet to be used */
	struct kt_session_chunk session;
	bool has_session;
	struct kt_basis basis;
	struct kt_name *names;
	size_t name_count;
	size_t name_room;

	struct kt_slice slice;
	size_t *next_blocks; /* for each stream, its place in slice.blocks */
	struct kt_merge merge;
	struct kt_machine *machine;
	uint64_t played_ticks;
	bool state_is_whole; /* the machine has seen everything up to there */
	bool out_of_memory;

	/* The index as we would write it, and as the file has it. */
	uint64_t slices_digest;
	uint64_t index_digest;
	uint64_t index_offset;
	bool ended;

	struct kt_packet_taker *taker;

	uint64_t xid_count;
	uint64_t first_xid_ns;
	char first_xid[KT_XID_TEXT_BYTES];

	char note[400];
	char **added_notes;
	size_t added_count;
	size_t added_room;
};

void kt_names_sort(struct kt_trace *trace);
void kt_notes_take_xid(struct kt_trace *trace, const struct kt_event *event);

/* Each takes what is current: a KT_EV_GPU event, or a KT_CHUNK_GPU. */
void kt_packets_from_event(struct kt_trace *trace, const struct kt_event *event);
void kt_packets_from_chunk(struct kt_trace *trace);

#endif
