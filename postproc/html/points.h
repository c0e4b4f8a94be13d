/* SPDX-License-Identifier: BSD-3-Clause */
/* Marks and wakeups. Each is a list of tiles, in the order in which they end. */
#ifndef KT_HTML_POINTS_H
#define KT_HTML_POINTS_H

#include "postproc/html/tiles.h"

/* A moment on a CPU. */
struct kt_point {
	uint64_t time_ns;
	uint32_t cpu;
	uint32_t who; /* one more than the thread's index, or 0 */
};

enum kt_point_column {
	KT_POINT_TIMES,
	KT_POINT_PLACES,
	KT_POINT_DETAILS,
	KT_POINT_COLUMNS,
};

/* Starts as all zeros, but for extent.list. */
struct kt_points {
	struct kt_column columns[KT_POINT_COLUMNS];
	struct kt_extent extent;
};

void kt_points_add_mark(struct kt_points *marks, struct kt_tiles *tiles, const struct kt_point *at,
			const char *text, size_t len);
void kt_points_add_wakeup(struct kt_points *wakeups, struct kt_tiles *tiles,
			  const struct kt_point *from, const struct kt_point *to);
void kt_points_flush(struct kt_points *points, struct kt_tiles *tiles);
void kt_points_free(struct kt_points *points);

#endif
