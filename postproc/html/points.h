/* SPDX-License-Identifier: BSD-3-Clause */
/* Marks, wakeups, samples, links and ranges. Each is a list of tiles. */
#ifndef KT_HTML_POINTS_H
#define KT_HTML_POINTS_H

#include "postproc/html/tiles.h"

/* A moment on a CPU. */
struct kt_point {
	uint64_t time_ns;
	uint32_t cpu;
	uint32_t who; /* one more than the thread's index, or 0 */
};

/* A launch and the start of its run, or a sync's return and the end of what it waited for. */
struct kt_link {
	int64_t call_ns; /* either time may lie outside the window */
	int64_t run_ns;
	uint32_t thread; /* indexes in the GPU model */
	uint32_t stream;
	uint32_t lane;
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
	int64_t last_ns; /* of the tile's last link or range */
};

/* These three come in the order in which they end. */
void kt_points_add_mark(struct kt_points *marks, struct kt_tiles *tiles, const struct kt_point *at,
			const char *text, size_t len);
void kt_points_add_wakeup(struct kt_points *wakeups, struct kt_tiles *tiles,
			  const struct kt_point *from, const struct kt_point *to);
void kt_points_add_sample(struct kt_points *samples, struct kt_tiles *tiles,
			  const struct kt_point *at, uint32_t stack);

/* These come in any order. A range is a mark that has a length, made by a thread of the GPU's. */
void kt_points_add_link(struct kt_points *links, struct kt_tiles *tiles,
			const struct kt_link *link);
void kt_points_add_range(struct kt_points *ranges, struct kt_tiles *tiles, uint32_t thread,
			 int64_t begin_ns, int64_t end_ns, const char *text);

void kt_points_flush(struct kt_points *points, struct kt_tiles *tiles);
void kt_points_free(struct kt_points *points);

#endif
