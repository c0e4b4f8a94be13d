// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/tiles.h"

#include <inttypes.h>

bool kt_tiles_init(struct kt_tiles *tiles, struct kt_tile_sink *sink, uint64_t tick_ns_q32)
{
	*tiles = (struct kt_tiles){ .crew = kt_crew_new(kt_jobs()) };
	tiles->press = tiles->crew ? kt_press_new(tiles->crew, sink, tick_ns_q32) : NULL;
	return tiles->press;
}

uint64_t kt_tiles_put(struct kt_tiles *tiles, const struct kt_extent *extent,
		      const struct kt_column *columns, size_t count)
{
	if (!kt_press_put(tiles->press, extent->start_ns, extent->count, columns, count) ||
	    !kt_reserve(tiles->listed, tiles->listed_room, tiles->listed_count + 1)) {
		tiles->out_of_memory = true;
		return 0;
	}
	if (extent->list)
		tiles->listed[tiles->listed_count++] =
			(struct kt_listed_tile){ *extent, tiles->count };
	return tiles->count++;
}

bool kt_tiles_flush(struct kt_tiles *tiles)
{
	return kt_press_flush(tiles->press) && !tiles->out_of_memory;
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
	kt_press_free(tiles->press);
	kt_crew_free(tiles->crew);
	free(tiles->listed);
}
