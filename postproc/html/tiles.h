/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers finished tiles and hands them on. docs/page-format.md describes them. */
#ifndef KT_HTML_TILES_H
#define KT_HTML_TILES_H

#include <stdio.h>

#include "format/machine.h"
#include "postproc/html/press.h"

/* A tile is written once it has this many items. */
#define KT_TILE_ITEMS 4096
#define KT_SMALL_TILE_ITEMS 1024

/* How a tile names a thread: one more than its index, or 0 if it is idle or unknown. */
static inline uint32_t kt_who_is(const struct kt_thread *thread)
{
	return thread && thread->task.tid ? thread->index + 1 : 0;
}

/* The page finds the tiles of a list by their times, and those of a row through their parents. */
enum kt_list {
	KT_NO_LIST,
	KT_LIST_MARKS,
	KT_LIST_WAKEUPS,
	KT_LIST_SAMPLES,
	KT_LIST_LAUNCHES,
	KT_LIST_WAITS,
	KT_LIST_RANGES,
	KT_LIST_CHAPTERS,
	KT_LIST_INDEXED,
	KT_LISTS,
};

/* What a tile holds. */
struct kt_extent {
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t count;
	enum kt_list list;
};

struct kt_listed_tile {
	struct kt_extent extent;
	uint64_t tile;
};

struct kt_tiles {
	struct kt_crew *crew;
	struct kt_press *press;
	uint64_t count;
	struct kt_listed_tile *listed;
	size_t listed_count;
	size_t listed_room;
	bool out_of_memory; /* since then, the page is not to be used */
};

/* Returns false if memory runs out. Free them either way. */
bool kt_tiles_init(struct kt_tiles *tiles, struct kt_tile_sink *sink, uint64_t tick_ns_q32);

/* Returns the tile's number. */
uint64_t kt_tiles_put(struct kt_tiles *tiles, const struct kt_extent *extent,
		      const struct kt_column *columns, size_t count);

/* Returns once the sink has them all; false if memory has run out. */
bool kt_tiles_flush(struct kt_tiles *tiles);

/* Writes a JSON object with the tiles of each list. */
void kt_tiles_put_lists(FILE *out, const struct kt_tiles *tiles);

void kt_tiles_free(struct kt_tiles *tiles);

#endif
