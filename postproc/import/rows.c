// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/rows.h"

#include <ctype.h>

#include "base/array.h"

/* Room for every CPU is kept, whatever comes first. */
#define MAX_OTHER_ROWS (KT_F_NO_CPU - KT_MAX_CPUS)

uint16_t kt_span_rows_find(struct kt_span_rows *rows, const struct kt_text_span *span)
{
	int32_t key[2] = { span->cpu < KT_MAX_CPUS ? KT_ROW_CPU : KT_ROW_RENUMBERED, span->cpu };
	uintptr_t place;
	void **slot;

	if (span->cpu < 0) {
		key[0] = span->pid >= 0 ? KT_ROW_THREAD : KT_ROW_RPC;
		key[1] = span->pid >= 0 ? span->pid : span->rpc;
	}
	place = (uintptr_t)kt_map_get(&rows->places, key, sizeof(key));
	if (place)
		return place - 1;
	if (key[1] < 0 || (key[0] != KT_ROW_CPU && rows->count >= MAX_OTHER_ROWS))
		return KT_F_NO_CPU;
	slot = kt_map_slot(&rows->places, key, sizeof(key));
	if (!slot || !kt_reserve(rows->items, rows->room, rows->count + 1)) {
		rows->overflowed = true;
		return KT_F_NO_CPU;
	}
	rows->items[rows->count] = (struct kt_span_row){
		.begin = UINT64_MAX,
		.number = key[0] == KT_ROW_CPU ? span->cpu : -1,
		.kind = key[0],
	};
	kt_map_set_number(slot, ++rows->count);
	return rows->count - 1;
}

void kt_span_rows_label(struct kt_span_rows *rows, uint16_t place, const char *label)
{
	struct kt_span_row *row = &rows->items[place];
	char *rest;
	unsigned long number = strtoul(label, &rest, 10);

	if (row->kind != KT_ROW_RENUMBERED)
		return;
	if (strstr(label, "_AVG"))
		row->kind = KT_ROW_AVERAGE;
	else if (isdigit((unsigned char)*label) && number < KT_MAX_CPUS && !rest[strspn(rest, " ")])
		row->number = (int32_t)number;
}

static bool is_chosen(const struct kt_span_rows *rows, const struct kt_span_row *row)
{
	return row->kind == rows->kind && row->end;
}

static bool have_own_numbers(const struct kt_span_rows *rows)
{
	bool taken[KT_MAX_CPUS] = { 0 };

	for (const struct kt_span_row *row = rows->items; row < rows->items + rows->count; row++) {
		if (!is_chosen(rows, row))
			continue;
		if (row->number < 0 || taken[row->number])
			return false;
		taken[row->number] = true;
	}
	return true;
}

void kt_span_rows_choose(struct kt_span_rows *rows)
{
	bool numbered;

	rows->kind = KT_ROW_KINDS;
	rows->begin = UINT64_MAX;
	if (!rows->count)
		return;
	for (size_t i = 0; i < rows->count; i++)
		if (rows->items[i].end && rows->items[i].kind < rows->kind)
			rows->kind = rows->items[i].kind;
	numbered = have_own_numbers(rows);
	for (struct kt_span_row *row = rows->items; row < rows->items + rows->count; row++) {
		row->cpu = KT_F_NO_CPU;
		if (!is_chosen(rows, row))
			continue;
		if (!numbered && rows->cpus == KT_MAX_CPUS) {
			rows->overflowed = true;
			continue;
		}
		row->cpu = numbered ? (uint32_t)row->number : rows->cpus;
		rows->cpus = kt_later(rows->cpus, row->cpu + 1);
		rows->begin = kt_earlier(rows->begin, row->begin);
		rows->end = kt_later(rows->end, row->end);
		rows->has_tids |= row->has_tids;
	}
}

void kt_span_rows_free(struct kt_span_rows *rows)
{
	kt_map_clear(&rows->places, NULL);
	free(rows->items);
}
