// SPDX-License-Identifier: BSD-3-Clause
/*
 * Matching by name and order takes the nth kernel of all ranks for one collective. Where one had
 * left before another came, it was several, and those who left together were in the same.
 */
#include "postproc/job/inquiry.h"

#define LEAST_GAP_NS 50000
/* Kernels that end this far apart, in this share of the collectives, are not of one communicator. */
#define RAGGED_NS 1000000
#define RAGGED_DIVISOR 4

struct outline {
	int64_t last_arrival_ns;
	int64_t first_leave_ns;
	int64_t last_leave_ns;
	int64_t gap_ns; /* how far apart two must leave to have been in different ones */
};

/* False unless it was matched by name, and all its times can be compared. */
static bool draw_outline(const struct kt_inquiry *inquiry, const struct kt_meeting *meeting,
			 struct outline *outline)
{
	const struct kt_operation *operation = kt_operation_of(inquiry, meeting->parts[0]);
	uint32_t island = kt_link_of(inquiry, meeting->parts[0]->rank)->island;

	if (operation->communicator || operation->kind != KT_COLLECTIVE_ALL)
		return false;
	*outline = (struct outline){ INT64_MIN, INT64_MAX, INT64_MIN, 0 };
	for (size_t i = 0; i < meeting->count; i++) {
		const struct kt_part *part = meeting->parts[i];
		const struct kt_host_link *link = kt_link_of(inquiry, part->rank);

		if (!kt_is_timed(part) || link->island != island)
			return false;
		outline->last_arrival_ns = kt_max_ns(outline->last_arrival_ns, part->arrive_ns);
		outline->first_leave_ns = kt_min_ns(outline->first_leave_ns, part->leave_ns);
		outline->last_leave_ns = kt_max_ns(outline->last_leave_ns, part->leave_ns);
		outline->gap_ns = kt_max_ns(outline->gap_ns,
					    2 * (link->error_ns + part->error_ns) + LEAST_GAP_NS);
	}
	return true;
}

/* Moves the parts from @at on to a meeting of their own. */
static bool split_off(struct kt_inquiry *inquiry, size_t index, uint32_t at)
{
	struct kt_meeting *meeting = &inquiry->meetings.items[index], rest = *meeting;

	rest.parts += at;
	rest.members = rest.count -= at;
	meeting->members = meeting->count = at;
	for (size_t i = 0; i < rest.count; i++)
		rest.parts[i]->meeting = inquiry->meetings.count;
	inquiry->job->collectives++;
	inquiry->job->matched_by_order++;
	return kt_append(inquiry->meetings, rest);
}

static void split(struct kt_inquiry *inquiry, size_t index, int64_t gap_ns)
{
	struct kt_part **parts = inquiry->meetings.items[index].parts;
	uint32_t count = inquiry->meetings.items[index].count;

	qsort(parts, count, sizeof(void *), kt_compare_leaves);
	/* Nobody meets alone. */
	for (uint32_t at = count - 1; at >= 2 && !inquiry->out_of_memory; at--)
		if (parts[at]->leave_ns - parts[at - 1]->leave_ns > gap_ns &&
		    inquiry->meetings.items[index].count - at >= 2)
			inquiry->out_of_memory = !split_off(inquiry, index, at);
}

bool kt_split_collectives(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;
	size_t outlined = 0, ragged = 0;

	for (size_t index = inquiry->meetings.count; index--;) {
		const struct kt_meeting *meeting = &inquiry->meetings.items[index];
		struct outline outline;

		if (!draw_outline(inquiry, meeting, &outline))
			continue;
		outlined++;
		ragged += meeting->count > 2 && (meeting->parts[0]->flags & KT_PART_QUEUED) &&
			  outline.last_leave_ns - outline.first_leave_ns > RAGGED_NS;
		if (outline.last_arrival_ns - outline.first_leave_ns > outline.gap_ns) {
			job->has_hidden_groups = true;
			split(inquiry, index, outline.gap_ns);
		}
	}
	job->has_hidden_groups |= ragged > outlined / RAGGED_DIVISOR;
	if (job->has_hidden_groups)
		kt_job_note(
			inquiry,
			"Kernels of one name end at different times, so they seem to be of several communicators, which the traces do not name. Only a rank that came last alone is blamed, and a straggler may be missed.");
	return true;
}
