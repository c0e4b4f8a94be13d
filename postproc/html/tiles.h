/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts finished tiles into the page. docs/viewer.md describes the format. */
#ifndef KT_HTML_TILES_H
#define KT_HTML_TILES_H

#include <stdio.h>

#include "postproc/html/packer.h"

/* A tile is written once it has this many items. */
#define KT_TILE_ITEMS 4096
#define KT_TILE_MAX_COLUMNS 8

struct kt_tiles {
	FILE *out;
	struct kt_packer *packer;
	uint64_t count;
	bool out_of_memory; /* since then, the page is not to be used */
};

/* What a tile holds. The page finds the tiles of a @list by this, and not through a parent. */
struct kt_extent {
	const char *list;
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t count;
};

/* Returns the tile's number. */
uint64_t kt_tiles_put(struct kt_tiles *tiles, const struct kt_extent *extent,
		      const struct kt_column *columns, size_t count);

#endif
