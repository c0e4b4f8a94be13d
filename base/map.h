/* SPDX-License-Identifier: BSD-3-Clause */
/* A hash table from keys of any bytes to pointers. It is ready for use when zeroed. */
#ifndef KT_BASE_MAP_H
#define KT_BASE_MAP_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct kt_map_entry;

struct kt_map {
	struct kt_map_entry **buckets;
	size_t room;
	size_t count;
};

/* The value for @key, or NULL. */
void *kt_map_get(const struct kt_map *map, const void *key, size_t bytes);

/* Where the value for @key is kept, which is NULL for a new key. NULL if memory runs out. */
void **kt_map_slot(struct kt_map *map, const void *key, size_t bytes);

/* The value for @key, which for a new key is @value_bytes zeros from calloc(). Or else NULL. */
void *kt_map_obtain(struct kt_map *map, const void *key, size_t bytes, size_t value_bytes);

/* The map's own copy of a slot's key, with a NUL after it. Neither ever moves. */
const char *kt_map_key(void *const *slot);

/* A map may hold numbers in place of pointers. Then 0 stands for none. */
static inline void kt_map_set_number(void **slot, uintptr_t number)
{
	memcpy(slot, &number, sizeof(*slot));
}

/* Forgets @key, if it is there. Its value is the caller's to free. */
void kt_map_remove(struct kt_map *map, const void *key, size_t bytes);

/* Empties the map, after passing each value to @release unless that is NULL. */
void kt_map_clear(struct kt_map *map, void (*release)(void *value));

#endif
