// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/search.h"

/* A chapter ends at whichever comes first. The page reads at most its spans to find a hit. */
#define CHAPTER_SPANS (1 << 19)
#define CHAPTER_BINS (1 << 16)
#define CHAPTER_MOVED (1 << 15)

#define SLOT_BITS 17
#define SLOTS (1U << SLOT_BITS)
#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15ULL

enum chapter_column {
	NAMES,
	DURATIONS,
	COUNTS,
	PLACES,
	MOVED,
	CHAPTER_COLUMNS
};

/* What each table is sorted by. */
struct key {
	uint64_t name;
	uint64_t rest;
};

/* The spans of one name and one duration, which is the rest of the key. */
struct bin {
	struct key key;
	uint32_t count;
};

/* The spans of one name in one row, which is the rest of the key. */
struct place {
	struct key key;
	uint64_t first_ns; /* both are starts */
	uint64_t last_ns;
	uint64_t shortest_ns;
	uint64_t longest_ns;
};

struct moved {
	struct key key; /* the rest is its start */
	uint64_t ns;
	uint64_t drawn_ns;
	kt_search_row row;
};

/* Items that start with a key. With @slots, they can be found by it. */
struct table {
	char *items;
	size_t item_bytes;
	size_t count;
	uint32_t *slots; /* indexes plus one */
};

struct kt_search {
	struct kt_tiles *tiles;
	struct table bins;
	struct table places;
	struct table moved;
	struct kt_extent chapter;
	struct kt_column columns[CHAPTER_COLUMNS];
	struct kt_column top_tiles; /* pairs of a row and its tile */
	kt_search_row rows;
};

static void *item_at(const struct table *table, size_t index)
{
	return table->items + index * table->item_bytes;
}

static void *append(struct table *table, struct key key)
{
	struct key *item = memset(item_at(table, table->count++), 0, table->item_bytes);

	*item = key;
	return item;
}

/* A new item is all zeros, but for its key. */
static inline void *find(struct table *table, struct key key)
{
	uint64_t hash = (key.name * GOLDEN_RATIO_64 + key.rest) * GOLDEN_RATIO_64;

	for (uint32_t i = hash >> (64 - SLOT_BITS);; i++) {
		uint32_t *slot = &table->slots[i % SLOTS];
		struct key *item;

		if (!*slot) {
			*slot = table->count + 1;
			return append(table, key);
		}
		item = item_at(table, *slot - 1);
		if (item->name == key.name && item->rest == key.rest)
			return item;
	}
}

static int compare_keys(const void *left, const void *right)
{
	const struct key *a = left, *b = right;

	return kt_order(a->name, b->name) ?: kt_order(a->rest, b->rest);
}

static void sort(struct table *table)
{
	qsort(table->items, table->count, table->item_bytes, compare_keys);
}

static void empty(struct table *table)
{
	table->count = 0;
	if (table->slots)
		memset(table->slots, 0, SLOTS * sizeof(*table->slots));
}

/* The item at *@next, which is then passed, if it has @name. */
static const void *take(const struct table *table, size_t *next, uint64_t name)
{
	const struct key *item = item_at(table, *next);

	if (*next == table->count || item->name != name)
		return NULL;
	++*next;
	return item;
}

static void put_bins(struct kt_search *search, size_t *next, uint64_t name)
{
	struct kt_column *columns = search->columns;
	uint64_t last_ns = 0;

	for (const struct bin *bin; (bin = take(&search->bins, next, name));) {
		kt_column_put(&columns[DURATIONS], bin->key.rest - last_ns);
		kt_column_put(&columns[COUNTS], bin->count);
		last_ns = bin->key.rest;
	}
}

static unsigned int bit_length(uint64_t number)
{
	return number ? 64 - __builtin_clzll(number) : 0;
}

static void put_places(struct kt_search *search, size_t *next, uint64_t name)
{
	struct kt_column *column = &search->columns[PLACES];

	for (const struct place *place; (place = take(&search->places, next, name));) {
		kt_column_put(column, place->key.rest);
		kt_column_put(column, place->first_ns - search->chapter.start_ns);
		kt_column_put(column, place->last_ns - place->first_ns);
		kt_column_put(column, bit_length(place->shortest_ns));
		kt_column_put(column, bit_length(place->longest_ns));
	}
}

static void put_moved(struct kt_search *search, size_t *next, uint64_t name)
{
	struct kt_column *column = &search->columns[MOVED];
	uint64_t last_ns = search->chapter.start_ns;

	for (const struct moved *moved; (moved = take(&search->moved, next, name));) {
		uint64_t start_ns = moved->key.rest;

		kt_column_put(column, moved->row);
		kt_column_put(column, start_ns - last_ns);
		kt_column_put(column, moved->ns);
		kt_column_put(column,
			      moved->drawn_ns == KT_NOT_DRAWN ? 0 : moved->drawn_ns - start_ns + 1);
		last_ns = start_ns;
	}
}

static void end_chapter(struct kt_search *search)
{
	struct kt_column *columns = search->columns;
	size_t bin = 0, place = 0, moved = 0, lengths[CHAPTER_COLUMNS] = { 0 };

	sort(&search->bins);
	sort(&search->places);
	sort(&search->moved);
	while (bin < search->bins.count) {
		uint64_t name = ((const struct key *)item_at(&search->bins, bin))->name;

		put_bins(search, &bin, name);
		put_places(search, &place, name);
		put_moved(search, &moved, name);
		kt_column_put(&columns[NAMES], name >> 32);
		kt_column_put(&columns[NAMES], (uint32_t)name);
		/* With these, the page skips the names that do not match. */
		for (int i = DURATIONS; i < CHAPTER_COLUMNS; i++) {
			kt_column_put(&columns[NAMES], columns[i].len - lengths[i]);
			lengths[i] = columns[i].len;
		}
	}
	kt_tiles_put(search->tiles, &search->chapter, search->columns, CHAPTER_COLUMNS);
	kt_columns_clear(search->columns, CHAPTER_COLUMNS);
	empty(&search->bins);
	empty(&search->places);
	empty(&search->moved);
	search->chapter.count = 0;
}

static bool chapter_is_full(const struct kt_search *search)
{
	return search->chapter.count == CHAPTER_SPANS || search->bins.count == CHAPTER_BINS ||
	       search->places.count == CHAPTER_BINS || search->moved.count == CHAPTER_MOVED;
}

/* Returns the span's name. */
static uint64_t count_span(struct kt_search *search, kt_search_row *row,
			   const struct kt_searchable *span)
{
	uint64_t name = (uint64_t)span->what << 32 | span->who;
	struct kt_extent *chapter = &search->chapter;
	struct bin *bin;

	if (chapter_is_full(search))
		end_chapter(search);
	if (!chapter->count++)
		chapter->start_ns = chapter->end_ns = span->start_ns;
	if (span->start_ns < chapter->start_ns)
		chapter->start_ns = span->start_ns;
	if (span->start_ns > chapter->end_ns)
		chapter->end_ns = span->start_ns;
	if (!*row)
		*row = ++search->rows;
	bin = find(&search->bins, (struct key){ name, span->end_ns - span->start_ns });
	bin->count++;
	return name;
}

void kt_search_add(struct kt_search *search, kt_search_row *row, const struct kt_searchable *span)
{
	uint64_t name = count_span(search, row, span), ns = span->end_ns - span->start_ns;
	size_t known = search->places.count;
	struct place *place = find(&search->places, (struct key){ name, *row });

	if (search->places.count > known) {
		place->first_ns = span->start_ns;
		place->shortest_ns = ns;
	}
	place->last_ns = span->start_ns;
	if (ns < place->shortest_ns)
		place->shortest_ns = ns;
	if (ns > place->longest_ns)
		place->longest_ns = ns;
}

void kt_search_add_moved(struct kt_search *search, kt_search_row *row,
			 const struct kt_searchable *span, uint64_t drawn_ns)
{
	uint64_t name = count_span(search, row, span);
	struct moved *moved = append(&search->moved, (struct key){ name, span->start_ns });

	moved->ns = span->end_ns - span->start_ns;
	moved->drawn_ns = drawn_ns;
	moved->row = *row;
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

	if (search->chapter.count)
		end_chapter(search);
	kt_tiles_put(search->tiles, &rows, &search->top_tiles, 1);
}

static bool make_table(struct table *table, size_t item_bytes, size_t room, bool hashed)
{
	_Static_assert(2 * CHAPTER_BINS <= SLOTS, "a table is at most half full");
	table->item_bytes = item_bytes;
	table->items = malloc(room * item_bytes);
	table->slots = hashed ? calloc(SLOTS, sizeof(*table->slots)) : NULL;
	return table->items && (table->slots || !hashed);
}

static void free_table(struct table *table)
{
	free(table->items);
	free(table->slots);
}

struct kt_search *kt_search_new(struct kt_tiles *tiles)
{
	struct kt_search *search = calloc(1, sizeof(*search));

	if (!search)
		return NULL;
	search->tiles = tiles;
	search->chapter.list = KT_LIST_CHAPTERS;
	for (int i = DURATIONS; i < CHAPTER_COLUMNS; i++)
		search->columns[i].noisy = true;
	if (make_table(&search->bins, sizeof(struct bin), CHAPTER_BINS, true) &&
	    make_table(&search->places, sizeof(struct place), CHAPTER_BINS, true) &&
	    make_table(&search->moved, sizeof(struct moved), CHAPTER_MOVED, false))
		return search;
	kt_search_free(search);
	return NULL;
}

void kt_search_free(struct kt_search *search)
{
	if (!search)
		return;
	free_table(&search->bins);
	free_table(&search->places);
	free_table(&search->moved);
	kt_columns_free(search->columns, CHAPTER_COLUMNS);
	kt_columns_free(&search->top_tiles, 1);
	free(search);
}
