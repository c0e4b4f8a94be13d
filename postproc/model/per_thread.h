/* SPDX-License-Identifier: BSD-3-Clause */
/* State beside each thread, for the models: kt_thread.data is their user's. */
#ifndef KT_MODEL_PER_THREAD_H
#define KT_MODEL_PER_THREAD_H

#include "base/array.h"
#include "format/machine.h"

#define KT_PER_THREAD(type)  \
	struct {             \
		type *items; \
		size_t room; \
	}

static inline bool kt_grow_zeroed(void *items_pointer, size_t *room, size_t needed,
				  size_t item_bytes)
{
	size_t old = *room;
	char *items;

	if (!kt_grow(items_pointer, room, needed, item_bytes))
		return false;
	memcpy(&items, items_pointer, sizeof(items));
	memset(items + old * item_bytes, 0, (*room - old) * item_bytes);
	return true;
}

/*
 * The item of @thread, which is no idle thread. It starts as all zeros, and moves at the next use
 * for a new thread. If memory runs out, this is NULL and the play of @m fails.
 */
#define kt_per_thread(list, m, thread)                                                    \
	((thread)->index < (list).room ||                                                 \
			 kt_grow_zeroed(&(list).items, &(list).room, (thread)->index + 1, \
					sizeof(*(list).items)) ?                          \
		 &(list).items[(thread)->index] :                                         \
		 ((m)->out_of_memory = true, NULL))

#endif
