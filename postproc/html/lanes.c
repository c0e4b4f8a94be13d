// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/lanes.h"

#include <inttypes.h>

/* A coarse clock gives several spans of no length at one time. They queue up this far. */
#define SLACK_NS 16

static bool has_room(const struct kt_lane *lane, const struct kt_item *span)
{
	return lane->end_ns <= span->start_ns + SLACK_NS ||
	       lane->end_ns <= span->start_ns + (span->end_ns - span->start_ns) / 2;
}

struct kt_lane *kt_lanes_at(struct kt_lanes *lanes, struct kt_pyramid_output *output, size_t index)
{
	if (index >= lanes->count) {
		struct kt_lane *items = reallocarray(lanes->items, index + 1, sizeof(*items));

		lanes->items = items ?: lanes->items;
		output->tiles.out_of_memory |= !items;
	}
	if (output->tiles.out_of_memory)
		return NULL;
	while (lanes->count <= index)
		lanes->items[lanes->count++] =
			(struct kt_lane){ .pyramid.small_tiles = lanes->small_tiles };
	return &lanes->items[index];
}

static struct kt_lane *choose_lane(struct kt_lanes *lanes, struct kt_pyramid_output *output,
				   const struct kt_item *span)
{
	struct kt_lane *soonest = lanes->items;

	for (size_t i = 0; i < lanes->count; i++) {
		if (has_room(&lanes->items[i], span))
			return &lanes->items[i];
		if (lanes->items[i].end_ns < soonest->end_ns)
			soonest = &lanes->items[i];
	}
	if (lanes->count < KT_MAX_LANES)
		return kt_lanes_at(lanes, output, lanes->count);
	return soonest->end_ns < span->end_ns ? soonest : NULL;
}

static void fill(const struct kt_lanes *lanes, struct kt_lane *lane,
		 struct kt_pyramid_output *output, uint64_t end_ns)
{
	struct kt_label label = { .category = lane == lanes->items ? lanes->gap :
								     KT_CATEGORY_BLANK };
	struct kt_item gap = { .start_ns = lane->end_ns, .end_ns = end_ns };

	if (gap.start_ns >= gap.end_ns || !kt_pyramid_label(output, label, &gap))
		return;
	kt_pyramid_add(&lane->pyramid, output, &gap);
	lane->end_ns = end_ns;
}

void kt_lanes_put(const struct kt_lanes *lanes, struct kt_lane *lane,
		  struct kt_pyramid_output *output, struct kt_item *span)
{
	fill(lanes, lane, output, span->start_ns);
	span->start_ns = lane->end_ns;
	if (span->end_ns <= span->start_ns)
		span->end_ns = span->start_ns + 1;
	kt_pyramid_add(&lane->pyramid, output, span);
	lane->end_ns = span->end_ns;
}

struct kt_lane *kt_lanes_add(struct kt_lanes *lanes, struct kt_pyramid_output *output,
			     struct kt_item *span)
{
	struct kt_searchable whole = { span->start_ns, span->end_ns, span->what, span->who };
	struct kt_lane *lane = choose_lane(lanes, output, span);

	if (!lane) {
		if (lanes->count)
			kt_search_add_moved(output->search, &lanes->items->pyramid.search_row,
					    &whole, KT_NOT_DRAWN);
		return NULL;
	}
	kt_lanes_put(lanes, lane, output, span);
	if (span->start_ns == whole.start_ns && span->end_ns == whole.end_ns)
		kt_search_add(output->search, &lane->pyramid.search_row, &whole);
	else
		kt_search_add_moved(output->search, &lane->pyramid.search_row, &whole,
				    span->start_ns);
	return lane;
}

void kt_lanes_finish(struct kt_lanes *lanes, struct kt_pyramid_output *output, uint64_t end_ns)
{
	for (size_t i = 0; i < lanes->count; i++) {
		struct kt_lane *lane = &lanes->items[i];

		fill(lanes, lane, output, end_ns);
		lane->top_tile = kt_pyramid_finish(&lane->pyramid, output);
	}
}

void kt_lanes_put_tiles(FILE *out, const struct kt_lanes *lanes)
{
	fputs("\"lanes\":[", out);
	for (size_t i = 0; i < lanes->count; i++)
		fprintf(out, "%s%" PRIu64, i ? "," : "", lanes->items[i].top_tile);
	fputc(']', out);
}

void kt_lanes_free(struct kt_lanes *lanes)
{
	for (size_t i = 0; i < lanes->count; i++)
		kt_pyramid_free(&lanes->items[i].pyramid);
	free(lanes->items);
}
