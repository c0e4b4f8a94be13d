/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the interrupts, faults and waits that are rare for their length. */
#ifndef KT_HTML_STALLS_H
#define KT_HTML_STALLS_H

#include "postproc/html/pyramid.h"

#define KT_MOST_STALLS 256 /* of a category */

struct kt_stall {
	uint64_t start_ns;
	uint64_t ns;
	uint32_t label;
	uint32_t who; /* one more than the thread's index, or 0 */
	int cpu;
};

struct kt_longest {
	struct kt_stall items[KT_MOST_STALLS]; /* longest first */
	size_t count;
};

struct kt_stalls {
	uint64_t bar_ns[KT_CATEGORIES]; /* a span must be longer to be kept */
	uint64_t spans[KT_CATEGORIES];
	struct kt_longest longest[KT_CATEGORIES];
};

void kt_stalls_init(struct kt_stalls *stalls);
void kt_stalls_keep(struct kt_stalls *stalls, enum kt_category category, struct kt_stall stall);

/* @cpu is KT_NO_CPU for a wait. */
static inline void kt_stalls_note(struct kt_stalls *stalls, enum kt_category category,
				  const struct kt_item *span, int cpu, uint32_t who)
{
	uint64_t ns = span->end_ns - span->start_ns;

	stalls->spans[category]++;
	if (ns > stalls->bar_ns[category])
		kt_stalls_keep(stalls, category,
			       (struct kt_stall){ span->start_ns, ns, span->what - KT_ITEM_SPAN,
						  who, cpu });
}

/* Writes a JSON array. */
void kt_stalls_put(FILE *out, const struct kt_stalls *stalls);

#endif
