/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Scheduling, frequency and idle states, which Perfetto takes only as ftrace's events. Switches
 * and wakeups are made from our spans, so that its thread states equal them.
 */
#ifndef KT_EXPORT_PERFETTO_SCHED_H
#define KT_EXPORT_PERFETTO_SCHED_H

#include "postproc/export/perfetto_tasks.h"
#include "postproc/model/waits.h"

struct kt_sched;

/* Call after kt_tasks_fill(). Returns NULL if memory runs out. */
struct kt_sched *kt_sched_new(struct kt_tasks *tasks);
void kt_sched_free(struct kt_sched *sched);

void kt_sched_event(struct kt_sched *sched, const struct kt_event *event);
void kt_sched_span(struct kt_sched *sched, const struct kt_span *span);

/* A wait has ended, and the thread is now runnable. */
void kt_sched_wake(struct kt_sched *sched, const struct kt_thread *thread,
		   const struct kt_waker *waker, uint64_t time);

void kt_sched_finish(struct kt_sched *sched);

#endif
