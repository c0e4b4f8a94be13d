/* SPDX-License-Identifier: BSD-3-Clause */
/* Tracks for what programs say of their own work: intervals, requests, queues and locks. */
#ifndef KT_HTML_WORK_TRACKS_H
#define KT_HTML_WORK_TRACKS_H

#include "postproc/html/track.h"
#include "postproc/model/intervals.h"

struct kt_work_tracks;

/* Returns NULL if memory runs out. */
struct kt_work_tracks *kt_work_tracks_new(struct kt_trace *trace, struct kt_pyramid_output *output);
void kt_work_tracks_free(struct kt_work_tracks *work);

/* They may come in any order. */
void kt_work_tracks_add(struct kt_work_tracks *work, const struct kt_interval *interval);

/* Lays them out, and writes the tiles. False, having said why, if $TMPDIR failed. */
bool kt_work_tracks_finish(struct kt_work_tracks *work, uint64_t end_ns);

void kt_work_tracks_list(const struct kt_work_tracks *work, struct kt_track_list *list);

/* The name that is the id of a label of theirs. Its kind is an enum kt_interval_kind. */
const char *kt_work_tracks_name(const struct kt_work_tracks *work, uint32_t id);

#endif
