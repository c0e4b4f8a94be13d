// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/stack_tiles.h"

#include <inttypes.h>

#include "postproc/html/texts.h"

#define STACKS_PER_TILE 2048U
/* A C++ name can take megabytes. */
#define MOST_NAME_BYTES 1024

enum {
	FRAMES,
	TEXTS,
	COLUMNS
};

static void put_stack(struct kt_column *column, struct kt_texts *texts, struct kt_stacks *stacks,
		      uint32_t id)
{
	const struct kt_stack_frame *frames;
	size_t depth = kt_stacks_frames(stacks, id, &frames);

	kt_column_put(column, depth);
	for (size_t i = 0; i < depth; i++) {
		uint64_t file = kt_texts_number(texts, frames[i].file, &column->out_of_memory);

		kt_column_put(column,
			      kt_texts_number(texts, frames[i].name, &column->out_of_memory));
		kt_column_put(column, file << 1 | frames[i].kernel);
	}
}

static uint64_t put_tile(struct kt_tiles *tiles, struct kt_stacks *stacks, uint32_t first_id,
			 uint32_t count)
{
	struct kt_column columns[COLUMNS] = { 0 };
	struct kt_texts texts = { 0 };
	uint64_t tile;

	for (uint32_t i = 0; i < count; i++)
		put_stack(&columns[FRAMES], &texts, stacks, first_id + i);
	for (size_t i = 0; i < texts.count; i++)
		kt_column_put_line(&columns[TEXTS], texts.items[i],
				   strnlen(texts.items[i], MOST_NAME_BYTES));
	tile = kt_tiles_put(tiles, &(struct kt_extent){ .count = count }, columns, COLUMNS);
	kt_texts_clear(&texts);
	kt_columns_free(columns, COLUMNS);
	return tile;
}

void kt_put_stacks(FILE *out, struct kt_stacks *stacks, struct kt_tiles *tiles)
{
	uint32_t count = kt_stacks_count(stacks);

	fprintf(out, "{\"perTile\":%u,\"sampleNs\":%" PRIu64 ",\"recorded\":%s,\"tiles\":[",
		STACKS_PER_TILE, kt_stacks_sample_ns(stacks),
		kt_stacks_recorded(stacks) ? "true" : "false");
	for (uint32_t done = 0; done < count; done += STACKS_PER_TILE) {
		uint32_t more = count - done < STACKS_PER_TILE ? count - done : STACKS_PER_TILE;

		fprintf(out, "%s%" PRIu64, done ? "," : "",
			put_tile(tiles, stacks, done + 1, more));
	}
	fputs("]}", out);
}
