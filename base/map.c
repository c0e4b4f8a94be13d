// SPDX-License-Identifier: BSD-3-Clause
#include "base/map.h"

#include <stdint.h>

#include "base/array.h"

#define FIRST_ROOM 16
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

struct kt_map_entry {
	void *value;
	struct kt_map_entry *next;
	uint32_t hash;
	uint32_t bytes;
	char key[];
};

static uint32_t hash_of(const char *key, size_t bytes)
{
	uint64_t hash = bytes;

	for (size_t at = 0; at < bytes; at += sizeof(hash)) {
		uint64_t word = 0;

		if (bytes - at >= sizeof(word))
			memcpy(&word, key + at, sizeof(word));
		else
			memcpy(&word, key + at, bytes - at);
		hash = (hash ^ word ^ hash >> 29) * GOLDEN_RATIO;
	}
	return (hash ^ hash >> 32) * GOLDEN_RATIO >> 32;
}

static struct kt_map_entry *find(const struct kt_map *map, const void *key, size_t bytes,
				 uint32_t hash)
{
	struct kt_map_entry *entry = map->room ? map->buckets[hash & (map->room - 1)] : NULL;

	while (entry && (entry->hash != hash || entry->bytes != bytes ||
			 memcmp(entry->key, key, bytes) != 0))
		entry = entry->next;
	return entry;
}

void *kt_map_get(const struct kt_map *map, const void *key, size_t bytes)
{
	struct kt_map_entry *entry = find(map, key, bytes, hash_of(key, bytes));

	return entry ? entry->value : NULL;
}

static void insert(struct kt_map *map, struct kt_map_entry *entry)
{
	struct kt_map_entry **bucket = &map->buckets[entry->hash & (map->room - 1)];

	entry->next = *bucket;
	*bucket = entry;
	map->count++;
}

static bool grow(struct kt_map *map)
{
	struct kt_map larger = { .room = map->room ? 2 * map->room : FIRST_ROOM };

	larger.buckets = calloc(larger.room, sizeof(struct kt_map_entry *));
	if (!larger.buckets)
		return false;
	for (size_t i = 0; i < map->room; i++) {
		for (struct kt_map_entry *entry = map->buckets[i], *next; entry; entry = next) {
			next = entry->next;
			insert(&larger, entry);
		}
	}
	free(map->buckets);
	*map = larger;
	return true;
}

void **kt_map_slot(struct kt_map *map, const void *key, size_t bytes)
{
	uint32_t hash = hash_of(key, bytes);
	struct kt_map_entry *entry = find(map, key, bytes, hash);

	if (entry)
		return &entry->value;
	if (map->count == map->room && !grow(map))
		return NULL;
	entry = calloc(1, sizeof(*entry) + bytes + 1);
	if (!entry)
		return NULL;
	entry->hash = hash;
	entry->bytes = bytes;
	memcpy(entry->key, key, bytes);
	insert(map, entry);
	return &entry->value;
}

void *kt_map_obtain(struct kt_map *map, const void *key, size_t bytes, size_t value_bytes)
{
	void **slot = kt_map_slot(map, key, bytes);

	if (slot && !*slot)
		*slot = calloc(1, value_bytes);
	return slot ? *slot : NULL;
}

const char *kt_map_key(void *const *slot)
{
	return container_of(slot, struct kt_map_entry, value)->key;
}

void kt_map_remove(struct kt_map *map, const void *key, size_t bytes)
{
	struct kt_map_entry *entry = find(map, key, bytes, hash_of(key, bytes)), **link;

	if (!entry)
		return;
	for (link = &map->buckets[entry->hash & (map->room - 1)]; *link != entry;)
		link = &(*link)->next;
	*link = entry->next;
	map->count--;
	free(entry);
}

void kt_map_clear(struct kt_map *map, void (*release)(void *value))
{
	for (size_t i = 0; i < map->room; i++) {
		for (struct kt_map_entry *entry = map->buckets[i], *next; entry; entry = next) {
			next = entry->next;
			if (release && entry->value)
				release(entry->value);
			free(entry);
		}
	}
	free(map->buckets);
	*map = (struct kt_map){ 0 };
}
