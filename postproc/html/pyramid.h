/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The tiles of one row. Its items follow each other with no gap. When a tile is
 * full it is written, and a summary of it joins the tile above, so a row keeps only
 * one unfinished tile a level, and a quiet row is a single small tile.
 */
#ifndef KT_HTML_PYRAMID_H
#define KT_HTML_PYRAMID_H

#include "postproc/html/category.h"
#include "postproc/html/labels.h"
#include "postproc/html/search.h"

/* What an item is. */
enum {
	KT_ITEM_MIX, /* several items, which the tile below has */
	KT_ITEM_RUN, /* a thread's stay on a CPU, whose row has the spans */
	KT_ITEM_SPAN, /* plus the index of its label */
};

/* The time of a mix or a run. */
struct kt_shares {
	uint64_t mask; /* the categories whose @ns is set */
	uint64_t ns[KT_CATEGORIES];
};

static inline void kt_shares_add(struct kt_shares *shares, enum kt_category category, uint64_t ns)
{
	shares->ns[category] = ns + (shares->mask >> category & 1 ? shares->ns[category] : 0);
	shares->mask |= 1ULL << category;
}

struct kt_item {
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t what; /* KT_ITEM_* */
	uint32_t who; /* 0, or one more than its thread, CPU or GPU work; or a gauge's value */
	const struct kt_shares *shares; /* NULL for a span */
};

enum kt_row_column {
	KT_ROW_WHAT,
	KT_ROW_WHO,
	KT_ROW_TIMES,
	KT_ROW_DETAILS,
	KT_ROW_CHILDREN,
	KT_ROW_COLUMNS,
};

/* One level, and through @above the rest. Starts as all zeros. */
struct kt_pyramid {
	struct kt_column columns[KT_ROW_COLUMNS];
	struct kt_extent extent;
	uint32_t who; /* of the last item */
	bool small_tiles; /* since there are thousands of rows like it */
	kt_search_row search_row;
	struct kt_pyramid *above;
};

/* What all rows share. */
struct kt_pyramid_output {
	struct kt_tiles tiles;
	struct kt_labels labels;
	struct kt_search *search;
};

/* Makes @item a span with this label. False if memory has run out, now or earlier. */
static inline bool kt_pyramid_label(struct kt_pyramid_output *output, struct kt_label label,
				    struct kt_item *item)
{
	long index = kt_labels_intern(&output->labels, label);

	item->what = KT_ITEM_SPAN + index;
	if (index < 0)
		output->tiles.out_of_memory = true;
	return !output->tiles.out_of_memory;
}

void kt_pyramid_add(struct kt_pyramid *level, struct kt_pyramid_output *output,
		    const struct kt_item *item);

/* Adds a number that belongs to the last item, and that summaries leave out. */
static inline void kt_pyramid_add_detail(struct kt_pyramid *level, uint64_t number)
{
	kt_column_put(&level->columns[KT_ROW_DETAILS], number);
}

#define KT_NO_TILE UINT64_MAX

/* Writes the rest. Returns the number of the top tile, or KT_NO_TILE if the row is empty. */
uint64_t kt_pyramid_finish(struct kt_pyramid *level, struct kt_pyramid_output *output);
void kt_pyramid_free(struct kt_pyramid *level);

#endif
