/* SPDX-License-Identifier: BSD-3-Clause */
/* What "kutrace view" serves: a page with no tiles in it, and the tiles, which lie in $TMPDIR. */
#ifndef KT_SERVE_SITE_H
#define KT_SERVE_SITE_H

#include "postproc/html/page.h"

/* Starts as all zeros. */
struct kt_site {
	struct kt_tile_sink sink;
	char *page;
	size_t page_len;
	FILE *tiles;
	uint64_t *tile_ends; /* the offset after each */
	size_t tile_count;
	size_t tile_room;
	int error; /* the errno of the first tile that was not kept */
};

/* Plays @trace. Returns false, having said why. Free the site either way. */
bool kt_site_build(struct kt_site *site, struct kt_trace *trace);
void kt_site_free(struct kt_site *site);

/*
 * Reads the tiles in a @list such as "7,12,3", each after its length as 32 bits, little-endian.
 * Returns memory to free, or NULL with errno, which is ENOENT for a bad list.
 */
void *kt_site_read_tiles(const struct kt_site *site, const char *list, size_t *len);

#endif
