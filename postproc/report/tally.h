/* SPDX-License-Identifier: BSD-3-Clause */
/* Counts and times by what was done: each call, trap or interrupt. */
#ifndef KT_REPORT_TALLY_H
#define KT_REPORT_TALLY_H

#include "postproc/read/trace.h"

struct kt_tally_item {
	uint64_t key; /* 0 if it is unused */
	uint64_t count;
	uint64_t time_ns;
};

/* A hash table, ready for use when zeroed. */
struct kt_tally {
	struct kt_tally_item *items;
	uint32_t used;
	uint32_t room;
};

struct kt_tally_row {
	char name[KT_LABEL_BYTES];
	uint64_t count;
	uint64_t time_ns;
};

static inline uint64_t kt_tally_key(enum kt_kind kind, uint32_t id)
{
	return (uint64_t)(kind + 1) << 32 | id;
}

/* The item, or the unused one where it belongs. The tally must have some room. */
static inline struct kt_tally_item *kt_tally_probe(const struct kt_tally *tally, uint64_t key)
{
	for (uint32_t at = key * 0x9e3779b97f4a7c15ULL >> 32;; at++) {
		struct kt_tally_item *item = &tally->items[at & (tally->room - 1)];

		if (item->key == key || !item->key)
			return item;
	}
}

struct kt_tally_item *kt_tally_new_item(struct kt_tally *tally, uint64_t key);

/* Returns false if memory runs out. */
static inline bool kt_tally_add(struct kt_tally *tally, uint64_t key, uint64_t count,
				uint64_t time_ns)
{
	struct kt_tally_item *item = tally->room ? kt_tally_probe(tally, key) : NULL;

	if (!item || item->key != key)
		item = kt_tally_new_item(tally, key);
	if (!item)
		return false;
	item->count += count;
	item->time_ns += time_ns;
	return true;
}

/* Returns false if memory runs out. */
bool kt_tally_add_all(struct kt_tally *tally, const struct kt_tally *other);
void kt_tally_free(struct kt_tally *tally);

#define KT_KIND_BIT(kind) (1U << (kind))

/*
 * The items whose kind is in @kinds and that were entered at least once, merged
 * by name, most frequent first. The caller frees them. NULL if memory runs out.
 */
struct kt_tally_row *kt_tally_rows(const struct kt_tally *tally, const struct kt_trace *trace,
				   unsigned int kinds, size_t *count);

#endif
