/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes Perfetto's packets. */
#ifndef KT_EXPORT_PERFETTO_H
#define KT_EXPORT_PERFETTO_H

#include "postproc/export/perfetto_schema.h"
#include "postproc/export/proto.h"
#include "postproc/export/tracks.h"

struct kt_sched;

struct kt_perfetto {
	struct kt_tracks tracks;
	struct kt_proto proto;
	struct kt_map interned[INTERNED_ANNOTATION_NAMES + 1];
	struct kt_sched *sched;
	uint64_t track_count;
	uint64_t rows; /* that Perfetto's tables will have */
};

static inline struct kt_perfetto *kt_perfetto_of(struct kt_tracks *tracks)
{
	return container_of(tracks, struct kt_perfetto, tracks);
}

size_t kt_packet_open(struct kt_perfetto *perfetto);
void kt_packet_close(struct kt_perfetto *perfetto, size_t opened);
uint64_t kt_packet_time(const struct kt_perfetto *perfetto, uint64_t ns);

/* Returns a new track. */
uint64_t kt_track_of_counter(struct kt_perfetto *perfetto, const char *name);
void kt_counter_put(struct kt_perfetto *perfetto, uint64_t track, uint64_t time, uint64_t value);

#endif
