/* SPDX-License-Identifier: BSD-3-Clause */
/* The growing lists of a job's analysis, and what stands for nothing in them. */
#ifndef KT_JOB_LIST_H
#define KT_JOB_LIST_H

#include <stdint.h>

#include "base/array.h"

#define KT_JOB_NONE UINT32_MAX /* in place of an index */
#define KT_JOB_UNKNOWN INT64_MIN /* in place of a time or a number */

#define KT_JOB_LIST(type)     \
	struct {              \
		type *items;  \
		size_t count; \
		size_t room;  \
	}

/* Appends the rest of the arguments, as one item. False if memory runs out. */
#define kt_append(list, ...)                                        \
	(kt_reserve((list).items, (list).room, (list).count + 1) && \
	 ((list).items[(list).count++] = (__VA_ARGS__), true))

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define kt_each(item, list)                                  \
	for (__typeof__(&*(list).items) item = (list).items; \
	     item && item < (list).items + (list).count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline int kt_compare_ns(const void *a, const void *b)
{
	return kt_order(*(const int64_t *)a, *(const int64_t *)b);
}

/* How many of the sorted @items come before @key. */
static inline size_t kt_count_before(const void *key, const void *items, size_t count,
				     size_t item_bytes, int (*compare)(const void *, const void *))
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (compare((const char *)items + middle * item_bytes, key) < 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

/* Sorts @values, and returns the one that is a @divisor-th of the way up, or 0 if there is none. */
static inline int64_t kt_quantile(int64_t *values, size_t count, size_t divisor)
{
	kt_sort(values, count, kt_compare_ns);
	return count ? values[(count - 1) / divisor] : 0;
}

#define kt_median(values, count) kt_quantile(values, count, 2)

#endif
