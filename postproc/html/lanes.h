/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A row whose spans may overlap or leave gaps, as a few pyramids whose items do neither.
 * A span goes into the first lane that has room for at least half of it.
 */
#ifndef KT_HTML_LANES_H
#define KT_HTML_LANES_H

#include "postproc/html/pyramid.h"

#define KT_MAX_LANES 8

struct kt_lane {
	struct kt_pyramid pyramid;
	uint64_t end_ns;
	uint64_t top_tile; /* set by kt_lanes_finish() */
};

/* Starts as all zeros, but for the last two. */
struct kt_lanes {
	struct kt_lane *items;
	size_t count;
	enum kt_category gap; /* of the first lane; the others are blank between spans */
	bool small_tiles;
};

/*
 * Adds @span, and leaves in it the times at which it is drawn, which are 1 ns apart or
 * more. Returns its lane, or NULL if spans in every lane hide it or memory runs out.
 */
struct kt_lane *kt_lanes_add(struct kt_lanes *lanes, struct kt_pyramid_output *output,
			     struct kt_item *span);

/* For a caller that chooses lanes itself. NULL once memory has run out. */
struct kt_lane *kt_lanes_at(struct kt_lanes *lanes, struct kt_pyramid_output *output, size_t index);

/* Like kt_lanes_add(), but to a given lane, and unknown to a search. */
void kt_lanes_put(const struct kt_lanes *lanes, struct kt_lane *lane,
		  struct kt_pyramid_output *output, struct kt_item *span);

/* Writes the JSON member "lanes", once they are finished. */
void kt_lanes_put_tiles(FILE *out, const struct kt_lanes *lanes);

/* Fills each lane up to @end_ns, and writes the rest. */
void kt_lanes_finish(struct kt_lanes *lanes, struct kt_pyramid_output *output, uint64_t end_ns);
void kt_lanes_free(struct kt_lanes *lanes);

#endif
