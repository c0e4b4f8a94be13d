// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/pyramid.h"

/*
 * No mix in a tile's summary is longer than this fraction of the tile. So the page
 * needs a tile only once it is this many pixels wide, however uneven its items are.
 */
#define SUMMARY_STEPS 128

#define for_each_category(category, mask)                                                          \
	for (uint64_t rest_ = (mask), category; rest_ && ((category) = __builtin_ctzll(rest_), 1); \
	     rest_ &= rest_ - 1)

/* Reads back the items of an unfinished tile. */
struct reader {
	const uint8_t *what;
	const uint8_t *who;
	const uint8_t *times;
	struct kt_item item;
	struct kt_shares shares; /* of a span too */
};

/* Neighbours that will be one item of a summary. */
struct group {
	struct kt_item item;
	struct kt_shares shares;
	uint64_t lead_ns; /* of item.who, in a majority vote */
	double mean; /* of a gauge */
};

static void append(struct kt_pyramid *level, const struct kt_item *item)
{
	struct kt_column *times = &level->columns[KT_ROW_TIMES];
	bool new_who = item->who != level->who;

	if (!level->extent.count++)
		level->extent.start_ns = item->start_ns;
	level->extent.end_ns = item->end_ns;
	level->who = item->who;

	kt_column_put(&level->columns[KT_ROW_WHAT], (uint64_t)item->what << 1 | new_who);
	if (new_who)
		kt_column_put(&level->columns[KT_ROW_WHO], item->who);
	if (item->what >= KT_ITEM_SPAN) {
		kt_column_put(times, item->end_ns - item->start_ns);
		return;
	}
	kt_column_put(&level->columns[KT_ROW_WHAT], item->shares->mask);
	for_each_category(category, item->shares->mask)
		kt_column_put(times, item->shares->ns[category]);
}

static void read_item(struct reader *reader, const struct kt_labels *labels)
{
	uint64_t head = kt_varint_take(&reader->what);
	struct kt_item *item = &reader->item;

	item->what = head >> 1;
	if (head & 1)
		item->who = kt_varint_take(&reader->who);
	if (item->what >= KT_ITEM_SPAN)
		reader->shares.mask = 1ULL << labels->items[item->what - KT_ITEM_SPAN].category;
	else
		reader->shares.mask = kt_varint_take(&reader->what);
	item->start_ns = item->end_ns;
	for_each_category(category, reader->shares.mask)
	{
		reader->shares.ns[category] = kt_varint_take(&reader->times);
		item->end_ns += reader->shares.ns[category];
	}
}

/* The weighted Boyer-Moore vote: whoever has most of the busy time wins. */
static void vote(struct group *group, uint32_t who, uint64_t ns)
{
	if (who == group->item.who) {
		group->lead_ns += ns;
	} else if (ns > group->lead_ns) {
		group->item.who = who;
		group->lead_ns = ns - group->lead_ns;
	} else {
		group->lead_ns -= ns;
	}
}

/* The group's shares already include the item's @ns. */
static void gauge(struct group *group, enum kt_category category, uint32_t value, uint64_t ns)
{
	double weight = (double)ns / (double)group->shares.ns[category];

	group->mean += (value - group->mean) * weight;
	if (category != KT_CATEGORY_DEPTH)
		group->item.who = (uint32_t)(2 * group->mean + 1) / 2;
	else if (value > group->item.who)
		group->item.who = value;
}

static void join(struct group *group, const struct reader *reader)
{
	uint64_t busy_ns = 0;

	if (group->shares.mask) {
		group->item.what = KT_ITEM_MIX;
		group->item.end_ns = reader->item.end_ns;
	} else {
		group->item = reader->item;
		group->item.shares = &group->shares;
		group->lead_ns = 0;
	}
	for_each_category(category, reader->shares.mask)
	{
		kt_shares_add(&group->shares, category, reader->shares.ns[category]);
		if (kt_category_is_gauge(category))
			gauge(group, category, reader->item.who, reader->shares.ns[category]);
		else if (kt_category_is_busy(category))
			busy_ns += reader->shares.ns[category];
	}
	if (reader->item.who && busy_ns)
		vote(group, reader->item.who, busy_ns);
}

/* An item that joins no other goes up as it is, so a long span keeps its name. */
static void summarize(const struct kt_pyramid *level, const struct kt_labels *labels, uint64_t tile)
{
	uint64_t step_ns = (level->extent.end_ns - level->extent.start_ns) / SUMMARY_STEPS;
	struct kt_pyramid *above = level->above;
	uint32_t first = above->extent.count;
	struct group group = { .item.shares = &group.shares };
	struct reader reader = {
		.what = level->columns[KT_ROW_WHAT].bytes,
		.who = level->columns[KT_ROW_WHO].bytes,
		.times = level->columns[KT_ROW_TIMES].bytes,
		.item.end_ns = level->extent.start_ns,
	};

	for (uint32_t i = 0; i < level->extent.count; i++) {
		read_item(&reader, labels);
		if (i && reader.item.end_ns - group.item.start_ns > step_ns) {
			append(above, &group.item);
			group.shares.mask = 0;
		}
		join(&group, &reader);
	}
	append(above, &group.item);
	kt_column_put(&above->columns[KT_ROW_CHILDREN], tile);
	kt_column_put(&above->columns[KT_ROW_CHILDREN], above->extent.count - first);
}

static uint64_t put_tile(struct kt_pyramid *level, struct kt_pyramid_output *output)
{
	level->columns[KT_ROW_TIMES].is_times = true;
	return kt_tiles_put(&output->tiles, &level->extent, level->columns, KT_ROW_COLUMNS);
}

static bool is_full(const struct kt_pyramid *level)
{
	return level->extent.count >= (level->small_tiles ? KT_SMALL_TILE_ITEMS : KT_TILE_ITEMS);
}

static void flush(struct kt_pyramid *level, struct kt_pyramid_output *output)
{
	uint64_t tile = put_tile(level, output);

	if (!level->above)
		level->above = calloc(1, sizeof(*level->above));
	if (!level->above)
		output->tiles.out_of_memory = true;
	if (!output->tiles.out_of_memory) {
		level->above->small_tiles = level->small_tiles;
		if (is_full(level->above))
			flush(level->above, output);
		summarize(level, &output->labels, tile);
	}
	kt_columns_clear(level->columns, KT_ROW_COLUMNS);
	level->extent.count = 0;
	level->who = 0;
}

void kt_pyramid_add(struct kt_pyramid *level, struct kt_pyramid_output *output,
		    const struct kt_item *item)
{
	if (is_full(level))
		flush(level, output);
	append(level, item);
}

uint64_t kt_pyramid_finish(struct kt_pyramid *level, struct kt_pyramid_output *output)
{
	kt_search_row search_row = level->search_row;
	uint64_t top_tile;

	for (; level->above; level = level->above)
		flush(level, output);
	top_tile = level->extent.count ? put_tile(level, output) : KT_NO_TILE;
	kt_search_end_row(output->search, search_row, top_tile);
	return top_tile;
}

void kt_pyramid_free(struct kt_pyramid *level)
{
	kt_columns_free(level->columns, KT_ROW_COLUMNS);
	if (level->above)
		kt_pyramid_free(level->above);
	free(level->above);
}
