/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Scheduling, frequency and idle states, which Perfetto takes only as ftrace's events. Switches
 * and wakeups are made from our spans, so that its thread states equal them.
 */
#ifndef KT_EXPORT_PERFETTO_SCHED_H
#define KT_EXPORT_PERFETTO_SCHED_H

#include "postproc/export/perfetto.h"
#include "postproc/export/tasks.h"

/* As struct kt_track_format describes them. */
bool kt_sched_start(struct kt_tracks *tracks, struct kt_tasks *tasks);
void kt_sched_span(struct kt_tracks *tracks, const struct kt_span *span);
void kt_sched_event(struct kt_tracks *tracks, const struct kt_event *event);
void kt_sched_finish(struct kt_tracks *tracks);
void kt_sched_wake(struct kt_tracks *tracks, const struct kt_thread *thread,
		   const struct kt_waker *waker, uint64_t time);

void kt_sched_free(struct kt_sched *sched);

#endif
