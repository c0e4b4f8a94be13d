// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/chapters.h"

/* A chapter ends at whichever comes first. The page reads at most its spans to find a hit. */
#define CHAPTER_SPANS (1 << 19)
#define CHAPTER_ITEMS KT_CHAPTER_LEAST_SPANS /* in any one table */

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
};

_Static_assert(PLACES + 1 == KT_CHAPTER_COLUMNS, "chapters.h counts them");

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

struct kt_chapters {
	struct table names; /* bare keys: what, and who */
	struct table places;
	struct table moved;
	uint64_t *spans;
	uint64_t *spare; /* as many, for sorting */
	struct kt_extent open;
	struct kt_chapter closed;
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
static void sort_spans(struct kt_chapters *chapters)
{
	uint32_t count = chapters->open.count;
	uint64_t bits = 0;

	for (uint32_t i = 0; i < count; i++)
		bits |= chapters->spans[i];
	while (bits) {
		uint64_t *from = chapters->spans, *to = chapters->spare;
		unsigned int shift = __builtin_ctzll(bits);
		uint32_t next[DIGITS + 1] = { 0 };

		for (uint32_t i = 0; i < count; i++)
			next[(from[i] >> shift) % DIGITS + 1]++;
		for (uint32_t digit = 1; digit < DIGITS; digit++)
			next[digit] += next[digit - 1];
		for (uint32_t i = 0; i < count; i++)
			to[next[(from[i] >> shift) % DIGITS]++] = from[i];
		chapters->spans = to;
		chapters->spare = from;
		bits &= ~((uint64_t)(DIGITS - 1) << shift);
	}
}

/* These two take the items of @name from *@next on. */
static void put_durations(struct kt_chapters *chapters, size_t *next, uint64_t name)
{
	const uint64_t *spans = chapters->spans;
	size_t count = chapters->open.count;

	for (uint64_t last = name << DURATION_BITS;
	     *next < count && spans[*next] >> DURATION_BITS == name;) {
		size_t first = *next;

		while (*next < count && spans[*next] == spans[first])
			++*next;
		kt_column_put(&chapters->closed.columns[DURATIONS], spans[first] - last);
		kt_column_put(&chapters->closed.columns[COUNTS], *next - first);
		last = spans[first];
	}
}

static void put_moved(struct kt_chapters *chapters, size_t *next, uint64_t name)
{
	struct kt_column *column = &chapters->closed.columns[MOVED];
	uint64_t last_ns = chapters->open.start_ns;

	for (; *next < chapters->moved.count && key_at(&chapters->moved, *next) >> 32 == name;
	     ++*next) {
		const struct moved *moved = item_at(&chapters->moved, *next);
		bool is_drawn = moved->drawn_ns != KT_NOT_DRAWN;

		kt_column_put(column, moved->row);
		kt_column_put(column, kt_zigzag((int64_t)(moved->start_ns - last_ns)));
		kt_column_put(column, moved->ns);
		kt_column_put(column, is_drawn ? moved->drawn_ns - moved->start_ns + 1 : 0);
		last_ns = moved->start_ns;
	}
}

static void put_places(struct kt_chapters *chapters)
{
	struct kt_column *column = &chapters->closed.columns[PLACES];
	uint64_t last_key = 0;

	for (size_t i = 0; i < chapters->places.count; i++) {
		const struct place *place = item_at(&chapters->places, i);

		kt_column_put(column, place->key - last_key);
		kt_column_put(column, place->first_ns - chapters->open.start_ns);
		kt_column_put(column, place->last_ns - place->first_ns);
		kt_column_put(column, 64 - __builtin_clzll(place->all_bits | 1));
		last_key = place->key;
	}
}

static struct kt_chapter *end_chapter(struct kt_chapters *chapters)
{
	struct kt_column *columns = chapters->closed.columns;
	size_t span = 0, moved = 0, lengths[KT_CHAPTER_COLUMNS] = { 0 };

	sort_spans(chapters);
	sort(&chapters->moved);
	sort(&chapters->places);
	for (size_t name = 0; name < chapters->names.count; name++) {
		put_durations(chapters, &span, name);
		put_moved(chapters, &moved, name);
		kt_column_put(&columns[NAMES], key_at(&chapters->names, name) >> 32);
		kt_column_put(&columns[NAMES], (uint32_t)key_at(&chapters->names, name));
		/* With these, the page skips the names that do not match. */
		for (int i = DURATIONS; i <= MOVED; i++) {
			kt_column_put(&columns[NAMES], columns[i].len - lengths[i]);
			lengths[i] = columns[i].len;
		}
	}
	put_places(chapters);
	chapters->closed.extent = chapters->open;
	empty(&chapters->names);
	empty(&chapters->places);
	empty(&chapters->moved);
	chapters->open.count = 0;
	return &chapters->closed;
}

static bool chapter_is_full(const struct kt_chapters *chapters)
{
	return chapters->open.count == CHAPTER_SPANS || chapters->names.count == CHAPTER_ITEMS ||
	       chapters->places.count == CHAPTER_ITEMS || chapters->moved.count == CHAPTER_ITEMS;
}

static void add_in_place(struct kt_chapters *chapters, const struct kt_indexed_span *indexed,
			 uint64_t name)
{
	const struct kt_searchable *span = &indexed->span;
	uint64_t ns = span->end_ns - span->start_ns;
	size_t known = chapters->places.count;
	struct place *place = item_at(&chapters->places,
				      find(&chapters->places, key_of(span->what, indexed->row)));

	chapters->spans[chapters->open.count++] = name << DURATION_BITS | ns;
	if (chapters->places.count > known) {
		place->first_ns = span->start_ns;
		place->all_bits = 0;
	}
	place->last_ns = span->start_ns;
	place->all_bits |= ns;
}

static void add_moved(struct kt_chapters *chapters, const struct kt_indexed_span *indexed,
		      uint32_t name)
{
	size_t index = chapters->moved.count++;

	*(struct moved *)item_at(&chapters->moved, index) = (struct moved){
		.key = key_of(name, index),
		.start_ns = indexed->span.start_ns,
		.ns = indexed->span.end_ns - indexed->span.start_ns,
		.drawn_ns = indexed->drawn_ns,
		.row = indexed->row,
	};
}

struct kt_chapter *kt_chapters_add(struct kt_chapters *chapters,
				   const struct kt_indexed_span *spans, size_t count)
{
	struct kt_extent *chapter = &chapters->open;
	struct kt_chapter *closed = NULL;

	for (const struct kt_indexed_span *indexed = spans; indexed < spans + count; indexed++) {
		const struct kt_searchable *span = &indexed->span;
		uint32_t name;

		if (chapter_is_full(chapters))
			closed = end_chapter(chapters);
		if (!chapters->names.count || span->start_ns < chapter->start_ns)
			chapter->start_ns = span->start_ns;
		if (!chapters->names.count || span->start_ns > chapter->end_ns)
			chapter->end_ns = span->start_ns;
		name = find(&chapters->names, key_of(span->what, span->who));
		if (indexed->is_moved || span->end_ns - span->start_ns > LONGEST_NS)
			add_moved(chapters, indexed, name);
		else
			add_in_place(chapters, indexed, name);
	}
	return closed;
}

struct kt_chapter *kt_chapters_finish(struct kt_chapters *chapters)
{
	return chapters->names.count ? end_chapter(chapters) : NULL;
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

struct kt_chapters *kt_chapters_new(void)
{
	struct kt_chapters *chapters = calloc(1, sizeof(*chapters));

	if (!chapters)
		return NULL;
	chapters->open.list = KT_LIST_CHAPTERS;
	for (int i = DURATIONS; i < KT_CHAPTER_COLUMNS; i++)
		chapters->closed.columns[i].noisy = true;
	chapters->spans = malloc(CHAPTER_SPANS * sizeof(*chapters->spans));
	chapters->spare = malloc(CHAPTER_SPANS * sizeof(*chapters->spare));
	if (chapters->spans && chapters->spare &&
	    make_table(&chapters->names, sizeof(uint64_t), true) &&
	    make_table(&chapters->places, sizeof(struct place), true) &&
	    make_table(&chapters->moved, sizeof(struct moved), false))
		return chapters;
	kt_chapters_free(chapters);
	return NULL;
}

void kt_chapters_free(struct kt_chapters *chapters)
{
	if (!chapters)
		return;
	free(chapters->spans);
	free(chapters->spare);
	free_table(&chapters->names);
	free_table(&chapters->places);
	free_table(&chapters->moved);
	kt_columns_free(chapters->closed.columns, KT_CHAPTER_COLUMNS);
	free(chapters);
}
