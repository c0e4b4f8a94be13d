// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/search.h"

/* A chapter ends at whichever comes first. The page reads at most its spans to find a hit. */
#define CHAPTER_SPANS (1 << 19)
#define CHAPTER_ITEMS (1 << 16) /* in any one table */

/* A span is one word: the index of its name, and then its duration. */
#define DURATION_BITS 48
#define LONGEST_NS ((1ULL << DURATION_BITS) - 1)

#define DIGIT_BITS 11
#define DIGITS (1U << DIGIT_BITS)
#define SLOT_BITS 17
#define SLOTS (1U << SLOT_BITS)
#define GOLDEN_RATIO_64 0x9e3779b97f4a7c15ULL

enum chapter_column {
	NAMES,
	DURATIONS,
	COUNTS,
	MOVED,
	PLACES,
	CHAPTER_COLUMNS
};

/* Tables are searched and sorted by this. */
static uint64_t key_of(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

/* The spans of one label in one row. */
struct place {
	uint64_t key;
	uint64_t first_ns; /* both are starts */
	uint64_t last_ns;
	uint64_t all_bits; /* of their durations, which is a bound on the longest */
};

struct moved {
	uint64_t key; /* the index of its name, and its own */
	uint64_t start_ns;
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
	struct table names; /* bare keys: what, and who */
	struct table places;
	struct table moved;
	uint64_t *spans;
	uint64_t *spare; /* as many, for sorting */
	struct kt_extent chapter;
	struct kt_column columns[CHAPTER_COLUMNS];
	struct kt_column top_tiles; /* pairs of a row and its tile */
	kt_search_row rows;
};

static void *item_at(const struct table *table, size_t index)
{
	return table->items + index * table->item_bytes;
}

static uint64_t key_at(const struct table *table, size_t index)
{
	return *(const uint64_t *)item_at(table, index);
}

/* The index of the item with @key. Of a new item, only that is set. */
static inline uint32_t find(struct table *table, uint64_t key)
{
	for (uint32_t i = (key ^ key >> 29) * GOLDEN_RATIO_64 >> (64 - SLOT_BITS);; i++) {
		uint32_t *slot = &table->slots[i % SLOTS];

		if (!*slot) {
			*(uint64_t *)item_at(table, table->count) = key;
			*slot = ++table->count;
		}
		if (key_at(table, *slot - 1) == key)
			return *slot - 1;
	}
}

static int compare_keys(const void *a, const void *b)
{
	return kt_order(*(const uint64_t *)a, *(const uint64_t *)b);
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

/* A radix sort, which skips the bits that no span has. */
static void sort_spans(struct kt_search *search)
{
	uint32_t count = search->chapter.count;
	uint64_t bits = 0;

	for (uint32_t i = 0; i < count; i++)
		bits |= search->spans[i];
	while (bits) {
		uint64_t *from = search->spans, *to = search->spare;
		unsigned int shift = __builtin_ctzll(bits);
		uint32_t next[DIGITS + 1] = { 0 };

		for (uint32_t i = 0; i < count; i++)
			next[(from[i] >> shift) % DIGITS + 1]++;
		for (uint32_t digit = 1; digit < DIGITS; digit++)
			next[digit] += next[digit - 1];
		for (uint32_t i = 0; i < count; i++)
			to[next[(from[i] >> shift) % DIGITS]++] = from[i];
		search->spans = to;
		search->spare = from;
		bits &= ~((uint64_t)(DIGITS - 1) << shift);
	}
}

/* These two take the items of @name from *@next on. */
static void put_durations(struct kt_search *search, size_t *next, uint64_t name)
{
	const uint64_t *spans = search->spans;
	size_t count = search->chapter.count;

	for (uint64_t last = name << DURATION_BITS;
	     *next < count && spans[*next] >> DURATION_BITS == name;) {
		size_t first = *next;

		while (*next < count && spans[*next] == spans[first])
			++*next;
		kt_column_put(&search->columns[DURATIONS], spans[first] - last);
		kt_column_put(&search->columns[COUNTS], *next - first);
		last = spans[first];
	}
}

static void put_moved(struct kt_search *search, size_t *next, uint64_t name)
{
	struct kt_column *column = &search->columns[MOVED];
	uint64_t last_ns = search->chapter.start_ns;

	for (; *next < search->moved.count && key_at(&search->moved, *next) >> 32 == name;
	     ++*next) {
		const struct moved *moved = item_at(&search->moved, *next);
		bool is_drawn = moved->drawn_ns != KT_NOT_DRAWN;

		kt_column_put(column, moved->row);
		kt_column_put(column, kt_zigzag((int64_t)(moved->start_ns - last_ns)));
		kt_column_put(column, moved->ns);
		kt_column_put(column, is_drawn ? moved->drawn_ns - moved->start_ns + 1 : 0);
		last_ns = moved->start_ns;
	}
}

static void put_places(struct kt_search *search)
{
	struct kt_column *column = &search->columns[PLACES];
	uint64_t last_key = 0;

	for (size_t i = 0; i < search->places.count; i++) {
		const struct place *place = item_at(&search->places, i);

		kt_column_put(column, place->key - last_key);
		kt_column_put(column, place->first_ns - search->chapter.start_ns);
		kt_column_put(column, place->last_ns - place->first_ns);
		kt_column_put(column, 64 - __builtin_clzll(place->all_bits | 1));
		last_key = place->key;
	}
}

static void end_chapter(struct kt_search *search)
{
	struct kt_column *columns = search->columns;
	size_t span = 0, moved = 0, lengths[CHAPTER_COLUMNS] = { 0 };

	sort_spans(search);
	sort(&search->moved);
	sort(&search->places);
	for (size_t name = 0; name < search->names.count; name++) {
		put_durations(search, &span, name);
		put_moved(search, &moved, name);
		kt_column_put(&columns[NAMES], key_at(&search->names, name) >> 32);
		kt_column_put(&columns[NAMES], (uint32_t)key_at(&search->names, name));
		/* With these, the page skips the names that do not match. */
		for (int i = DURATIONS; i <= MOVED; i++) {
			kt_column_put(&columns[NAMES], columns[i].len - lengths[i]);
			lengths[i] = columns[i].len;
		}
	}
	put_places(search);
	kt_tiles_put(search->tiles, &search->chapter, columns, CHAPTER_COLUMNS);
	kt_columns_clear(columns, CHAPTER_COLUMNS);
	empty(&search->names);
	empty(&search->places);
	empty(&search->moved);
	search->chapter.count = 0;
}

static bool chapter_is_full(const struct kt_search *search)
{
	return search->chapter.count == CHAPTER_SPANS || search->names.count == CHAPTER_ITEMS ||
	       search->places.count == CHAPTER_ITEMS || search->moved.count == CHAPTER_ITEMS;
}

static void start_span(struct kt_search *search, kt_search_row *row, uint64_t start_ns)
{
	struct kt_extent *chapter = &search->chapter;

	if (chapter_is_full(search))
		end_chapter(search);
	if (!search->names.count || start_ns < chapter->start_ns)
		chapter->start_ns = start_ns;
	if (!search->names.count || start_ns > chapter->end_ns)
		chapter->end_ns = start_ns;
	if (!*row)
		*row = ++search->rows;
}

void kt_search_add(struct kt_search *search, kt_search_row *row, const struct kt_searchable *span)
{
	uint64_t ns = span->end_ns - span->start_ns, name;
	struct place *place;
	size_t known;

	if (ns > LONGEST_NS) {
		kt_search_add_moved(search, row, span, span->start_ns);
		return;
	}
	start_span(search, row, span->start_ns);
	name = find(&search->names, key_of(span->what, span->who));
	search->spans[search->chapter.count++] = name << DURATION_BITS | ns;

	known = search->places.count;
	place = item_at(&search->places, find(&search->places, key_of(span->what, *row)));
	if (search->places.count > known) {
		place->first_ns = span->start_ns;
		place->all_bits = 0;
	}
	place->last_ns = span->start_ns;
	place->all_bits |= ns;
}

void kt_search_add_moved(struct kt_search *search, kt_search_row *row,
			 const struct kt_searchable *span, uint64_t drawn_ns)
{
	size_t index;

	start_span(search, row, span->start_ns);
	index = search->moved.count++;
	*(struct moved *)item_at(&search->moved, index) = (struct moved){
		.key = key_of(find(&search->names, key_of(span->what, span->who)), index),
		.start_ns = span->start_ns,
		.ns = span->end_ns - span->start_ns,
		.drawn_ns = drawn_ns,
		.row = *row,
	};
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

	if (search->names.count)
		end_chapter(search);
	kt_tiles_put(search->tiles, &rows, &search->top_tiles, 1);
}

static bool make_table(struct table *table, size_t item_bytes, bool hashed)
{
	_Static_assert(2 * CHAPTER_ITEMS <= SLOTS, "a table is at most half full");
	_Static_assert(CHAPTER_ITEMS <= 1 << (64 - DURATION_BITS), "a span has room for its name");
	table->item_bytes = item_bytes;
	table->items = malloc(CHAPTER_ITEMS * item_bytes);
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
	search->spans = malloc(CHAPTER_SPANS * sizeof(*search->spans));
	search->spare = malloc(CHAPTER_SPANS * sizeof(*search->spare));
	if (search->spans && search->spare && make_table(&search->names, sizeof(uint64_t), true) &&
	    make_table(&search->places, sizeof(struct place), true) &&
	    make_table(&search->moved, sizeof(struct moved), false))
		return search;
	kt_search_free(search);
	return NULL;
}

void kt_search_free(struct kt_search *search)
{
	if (!search)
		return;
	free(search->spans);
	free(search->spare);
	free_table(&search->names);
	free_table(&search->places);
	free_table(&search->moved);
	kt_columns_free(search->columns, CHAPTER_COLUMNS);
	kt_columns_free(&search->top_tiles, 1);
	free(search);
}
