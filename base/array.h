/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_BASE_ARRAY_H
#define KT_BASE_ARRAY_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define kt_terminate(text) ((text)[sizeof(text) - 1] = '\0')
#define container_of(pointer, type, member) \
	((type *)((char *)(pointer) - __builtin_offsetof(type, member)))

/* -1, 0 or 1, as qsort() wants it. */
#define kt_order(a, b) (((a) > (b)) - ((a) < (b)))

/* Unlike qsort(), it takes NULL for no items. */
#define kt_sort(items, count, compare) \
	((count) ? qsort(items, count, sizeof(__typeof__(*(items))), compare) : (void)0)

static inline bool kt_grow(void *items_pointer, size_t *room, size_t needed, size_t item_bytes)
{
	size_t more = *room > needed / 2 ? 2 * *room : needed + 8;
	void *items;

	memcpy(&items, items_pointer, sizeof(items));
	items = reallocarray(items, more, item_bytes);
	if (!items)
		return false;
	memcpy(items_pointer, &items, sizeof(items));
	*room = more;
	return true;
}

/* Makes @items hold at least @needed. False, with nothing changed, if memory runs out. */
#define kt_reserve(items, room, needed) \
	((needed) <= (room) || kt_grow(&(items), &(room), needed, sizeof(__typeof__(*(items)))))

#endif
