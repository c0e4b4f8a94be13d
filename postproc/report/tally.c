// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/tally.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FIRST_ROOM 16

static bool grow(struct kt_tally *tally)
{
	struct kt_tally larger = { NULL, tally->used, tally->room ? 2 * tally->room : FIRST_ROOM };

	larger.items = calloc(larger.room, sizeof(*larger.items));
	if (!larger.items)
		return false;
	for (uint32_t i = 0; i < tally->room; i++)
		if (tally->items[i].key)
			*kt_tally_probe(&larger, tally->items[i].key) = tally->items[i];
	free(tally->items);
	*tally = larger;
	return true;
}

struct kt_tally_item *kt_tally_new_item(struct kt_tally *tally, uint64_t key)
{
	struct kt_tally_item *item;

	if (2 * tally->used >= tally->room && !grow(tally))
		return NULL;
	item = kt_tally_probe(tally, key);
	item->key = key;
	tally->used++;
	return item;
}

bool kt_tally_add_all(struct kt_tally *tally, const struct kt_tally *other)
{
	for (uint32_t i = 0; i < other->room; i++) {
		const struct kt_tally_item *item = &other->items[i];

		if (item->key && !kt_tally_add(tally, item->key, item->count, item->time_ns))
			return false;
	}
	return true;
}

void kt_tally_free(struct kt_tally *tally)
{
	free(tally->items);
	*tally = (struct kt_tally){ 0 };
}

static int by_name(const void *left, const void *right)
{
	const struct kt_tally_row *a = left, *b = right;

	return strcmp(a->name, b->name);
}

static int by_count(const void *left, const void *right)
{
	const struct kt_tally_row *a = left, *b = right;

	if (a->count != b->count)
		return a->count > b->count ? -1 : 1;
	return by_name(a, b);
}

struct kt_tally_row *kt_tally_rows(const struct kt_tally *tally, const struct kt_trace *trace,
				   unsigned int kinds, size_t *count)
{
	struct kt_tally_row *rows = calloc(tally->used + 1, sizeof(*rows));
	char label[KT_LABEL_BYTES];
	size_t found = 0;

	*count = 0;
	if (!rows)
		return NULL;
	for (uint32_t i = 0; i < tally->room; i++) {
		const struct kt_tally_item *item = &tally->items[i];
		enum kt_kind kind = (item->key >> 32) - 1;

		if (!item->count || !(kinds & KT_KIND_BIT(kind)))
			continue;
		snprintf(rows[found].name, sizeof(rows->name), "%s",
			 kt_trace_label(trace, kind, (uint32_t)item->key, label));
		rows[found].count = item->count;
		rows[found++].time_ns = item->time_ns;
	}
	qsort(rows, found, sizeof(*rows), by_name);
	for (size_t i = 0; i < found; i++) {
		if (*count && !by_name(&rows[*count - 1], &rows[i])) {
			rows[*count - 1].count += rows[i].count;
			rows[*count - 1].time_ns += rows[i].time_ns;
		} else {
			rows[(*count)++] = rows[i];
		}
	}
	qsort(rows, *count, sizeof(*rows), by_count);
	return rows;
}
