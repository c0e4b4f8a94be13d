/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes Perfetto's packets: tracks, and the slices and counters on them. */
#ifndef KT_EXPORT_PERFETTO_TRACKS_H
#define KT_EXPORT_PERFETTO_TRACKS_H

#include "base/map.h"
#include "postproc/export/export.h"
#include "postproc/export/perfetto_schema.h"
#include "postproc/export/proto.h"

/* Set @export, and zero the rest. A track's number is never 0. */
struct kt_tracks {
	const struct kt_export *export;
	struct kt_proto proto;
	struct kt_map interned[INTERNED_ANNOTATION_NAMES + 1];
	struct kt_map groups;
	uint64_t track_count;
	uint64_t flow_count;
	uint64_t rows; /* that Perfetto's tables will have */
	bool out_of_memory;
};

#define KT_SLICE_ARGS 12

struct kt_slice_arg {
	const char *name;
	const char *text; /* or NULL for a number */
	int64_t number;
};

/* Texts may be any bytes. */
struct kt_slice {
	uint64_t track;
	const char *category;
	const char *name;
	size_t name_len; /* or 0, if the name is terminated */
	uint64_t flow; /* an arrow leads to the next slice that has it; or 0 */
	uint64_t last_flow; /* the same for one that ends here */
	unsigned int arg_count;
	struct kt_slice_arg args[KT_SLICE_ARGS];
};

static inline void kt_slice_number(struct kt_slice *slice, const char *name, int64_t number)
{
	slice->args[slice->arg_count++] = (struct kt_slice_arg){ .name = name, .number = number };
}

/* Adds nothing for NULL. */
static inline void kt_slice_text(struct kt_slice *slice, const char *name, const char *text)
{
	if (text)
		slice->args[slice->arg_count++] =
			(struct kt_slice_arg){ .name = name, .text = text };
}

void kt_tracks_start(struct kt_tracks *tracks);

/* Writes the rest and frees everything. False if memory ran out. */
bool kt_tracks_finish(struct kt_tracks *tracks);

/* For packets of other sorts. */
size_t kt_packet_open(struct kt_tracks *tracks);
void kt_packet_close(struct kt_tracks *tracks, size_t opened);
uint64_t kt_tracks_timestamp(const struct kt_tracks *tracks, uint64_t ns);

/* Each returns a new track. */
uint64_t kt_track_of_process(struct kt_tracks *tracks, uint32_t pid, const char *name);
uint64_t kt_track_of_thread(struct kt_tracks *tracks, uint32_t pid, uint32_t tid, const char *name);
uint64_t kt_track_of_counter(struct kt_tracks *tracks, const char *name);
uint64_t kt_track_named(struct kt_tracks *tracks, uint64_t parent, const char *name);

/*
 * Slices on a track must nest. This returns one of the tracks with @name that is free from
 * @start to @end, and Perfetto shows them as one. @parent may be 0.
 */
uint64_t kt_track_free_for(struct kt_tracks *tracks, uint64_t parent, const char *name,
			   uint64_t start, uint64_t end);

/* A new flow. The other returns the same flow for the same key, which is unlike any of those. */
uint64_t kt_flow_new(struct kt_tracks *tracks);
uint64_t kt_flow_of(const uint64_t *key, size_t count);

/* Events may come in any order, but for those of one track and one time. An end has no name. */
void kt_slice_put(struct kt_tracks *tracks, enum event_type type, const struct kt_slice *slice,
		  uint64_t time);
void kt_slice_put_whole(struct kt_tracks *tracks, const struct kt_slice *slice, uint64_t start,
			uint64_t end);
void kt_counter_put(struct kt_tracks *tracks, uint64_t track, uint64_t time, uint64_t value);

#endif
