// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/points.h"

#include "module/uapi/kutrace_event.h"

/* Long marks fill a tile sooner. */
#define TILE_DETAIL_BYTES 65536

void kt_points_flush(struct kt_points *points, struct kt_tiles *tiles)
{
	points->columns[KT_POINT_TIMES].is_times = true;
	points->columns[KT_POINT_DETAILS].is_times = points->extent.list == KT_LIST_WAKEUPS;
	if (points->extent.count)
		kt_tiles_put(tiles, &points->extent, points->columns, KT_POINT_COLUMNS);
	kt_columns_clear(points->columns, KT_POINT_COLUMNS);
	points->extent = (struct kt_extent){ .list = points->extent.list };
	points->last_ns = 0;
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

static void flush_if_full(struct kt_points *points, struct kt_tiles *tiles)
{
	if (points->extent.count >= KT_TILE_ITEMS ||
	    points->columns[KT_POINT_DETAILS].len >= TILE_DETAIL_BYTES)
		kt_points_flush(points, tiles);
}

static void add(struct kt_points *points, struct kt_tiles *tiles, uint64_t start_ns,
		const struct kt_point *end)
{
	struct kt_extent *extent = &points->extent;

	flush_if_full(points, tiles);
	kt_column_put(&points->columns[KT_POINT_TIMES], end->time_ns - extent->end_ns);
	put_place(points, end);
	if (!extent->count++ || start_ns < extent->start_ns)
		extent->start_ns = start_ns;
	extent->end_ns = end->time_ns;
}

void kt_points_add_mark(struct kt_points *marks, struct kt_tiles *tiles, const struct kt_point *at,
			const char *text, size_t len)
{
	add(marks, tiles, at->time_ns, at);
	kt_column_put_line(&marks->columns[KT_POINT_DETAILS], text, len);
}

void kt_points_add_wakeup(struct kt_points *wakeups, struct kt_tiles *tiles,
			  const struct kt_point *from, const struct kt_point *to)
{
	add(wakeups, tiles, from->time_ns, to);
	put_place(wakeups, from);
	kt_column_put(&wakeups->columns[KT_POINT_DETAILS], to->time_ns - from->time_ns);
}

void kt_points_add_sample(struct kt_points *samples, struct kt_tiles *tiles,
			  const struct kt_point *at, uint32_t stack)
{
	add(samples, tiles, at->time_ns, at);
	kt_column_put(&samples->columns[KT_POINT_DETAILS], stack);
}

static void widen(struct kt_extent *extent, int64_t time_ns)
{
	uint64_t ns = time_ns < 0 ? 0 : time_ns;

	if (ns < extent->start_ns)
		extent->start_ns = ns;
	if (ns > extent->end_ns)
		extent->end_ns = ns;
}

static void add_pair(struct kt_points *points, struct kt_tiles *tiles, uint32_t thread,
		     int64_t first_ns, int64_t second_ns)
{
	flush_if_full(points, tiles);
	if (!points->extent.count++)
		points->extent.start_ns = UINT64_MAX;
	widen(&points->extent, first_ns);
	kt_column_put(&points->columns[KT_POINT_TIMES], kt_zigzag(first_ns - points->last_ns));
	kt_column_put(&points->columns[KT_POINT_TIMES], kt_zigzag(second_ns - first_ns));
	kt_column_put(&points->columns[KT_POINT_PLACES], thread);
	points->last_ns = first_ns;
}

void kt_points_add_link(struct kt_points *links, struct kt_tiles *tiles, const struct kt_link *link)
{
	add_pair(links, tiles, link->thread, link->call_ns, link->run_ns);
	widen(&links->extent, link->run_ns);
	kt_column_put(&links->columns[KT_POINT_PLACES], link->stream);
	kt_column_put(&links->columns[KT_POINT_PLACES], link->lane);
}

void kt_points_add_range(struct kt_points *ranges, struct kt_tiles *tiles, uint32_t thread,
			 int64_t begin_ns, int64_t end_ns, const char *text)
{
	add_pair(ranges, tiles, thread, begin_ns, end_ns);
	/* Any number of ranges can share one long name. */
	kt_column_put_line(&ranges->columns[KT_POINT_DETAILS], text,
			   strnlen(text, KT_MARK_MAX_BYTES));
}
