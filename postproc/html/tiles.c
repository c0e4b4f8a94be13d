// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/tiles.h"

#include <inttypes.h>

#define MOST_PARTS (1 + KT_TILE_MAX_COLUMNS * KT_TIMES_PARTS)
#define MOST_HEADER_NUMBERS (3 + KT_TILE_MAX_COLUMNS * (1 + KT_TIMES_PARTS))
/* A shorter column of times would gain less than its parts cost. */
#define LEAST_SPLIT_BYTES 256

uint64_t kt_tiles_put(struct kt_tiles *tiles, const struct kt_extent *extent,
		      const struct kt_column *columns, size_t count)
{
	uint8_t header[MOST_HEADER_NUMBERS * KT_VARINT_MAX_BYTES], *next = header;
	struct kt_column parts[MOST_PARTS];
	const uint8_t *packed;
	size_t len, part_count = 1;

	next = kt_varint_put(next, extent->start_ns);
	next = kt_varint_put(next, extent->count);
	next = kt_varint_put(next, count);
	for (size_t i = 0; i < count; i++) {
		bool splits = columns[i].is_times && columns[i].len >= LEAST_SPLIT_BYTES;
		const struct kt_column *own = splits ? tiles->times[i] : &columns[i];

		next = kt_varint_put(next, splits ? kt_times_split(&columns[i], tiles->tick_ns_q32,
								   tiles->times[i]) :
						    0);
		for (int part = 0; part < (splits ? KT_TIMES_PARTS : 1); part++) {
			next = kt_varint_put(next, own[part].len);
			parts[part_count++] = own[part];
		}
	}
	parts[0] = (struct kt_column){ .bytes = header, .len = next - header };
	packed = kt_packer_pack(tiles->packer, parts, part_count, &len);
	if (!packed || !kt_reserve(tiles->listed, tiles->listed_room, tiles->listed_count + 1)) {
		tiles->out_of_memory = true;
		return 0;
	}
	if (extent->list)
		tiles->listed[tiles->listed_count++] =
			(struct kt_listed_tile){ *extent, tiles->count };
	tiles->sink->put(tiles->sink, packed, len);
	return tiles->count++;
}

static void put_list(FILE *out, const struct kt_tiles *tiles, enum kt_list list)
{
	const char *comma = "";

	for (size_t i = 0; i < tiles->listed_count; i++) {
		const struct kt_extent *extent = &tiles->listed[i].extent;

		if (extent->list != list)
			continue;
		fprintf(out, "%s{\"tile\":%" PRIu64 ",\"count\":%" PRIu32, comma,
			tiles->listed[i].tile, extent->count);
		fprintf(out, ",\"startNs\":%" PRIu64 ",\"endNs\":%" PRIu64 "}", extent->start_ns,
			extent->end_ns);
		comma = ",\n";
	}
}

void kt_tiles_put_lists(FILE *out, const struct kt_tiles *tiles)
{
	static const char *const names[KT_LISTS] = {
		[KT_LIST_MARKS] = "marks",	 [KT_LIST_WAKEUPS] = "wakeups",
		[KT_LIST_SAMPLES] = "samples",	 [KT_LIST_LAUNCHES] = "launches",
		[KT_LIST_WAITS] = "waits",	 [KT_LIST_RANGES] = "ranges",
		[KT_LIST_CHAPTERS] = "chapters", [KT_LIST_INDEXED] = "indexed",
	};

	for (int list = KT_LIST_MARKS; list < KT_LISTS; list++) {
		fprintf(out, "%s\"%s\":[", list == KT_LIST_MARKS ? "{" : ",\n", names[list]);
		put_list(out, tiles, list);
		fputc(']', out);
	}
	fputc('}', out);
}

void kt_tiles_free(struct kt_tiles *tiles)
{
	kt_packer_free(tiles->packer);
	for (int i = 0; i < KT_TILE_MAX_COLUMNS; i++)
		kt_columns_free(tiles->times[i], KT_TIMES_PARTS);
	free(tiles->listed);
}
