/* SPDX-License-Identifier: BSD-3-Clause */
/* Searches in lists of things that have an "end", and are in order of it. */
#ifndef KT_MODEL_TIMES_H
#define KT_MODEL_TIMES_H

#include <stddef.h>

/* How many of the @items have ended by @time. */
#define kt_ended_by(items, count, time)                         \
	({                                                      \
		size_t low = 0, high = (count);                 \
		while (low < high) {                            \
			size_t middle = low + (high - low) / 2; \
			if ((items)[middle].end <= (time))      \
				low = middle + 1;               \
			else                                    \
				high = middle;                  \
		}                                               \
		low;                                            \
	})

#endif
