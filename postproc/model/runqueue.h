/* SPDX-License-Identifier: BSD-3-Clause */
/* A CPU's recent past, as far back as any thread has waited: who held it, and what was throttled. */
#ifndef KT_MODEL_RUNQUEUE_H
#define KT_MODEL_RUNQUEUE_H

#include "postproc/model/waits.h"

struct kt_tenure {
	uint64_t end; /* it began where the one before ended */
	struct kt_thread *thread;
};

struct kt_throttling {
	uint64_t end;
	uint64_t start;
	uint64_t cgroup;
};

/* Starts as all zeros. */
struct kt_runqueue {
	uint64_t forgotten_until;
	struct kt_tenure *tenures;
	size_t tenure_count, tenure_room;
	struct kt_throttling *past; /* in order of end */
	size_t past_count, past_room;
	struct kt_throttling *present;
	size_t present_count, present_room;
};

void kt_runqueue_free(struct kt_runqueue *queue);

/* @thread, which may be NULL, has had the CPU until @time. */
void kt_runqueue_vacate(struct kt_runqueue *queue, struct kt_machine *m, struct kt_thread *thread,
			uint64_t time);

/* Takes a KT_EV_THROTTLE or KT_EV_UNTHROTTLE. */
void kt_runqueue_throttle(struct kt_runqueue *queue, struct kt_machine *m,
			  const struct kt_event *event);

/* Hands over @wait, which is for this CPU, in pieces that each have one cause and one holder. */
void kt_runqueue_explain(const struct kt_runqueue *queue, struct kt_trace *trace,
			 struct kt_wait wait, struct kt_wait_sink *sink);

#endif
