/* SPDX-License-Identifier: BSD-3-Clause */
/* What the hardware counters gained: in one event, and added up. */
#ifndef KT_FORMAT_COUNTS_H
#define KT_FORMAT_COUNTS_H

#include "format/event.h"

struct kt_gain {
	struct kt_counts counts;
	uint32_t known; /* KT_COUNTED_*; the other counts mean nothing */
};

/* A sum of nothing, to add to. */
#define KT_NO_GAIN ((struct kt_gain){ .known = KT_COUNTED_ALL })

/* Adds that of an event of type KT_COUNTS. What is unknown in a part is so in the sum. */
void kt_gain_add(struct kt_gain *sum, const struct kt_event *event);

/* With no cycles there is no ratio. */
static inline bool kt_has_ipc(const struct kt_gain *gain)
{
	return gain->known & KT_COUNTED_IPC && gain->counts.cycles;
}

static inline double kt_ipc_of(const struct kt_counts *counts)
{
	return (double)counts->instructions / (double)counts->cycles;
}

#endif
