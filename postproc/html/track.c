// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/track.h"

#include <inttypes.h>

#include "base/text.h"

struct kt_lane *kt_track_put(struct kt_track *track, size_t index, struct kt_pyramid_output *output,
			     struct kt_item *span)
{
	struct kt_lane *lane = kt_lanes_at(&track->lanes, output, index);

	if (!lane || span->end_ns <= kt_later(span->start_ns, lane->end_ns))
		return NULL;
	kt_lanes_put(&track->lanes, lane, output, span);
	return lane;
}

void kt_track_clear(struct kt_track *track, struct kt_pyramid_output *output, uint64_t time_ns)
{
	struct kt_item span = { .start_ns = track->since_ns,
				.end_ns = time_ns,
				.who = track->value };

	if (!track->has_value)
		return;
	track->has_value = false;
	if (!kt_pyramid_label(output, (struct kt_label){ .category = track->gauge }, &span) ||
	    !kt_track_put(track, 0, output, &span) || !span.who)
		return;
	track->busy_ns += span.end_ns - span.start_ns;
	if (span.who > track->peak)
		track->peak = span.who;
}

void kt_track_set(struct kt_track *track, struct kt_pyramid_output *output, uint64_t time_ns,
		  uint32_t value)
{
	if (track->has_value && value == track->value)
		return;
	kt_track_clear(track, output, time_ns);
	track->has_value = true;
	track->value = value;
	track->since_ns = time_ns;
}

void kt_track_finish(struct kt_track *track, struct kt_pyramid_output *output, uint64_t end_ns)
{
	kt_track_clear(track, output, end_ns);
	kt_lanes_finish(&track->lanes, output, end_ns);
}

void kt_track_list(struct kt_track_list *list, const struct kt_track *track, const char *kind,
		   const char *name, const char *owner, uint32_t index)
{
	FILE *out = list->out;

	if (!track->lanes.count || track->lanes.items->top_tile == KT_NO_TILE)
		return;
	fprintf(out, "%s{\"kind\":\"%s\",\"name\":", list->count++ ? ",\n" : "", kind);
	kt_put_json_string(out, name, strlen(name));
	if (owner)
		fprintf(out, ",\"%s\":%u", owner, index);
	if (kt_category_is_gauge(track->gauge))
		fprintf(out, ",\"peak\":%u", track->peak);
	fprintf(out, ",\"busyNs\":%" PRIu64 ",", track->busy_ns);
	kt_lanes_put_tiles(out, &track->lanes);
	fputc('}', out);
}
