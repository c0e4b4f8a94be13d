// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/edit/range.h"

#include "base/array.h"
#include "base/message.h"
#include "base/text.h"

static const struct kt_session_chunk *session_of(const struct kt_part *part)
{
	return &part->survey.input->session;
}

static const char *path_of(const struct kt_part *part)
{
	return part->survey.input->path;
}

static bool share_a_boot(const struct kt_part *a, const struct kt_part *b)
{
	return !strcmp(session_of(a)->boot_id, session_of(b)->boot_id);
}

static int64_t axis_ns(const struct kt_part *part, uint64_t ticks)
{
	return part->origin_ns + (int64_t)kt_ticks_to_ns(&session_of(part)->basis, ticks);
}

static int64_t wall_ns(const struct kt_part *part, uint64_t ticks)
{
	const struct kt_basis *basis = &session_of(part)->basis;
	const struct kt_clocks *reading = part->survey.clocks;

	while (reading + 1 < part->survey.clocks + part->survey.clock_count &&
	       reading[1].ticks <= ticks)
		reading++;
	return reading->wall_ns +
	       (int64_t)(kt_ticks_to_ns(basis, ticks) - kt_ticks_to_ns(basis, reading->ticks));
}

/* The wall clock orders boots. Within one it may have been set, and the monotonic clock cannot. */
static void place_on_axis(struct kt_range *range, struct kt_part *part)
{
	const struct kt_part *first = range->files;
	const struct kt_basis *basis;

	while (!share_a_boot(first, part))
		first++;
	basis = &session_of(first)->basis;
	part->origin_ns = basis->origin.wall_ns +
			  kt_time_of_monotonic(basis, session_of(part)->basis.origin.monotonic_ns);
}

/* Cuts of one file keep its origin, and are surveyed to tell them apart. */
static int compare_files(const void *left, const void *right)
{
	const struct kt_part *a = left, *b = right;

	if (a->origin_ns != b->origin_ns)
		return a->origin_ns < b->origin_ns ? -1 : 1;
	return a->survey.begin < b->survey.begin ? -1 : a->survey.begin > b->survey.begin;
}

static bool sort_files(struct kt_range *range)
{
	struct kt_part *files = range->files;

	qsort(files, range->file_count, sizeof(*files), compare_files);
	for (size_t i = 1; i < range->file_count; i++)
		if (files[i].origin_ns == files[i - 1].origin_ns &&
		    (!kt_survey_make(&files[i - 1].survey) || !kt_survey_make(&files[i].survey)))
			return false;
	qsort(files, range->file_count, sizeof(*files), compare_files);
	return true;
}

bool kt_range_open(struct kt_range *range, struct kt_inputs *inputs)
{
	struct kt_part *first, *last;

	*range = (struct kt_range){ .files = calloc(inputs->count, sizeof(*range->files)) };
	if (!range->files) {
		kt_say("out of memory");
		return false;
	}
	while (range->file_count < inputs->count) {
		struct kt_part *part = &range->files[range->file_count];

		part->survey.input = &inputs->items[range->file_count++];
		place_on_axis(range, part);
		if (inputs->count > 1 && !session_of(part)->basis.cpus) {
			kt_say("%s has no kernel events, so it is no part of a stream; join the files with 'kutrace merge', and cut the result",
			       path_of(part));
			return false;
		}
	}
	first = range->files;
	last = first + range->file_count - 1;
	if (!sort_files(range) || !kt_survey_make(&first->survey) || !kt_survey_make(&last->survey))
		return false;
	range->whole_ns = axis_ns(last, last->survey.end) - axis_ns(first, first->survey.begin);
	return true;
}

void kt_range_free(struct kt_range *range)
{
	for (size_t i = 0; i < range->file_count; i++)
		kt_survey_free(&range->files[i].survey);
	free(range->files);
}

/* Goes by the latest reading of the clock that is not later, so as to follow its steps. */
static bool place_wall_time(struct kt_range *range, int64_t wanted_ns, int64_t *ns)
{
	struct kt_part *part = range->files + range->file_count - 1;
	const struct kt_clocks *reading;

	while (part > range->files && session_of(part)->basis.origin.wall_ns > wanted_ns)
		part--;
	if (!kt_survey_make(&part->survey))
		return false;
	reading = part->survey.clocks + part->survey.clock_count - 1;
	while (reading > part->survey.clocks && reading->wall_ns > wanted_ns)
		reading--;
	if (__builtin_add_overflow(axis_ns(part, reading->ticks), wanted_ns - reading->wall_ns, ns))
		*ns = INT64_MAX - KT_FARTHEST_NS;
	return true;
}

/* Leaves *@ns as it is for a moment that is not set. */
static bool place_moment(struct kt_range *range, struct kt_moment moment, int64_t *ns)
{
	const struct kt_part *first = range->files, *last = first + range->file_count - 1;
	int64_t begin_ns = axis_ns(first, first->survey.begin);

	if (moment.kind == KT_MOMENT_OF_DAY &&
	    !kt_moment_pick_day(&moment, wall_ns(first, first->survey.begin),
				wall_ns(last, last->survey.end))) {
		kt_say("the trace has that time of day more than once; add the date, as in %s",
		       KT_WALL(wall_ns(first, first->survey.begin)));
		return false;
	}
	if (moment.kind == KT_MOMENT_WALL)
		return place_wall_time(range, moment.ns, ns);
	moment.ns = moment.ns < KT_FARTHEST_NS ? moment.ns : KT_FARTHEST_NS;
	if (moment.kind == KT_MOMENT_FROM_START)
		*ns = begin_ns + moment.ns;
	else if (moment.kind == KT_MOMENT_FROM_END)
		*ns = begin_ns + (int64_t)range->whole_ns - moment.ns;
	return true;
}

static bool refuse(const struct kt_range *range, const char *why)
{
	const struct kt_part *first = range->files, *last = first + range->file_count - 1;

	kt_say("%s; the trace lasts %s, from %s to %s", why, KT_DURATION(range->whole_ns),
	       KT_WALL(wall_ns(first, first->survey.begin)),
	       KT_WALL(wall_ns(last, last->survey.end)));
	return false;
}

static bool can_follow(const struct kt_part *earlier, const struct kt_part *part)
{
	const struct kt_session_chunk *a = session_of(earlier), *b = session_of(part);
	const char *difference = NULL;

	if (!share_a_boot(earlier, part))
		difference = "come from different machines or boots";
	else if (a->counter_shift != b->counter_shift ||
		 ((a->basis.session_flags ^ b->basis.session_flags) & KT_SESSION_KERNEL_CLOCK))
		difference = "count time by different clocks";
	else if (a->basis.cpus != b->basis.cpus)
		difference = "have different numbers of CPUs";
	if (difference)
		kt_say("%s and %s %s; choose a range within one of them", path_of(earlier),
		       path_of(part), difference);
	return !difference;
}

static void swap(struct kt_part *a, struct kt_part *b)
{
	struct kt_part held = *a;

	*a = *b;
	*b = held;
}

/* Files may overlap, as snapshots do. Each part then goes on from the end of the one before. */
static bool add_part(struct kt_range *range, struct kt_part *part, int64_t from_ns, int64_t to_ns)
{
	const struct kt_part *earlier = range->part_count ? &range->parts[range->part_count - 1] :
							    NULL;

	if (earlier && earlier->to < earlier->survey.end)
		return true;
	if (!kt_survey_make(&part->survey))
		return false;
	part->from = kt_survey_ticks(&part->survey, from_ns - part->origin_ns);
	part->to = kt_survey_ticks(&part->survey, to_ns - part->origin_ns);
	if (part->from >= part->to)
		return true;
	if (earlier && !can_follow(earlier, part))
		return false;
	if (earlier)
		part->from = earlier->to;
	else
		range->parts = part;
	if (part->from < part->to)
		swap(&range->parts[range->part_count++], part);
	return true;
}

bool kt_range_choose(struct kt_range *range, struct kt_moment from, struct kt_moment to)
{
	struct kt_part *part = range->files, *end = part + range->file_count;
	int64_t begin_ns = axis_ns(part, part->survey.begin);
	int64_t from_ns = begin_ns, to_ns = begin_ns + (int64_t)range->whole_ns;

	if (!place_moment(range, from, &from_ns) || !place_moment(range, to, &to_ns))
		return false;
	if (from.kind && to.kind && from_ns >= to_ns)
		return refuse(range, "--from is not before --to");
	/* Only the last file that begins before the range, and those after it, need be read. */
	for (part = end - 1; part > range->files; part--) {
		if (part->origin_ns > from_ns)
			continue;
		if (!kt_survey_make(&part->survey))
			return false;
		if (axis_ns(part, part->survey.begin) <= from_ns)
			break;
	}
	for (; part < end && part->origin_ns < to_ns; part++)
		if (!add_part(range, part, from_ns, to_ns))
			return false;
	if (!range->part_count)
		return refuse(range, from_ns > begin_ns &&
						     to_ns < begin_ns + (int64_t)range->whole_ns &&
						     range->file_count > 1 ?
					     "no file covers that range" :
					     "that range holds none of the trace");
	range->skipped_ns = axis_ns(range->parts, range->parts->from) - begin_ns;
	return true;
}
