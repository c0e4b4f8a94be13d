// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/points.h"

#include "base/text.h"

/* Long marks fill a tile sooner. */
#define TILE_DETAIL_BYTES 65536

void kt_points_flush(struct kt_points *points, struct kt_tiles *tiles)
{
	points->columns[KT_POINT_TIMES].noisy = true;
	if (points->extent.count)
		kt_tiles_put(tiles, &points->extent, points->columns, KT_POINT_COLUMNS);
	kt_columns_clear(points->columns, KT_POINT_COLUMNS);
	points->extent = (struct kt_extent){ .list = points->extent.list };
}

void kt_points_free(struct kt_points *points)
{
	kt_columns_free(points->columns, KT_POINT_COLUMNS);
}

static void put_place(struct kt_points *points, const struct kt_point *point)
{
	kt_column_put(&points->columns[KT_POINT_PLACES], point->cpu);
	kt_column_put(&points->columns[KT_POINT_PLACES], point->who);
}

static void add(struct kt_points *points, struct kt_tiles *tiles, uint64_t start_ns,
		const struct kt_point *end)
{
	struct kt_extent *extent = &points->extent;

	if (extent->count >= KT_TILE_ITEMS ||
	    points->columns[KT_POINT_DETAILS].len >= TILE_DETAIL_BYTES)
		kt_points_flush(points, tiles);
	kt_column_put(&points->columns[KT_POINT_TIMES], end->time_ns - extent->end_ns);
	put_place(points, end);
	if (!extent->count++ || start_ns < extent->start_ns)
		extent->start_ns = start_ns;
	extent->end_ns = end->time_ns;
}

void kt_points_add_mark(struct kt_points *marks, struct kt_tiles *tiles, const struct kt_point *at,
			const char *text, size_t len)
{
	struct kt_column *details = &marks->columns[KT_POINT_DETAILS];
	size_t json_len = 0;
	char *json = NULL;
	FILE *stream;

	add(marks, tiles, at->time_ns, at);

	/* As a line of JSON, so that odd bytes read as they do in every other output. */
	stream = open_memstream(&json, &json_len);
	if (stream) {
		kt_put_json_string(stream, text, len);
		fputc('\n', stream);
	}
	if (stream && !fclose(stream) && json &&
	    kt_reserve(details->bytes, details->room, details->len + json_len)) {
		memcpy(details->bytes + details->len, json, json_len);
		details->len += json_len;
	} else {
		details->out_of_memory = true;
	}
	free(json);
}

void kt_points_add_wakeup(struct kt_points *wakeups, struct kt_tiles *tiles,
			  const struct kt_point *from, const struct kt_point *to)
{
	add(wakeups, tiles, from->time_ns, to);
	put_place(wakeups, from);
	kt_column_put(&wakeups->columns[KT_POINT_DETAILS], to->time_ns - from->time_ns);
}
