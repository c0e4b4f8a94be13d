// SPDX-License-Identifier: BSD-3-Clause
/* Gathers spans in one batch while the crew indexes the batch before it. */
#include "postproc/html/search.h"

#include "postproc/html/chapters.h"

#define BATCH_SPANS (KT_CHAPTER_LEAST_SPANS / 2)

struct kt_search {
	struct kt_tiles *tiles;
	struct kt_column top_tiles; /* pairs of a row and its tile */
	kt_search_row rows;
	struct kt_indexed_span *next; /* in @filling */
	struct kt_indexed_span *filling;

	/* These are the crew's while it has the chore. */
	struct kt_chore chore;
	struct kt_indexed_span *full;
	size_t full_count;
	struct kt_chapters *chapters;
	struct kt_chapter *closed;
};

static void index_batch(struct kt_chore *chore, __attribute__((unused)) unsigned int worker)
{
	struct kt_search *search = container_of(chore, struct kt_search, chore);

	search->closed = kt_chapters_add(search->chapters, search->full, search->full_count);
}

static void put_chapter(struct kt_search *search, struct kt_chapter *chapter)
{
	if (!chapter)
		return;
	kt_tiles_put(search->tiles, &chapter->extent, chapter->columns, KT_CHAPTER_COLUMNS);
	kt_columns_clear(chapter->columns, KT_CHAPTER_COLUMNS);
}

/* A chapter gets its number here, so a page does not depend on how its threads ran. */
static void await_batch(struct kt_search *search)
{
	kt_crew_await(search->tiles->crew, &search->chore);
	put_chapter(search, search->closed);
}

static void give_batch(struct kt_search *search)
{
	struct kt_indexed_span *batch = search->filling;

	await_batch(search);
	search->full_count = search->next - batch;
	search->filling = search->full;
	search->next = search->filling;
	search->full = batch;
	kt_crew_give(search->tiles->crew, &search->chore);
}

static inline void add(struct kt_search *search, kt_search_row *row,
		       const struct kt_searchable *span, uint64_t drawn_ns, bool is_moved)
{
	if (!*row)
		*row = ++search->rows;
	*search->next++ = (struct kt_indexed_span){ *span, drawn_ns, *row, is_moved };
	if (search->next == search->filling + BATCH_SPANS)
		give_batch(search);
}

void kt_search_add(struct kt_search *search, kt_search_row *row, const struct kt_searchable *span)
{
	add(search, row, span, span->start_ns, false);
}

void kt_search_add_moved(struct kt_search *search, kt_search_row *row,
			 const struct kt_searchable *span, uint64_t drawn_ns)
{
	add(search, row, span, drawn_ns, true);
}

void kt_search_end_row(struct kt_search *search, kt_search_row row, uint64_t top_tile)
{
	if (!row)
		return;
	kt_column_put(&search->top_tiles, row);
	kt_column_put(&search->top_tiles, top_tile);
}

void kt_search_finish(struct kt_search *search)
{
	struct kt_extent rows = { .list = KT_LIST_INDEXED, .count = search->rows };

	give_batch(search);
	await_batch(search);
	put_chapter(search, kt_chapters_finish(search->chapters));
	kt_tiles_put(search->tiles, &rows, &search->top_tiles, 1);
}

struct kt_search *kt_search_new(struct kt_tiles *tiles)
{
	struct kt_search *search = malloc(sizeof(*search));

	if (!search)
		return NULL;
	*search = (struct kt_search){
		.tiles = tiles,
		.filling = malloc(BATCH_SPANS * sizeof(*search->filling)),
		.chore.run = index_batch,
		.full = malloc(BATCH_SPANS * sizeof(*search->full)),
		.chapters = kt_chapters_new(),
	};
	search->next = search->filling;
	if (search->filling && search->full && search->chapters)
		return search;
	kt_search_free(search);
	return NULL;
}

void kt_search_free(struct kt_search *search)
{
	if (!search)
		return;
	kt_crew_await(search->tiles->crew, &search->chore);
	kt_chapters_free(search->chapters);
	kt_columns_free(&search->top_tiles, 1);
	free(search->filling);
	free(search->full);
	free(search);
}
