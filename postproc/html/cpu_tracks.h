/* SPDX-License-Identifier: BSD-3-Clause */
/* What goes with each CPU's row: its frequency, idle states, stolen time and counters. */
#ifndef KT_HTML_CPU_TRACKS_H
#define KT_HTML_CPU_TRACKS_H

#include "postproc/html/stalls.h"
#include "postproc/html/track.h"
#include "postproc/read/trace.h"

struct kt_cpu_tracks;

/* Returns NULL if memory runs out. */
struct kt_cpu_tracks *kt_cpu_tracks_new(struct kt_trace *trace, struct kt_pyramid_output *output,
					struct kt_stalls *stalls);
void kt_cpu_tracks_free(struct kt_cpu_tracks *tracks);

/* Takes any event, before it takes effect. */
void kt_cpu_tracks_event(struct kt_cpu_tracks *tracks, const struct kt_event *event);

/* For a span that has a gain. */
void kt_cpu_tracks_counted_span(struct kt_cpu_tracks *all, const struct kt_span *span);

void kt_cpu_tracks_finish(struct kt_cpu_tracks *tracks, uint64_t end_ns);
void kt_cpu_tracks_list(const struct kt_cpu_tracks *tracks, struct kt_track_list *list);

#endif
