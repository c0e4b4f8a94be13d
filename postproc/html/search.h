/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The index that lets the page count a search's hits without reading the rows, and then
 * find each by reading few tiles. docs/view.md describes it.
 */
#ifndef KT_HTML_SEARCH_H
#define KT_HTML_SEARCH_H

#include "postproc/html/tiles.h"

struct kt_search;

/* The index's number for a row. The row keeps it, and starts it as 0. */
typedef uint32_t kt_search_row;

struct kt_searchable {
	uint64_t start_ns;
	uint64_t end_ns;
	uint32_t what; /* as in the row's item */
	uint32_t who; /* likewise, if it is part of the span's name; else 0 */
};

/* Returns NULL if memory runs out. If it does so later, @tiles says so. */
struct kt_search *kt_search_new(struct kt_tiles *tiles);
void kt_search_free(struct kt_search *search);

/* A span that its row has with these very times. Each row's come in order. */
void kt_search_add(struct kt_search *search, kt_search_row *row, const struct kt_searchable *span);

#define KT_NOT_DRAWN UINT64_MAX

/* A span that its row has with other times, from @drawn_ns on, or has no room for. */
void kt_search_add_moved(struct kt_search *search, kt_search_row *row,
			 const struct kt_searchable *span, uint64_t drawn_ns);

void kt_search_end_row(struct kt_search *search, kt_search_row row, uint64_t top_tile);

/* Writes the rest, once every row has ended. */
void kt_search_finish(struct kt_search *search);

#endif
