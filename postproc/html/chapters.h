/* SPDX-License-Identifier: BSD-3-Clause */
/* Sorts spans into the chapters of the search index. It shares nothing, so any thread may run it. */
#ifndef KT_HTML_CHAPTERS_H
#define KT_HTML_CHAPTERS_H

#include "postproc/html/search.h"

#define KT_CHAPTER_COLUMNS 5

/* Of so many spans in a row, at most one closes a chapter. */
#define KT_CHAPTER_LEAST_SPANS (1 << 16)

struct kt_indexed_span {
	struct kt_searchable span;
	uint64_t drawn_ns; /* if it @is_moved */
	kt_search_row row;
	bool is_moved;
};

/* The chapter closed last. Its taker clears the columns. */
struct kt_chapter {
	struct kt_extent extent;
	struct kt_column columns[KT_CHAPTER_COLUMNS];
};

struct kt_chapters;

/* Returns NULL if memory runs out. */
struct kt_chapters *kt_chapters_new(void);
void kt_chapters_free(struct kt_chapters *chapters);

/* These two return the chapter that they closed, or NULL. */
struct kt_chapter *kt_chapters_add(struct kt_chapters *chapters,
				   const struct kt_indexed_span *spans, size_t count);
struct kt_chapter *kt_chapters_finish(struct kt_chapters *chapters);

#endif
