/* SPDX-License-Identifier: BSD-3-Clause */
/* An open trace, as the files of the reader share it. */
#ifndef KT_READ_INTERNAL_H
#define KT_READ_INTERNAL_H

#include "base/map.h"
#include "format/code.h"
#include "format/crc32c.h"
#include "postproc/read/names.h"
#include "postproc/read/player.h"
#include "postproc/read/trace.h"

/* Events that earn a note. */
struct kt_incidents {
	uint64_t count;
	uint64_t first_ns; /* from the start of the window */
	char first[KT_INCIDENT_TEXT_BYTES];
};

struct kt_wall_steps {
	struct kt_clocks latest; /* reading; zero before the first */
	uint64_t count;
	int64_t first_ns; /* how far the first one went */
	uint64_t first_seen_ticks;
};

struct kt_trace {
	struct kt_trace_info info;
	struct kt_chunks chunks;
	bool chunk_waiting; /* the current chunk ended a slice, and is yet to be used */
	struct kt_session_chunk session;
	bool has_session;
	bool has_trigger;
	bool has_provenance;
	struct kt_basis basis;
	struct kt_name *names;
	size_t name_count;
	size_t name_room;
	struct kt_map texts_by_number; /* to keys of @texts */
	struct kt_map texts; /* callers hold pointers to these while more names arrive */
	struct kt_code code;
	struct kt_trigger_chunk stored_trigger;
	struct kt_trigger trigger;
	struct kt_provenance_chunk provenance;

	struct kt_player player;
	struct kt_machine *machine;
	struct kt_trip trips[256];
	bool out_of_memory;
	bool refused; /* it is past a limit, and that was said */

	/* The index as we would write it, and as the file has it. */
	uint64_t slices_digest;
	uint64_t index_digest;
	uint64_t index_offset;
	bool ended;

	/* A part, as in parts.h, leaves the chunks between its slices to the whole. */
	bool is_part;
	uint64_t *passed; /* their offsets */
	size_t passed_count;
	size_t passed_room;

	struct kt_packet_taker *taker;

	struct kt_incidents xids;
	struct kt_incidents oom_kills;
	struct kt_wall_steps wall_steps;

	char note[5 * KT_TRIGGER_TEXT_BYTES];
	char **added_notes;
	size_t added_count;
	size_t added_room;
};

#define KT_DIGEST_FACTOR 31

/* Gathers the next slice that can be played, unless it starts at or after chunks.goal. */
bool kt_trace_next_slice(struct kt_trace *trace);
void kt_trace_take_outer_chunk(struct kt_trace *trace);

/* Makes the machine, for a play from that slice on. False if memory runs out. */
bool kt_trace_prepare(struct kt_trace *trace);

/* These play that slice; all that come after it; and those, closing the window. */
void kt_trace_play_slice(struct kt_trace *trace);
void kt_trace_play_on(struct kt_trace *trace);
int kt_trace_play_to_end(struct kt_trace *trace);

uint64_t kt_trace_malformed_records(const struct kt_trace *trace);

static inline void kt_digest_entry(uint64_t *digest, const struct kt_index_entry *entry)
{
	*digest = *digest * KT_DIGEST_FACTOR + kt_crc32c(entry, sizeof(*entry));
}

static inline bool kt_trace_lacks_cpus(const struct kt_trace *trace)
{
	return trace->has_session && !trace->basis.cpus;
}

/* Each takes the current chunk. False if memory runs out. */
bool kt_code_take(struct kt_trace *trace);
bool kt_names_take(struct kt_trace *trace);
void kt_names_sort(struct kt_trace *trace);

void kt_provenance_take(struct kt_trace *trace);
void kt_provenance_add_notes(struct kt_trace *trace);

void kt_notes_take_point(struct kt_trace *trace, const struct kt_event *event);
void kt_notes_take_clocks(struct kt_trace *trace, const struct kt_clocks *clocks);

/* Each takes what is current: a KT_EV_GPU event, or a KT_CHUNK_GPU. */
void kt_packets_from_event(struct kt_trace *trace, const struct kt_event *event);
void kt_packets_from_chunk(struct kt_trace *trace);

#endif
