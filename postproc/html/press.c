// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/press.h"

#include "postproc/html/packer.h"
#include "postproc/html/times.h"

#define MOST_PARTS (1 + KT_TILE_MAX_COLUMNS * KT_TIMES_PARTS)
#define MOST_HEADER_NUMBERS (3 + KT_TILE_MAX_COLUMNS * (1 + KT_TIMES_PARTS))
/* A shorter column of times would gain less than its parts cost. */
#define LEAST_SPLIT_BYTES 256
/* Enough to go on for as long as the search index takes to close a chapter. */
#define TILES_UNDER_WAY 32

/* Each worker has its own. */
struct tools {
	struct kt_packer *packer;
	struct kt_column times[KT_TILE_MAX_COLUMNS][KT_TIMES_PARTS];
};

struct tile {
	struct kt_chore chore;
	struct kt_press *press;
	uint64_t start_ns;
	uint32_t items;
	struct kt_column columns[KT_TILE_MAX_COLUMNS];
	size_t column_count;
	struct kt_column packed; /* empty if memory ran out */
};

struct kt_press {
	struct kt_crew *crew;
	struct kt_tile_sink *sink;
	uint64_t tick_ns_q32;
	struct tools tools[KT_MOST_JOBS];
	struct tile tiles[TILES_UNDER_WAY];
	uint64_t begun;
	uint64_t handed_on;
	bool out_of_memory;
};

static void pack(struct kt_chore *chore, unsigned int worker)
{
	struct tile *tile = container_of(chore, struct tile, chore);
	struct tools *tools = &tile->press->tools[worker];
	uint8_t header[MOST_HEADER_NUMBERS * KT_VARINT_MAX_BYTES], *next = header;
	struct kt_column parts[MOST_PARTS];
	size_t part_count = 1;

	next = kt_varint_put(next, tile->start_ns);
	next = kt_varint_put(next, tile->items);
	next = kt_varint_put(next, tile->column_count);
	for (size_t i = 0; i < tile->column_count; i++) {
		const struct kt_column *column = &tile->columns[i];
		bool splits = column->is_times && column->len >= LEAST_SPLIT_BYTES;
		const struct kt_column *own = splits ? tools->times[i] : column;
		uint64_t tick = 0;

		if (splits)
			tick = kt_times_split(column, tile->press->tick_ns_q32, tools->times[i]);
		next = kt_varint_put(next, tick);
		for (int part = 0; part < (splits ? KT_TIMES_PARTS : 1); part++) {
			next = kt_varint_put(next, own[part].len);
			parts[part_count++] = own[part];
		}
	}
	parts[0] = (struct kt_column){ .bytes = header, .len = next - header };
	tools->packer = tools->packer ?: kt_packer_new();
	if (tools->packer)
		kt_packer_pack(tools->packer, parts, part_count, &tile->packed);
}

static void free_columns(struct tile *tile)
{
	kt_columns_free(tile->columns, tile->column_count);
	kt_columns_free(&tile->packed, 1);
}

static void hand_on_oldest(struct kt_press *press)
{
	struct tile *tile = &press->tiles[press->handed_on++ % TILES_UNDER_WAY];

	kt_crew_await(press->crew, &tile->chore);
	press->out_of_memory |= !tile->packed.len;
	if (!press->out_of_memory)
		press->sink->put(press->sink, tile->packed.bytes, tile->packed.len);
	free_columns(tile);
}

static struct kt_column copy_of(const struct kt_column *column)
{
	struct kt_column copy = *column;

	copy.bytes = copy.len ? malloc(copy.len) : NULL;
	if (copy.bytes) {
		memcpy(copy.bytes, column->bytes, copy.len);
	} else if (copy.len) {
		copy.len = 0;
		copy.out_of_memory = true;
	}
	copy.room = copy.len;
	return copy;
}

bool kt_press_put(struct kt_press *press, uint64_t start_ns, uint32_t items,
		  const struct kt_column *columns, size_t count)
{
	struct tile *tile = &press->tiles[press->begun % TILES_UNDER_WAY];

	if (press->begun++ - press->handed_on == TILES_UNDER_WAY)
		hand_on_oldest(press);
	*tile = (struct tile){ { .run = pack }, press, start_ns, items, .column_count = count };
	for (size_t i = 0; i < count; i++)
		tile->columns[i] = copy_of(&columns[i]);
	kt_crew_give(press->crew, &tile->chore);
	return !press->out_of_memory;
}

bool kt_press_flush(struct kt_press *press)
{
	while (press->handed_on < press->begun)
		hand_on_oldest(press);
	return !press->out_of_memory;
}

struct kt_press *kt_press_new(struct kt_crew *crew, struct kt_tile_sink *sink, uint64_t tick_ns_q32)
{
	struct kt_press *press = calloc(1, sizeof(*press));

	if (!press)
		return NULL;
	press->crew = crew;
	press->sink = sink;
	press->tick_ns_q32 = tick_ns_q32;
	return press;
}

void kt_press_free(struct kt_press *press)
{
	if (!press)
		return;
	for (; press->handed_on < press->begun; press->handed_on++) {
		struct tile *tile = &press->tiles[press->handed_on % TILES_UNDER_WAY];

		kt_crew_await(press->crew, &tile->chore);
		free_columns(tile);
	}
	for (struct tools *tools = press->tools; tools < press->tools + KT_MOST_JOBS; tools++) {
		kt_packer_free(tools->packer);
		for (int i = 0; i < KT_TILE_MAX_COLUMNS; i++)
			kt_columns_free(tools->times[i], KT_TIMES_PARTS);
	}
	free(press);
}
