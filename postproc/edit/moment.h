/* SPDX-License-Identifier: BSD-3-Clause */
/* The times that --from and --to take. */
#ifndef KT_EDIT_MOMENT_H
#define KT_EDIT_MOMENT_H

#include <stdbool.h>
#include <stdint.h>

#define KT_MOMENT_HELP                                                                                \
	"A time T counts from the trace's start (1.5s) or from its end (-200ms), or is on the wall\n" \
	"clock: 03:14:15.9, or 2026-01-31T03:14:15.9. That is local, unless Z or +01:00 follows.\n"

enum kt_moment_kind {
	KT_MOMENT_UNSET,
	KT_MOMENT_FROM_START,
	KT_MOMENT_FROM_END,
	KT_MOMENT_WALL, /* Unix time */
	KT_MOMENT_OF_DAY, /* since midnight */
};

struct kt_moment {
	enum kt_moment_kind kind;
	int64_t ns;
	bool has_zone;
	int32_t zone_s; /* east of UTC */
};

/* Parses the value of @option. Returns false after a usage error. */
bool kt_usage_moment(const char *help, const char *option, const char *text,
		     struct kt_moment *moment);

/*
 * Makes a time of day a wall time, on the day that brings it nearest to the stretch given.
 * Returns false if that stretch has it on several days.
 */
bool kt_moment_pick_day(struct kt_moment *moment, int64_t begin_wall_ns, int64_t end_wall_ns);

#define KT_WALL_BYTES 48

/* Returns @buffer, holding local time as kt_usage_moment() takes it. */
const char *kt_format_wall(int64_t wall_ns, char buffer[KT_WALL_BYTES]);
#define KT_WALL(wall_ns) kt_format_wall(wall_ns, (char[KT_WALL_BYTES]){ 0 })

#endif
