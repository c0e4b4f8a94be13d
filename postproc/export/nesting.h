/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Whole calls, faults and interrupts. A span is only the piece of one that nothing interrupts,
 * and other tools want each from its entry to its exit, with the others nested inside.
 *
 * A sink passes on each event and span of the threads that it wants. The builder changes a
 * thread's frames only after one of those, so comparing them each time misses none.
 */
#ifndef KT_EXPORT_NESTING_H
#define KT_EXPORT_NESTING_H

#include "postproc/export/export.h"

struct kt_open_frame {
	struct kt_frame frame;
	uint64_t start;
	int32_t value; /* of a call that has returned */
	int16_t cpu; /* the first that it was on, or KT_NO_CPU */
	uint8_t flags; /* KT_SPAN_FIRST if its entry was seen; LAST, WIDE, MAJOR by its exit */
};

/* One thread's. Starts as all zeros. */
struct kt_nesting {
	struct kt_open_frame *frames;
	size_t depth;
	size_t room;
	uint64_t until; /* the end of its last span */
	bool entering; /* its last event was the entry of this: */
	struct kt_frame entered;
	uint64_t entered_at;
};

/* Times are cut to the selection. @enter may be NULL. */
struct kt_nester {
	const struct kt_export *export;
	void (*enter)(struct kt_nester *nester, struct kt_nesting *nesting,
		      const struct kt_open_frame *frame);
	void (*leave)(struct kt_nester *nester, struct kt_nesting *nesting,
		      const struct kt_open_frame *frame, uint64_t end);
	bool out_of_memory;
};

void kt_nest_event(struct kt_nester *nester, struct kt_nesting *nesting,
		   const struct kt_event *event, const struct kt_thread *thread);
void kt_nest_span(struct kt_nester *nester, struct kt_nesting *nesting, const struct kt_span *span);

/* Leaves what is still open, and frees the rest. */
void kt_nest_finish(struct kt_nester *nester, struct kt_nesting *nesting);

#endif
