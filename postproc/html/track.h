/* SPDX-License-Identifier: BSD-3-Clause */
/* The lanes of something that is neither a CPU, a thread nor part of a GPU. */
#ifndef KT_HTML_TRACK_H
#define KT_HTML_TRACK_H

#include "postproc/html/lanes.h"

/* Starts as all zeros, but for lanes.gap. */
struct kt_track {
	struct kt_lanes lanes;
	uint64_t busy_ns;

	/* A gauge in the first lane: a value that changes over time. */
	enum kt_category gauge;
	bool has_value;
	uint32_t value;
	uint32_t peak;
	uint64_t since_ns;
};

/* Adds a span to a lane, less any part that overlaps the last. NULL if nothing is left. */
struct kt_lane *kt_track_put(struct kt_track *track, size_t lane, struct kt_pyramid_output *output,
			     struct kt_item *span);

/* The gauge shows @value from @time_ns on, until it is set again or cleared. */
void kt_track_set(struct kt_track *track, struct kt_pyramid_output *output, uint64_t time_ns,
		  uint32_t value);
void kt_track_clear(struct kt_track *track, struct kt_pyramid_output *output, uint64_t time_ns);

void kt_track_finish(struct kt_track *track, struct kt_pyramid_output *output, uint64_t end_ns);

/* The manifest's array of tracks, while it is written. */
struct kt_track_list {
	FILE *out;
	size_t count;
};

/* Lists a finished track, unless it is empty. @owner is "cpu", "thread" or NULL. */
void kt_track_list(struct kt_track_list *list, const struct kt_track *track, const char *kind,
		   const char *name, const char *owner, uint32_t index);

#endif
