// SPDX-License-Identifier: BSD-3-Clause
/*
 * Matching by name and order takes the nth kernel of all ranks for one collective. Where one had
 * left before another came, it was several, and those who left together were in the same.
 */
#include "postproc/job/inquiry.h"

#define LEAST_GAP_NS 50000

/* How far apart two must leave to have been in different ones, or 0 if it is not to be split. */
static int64_t telling_gap(const struct kt_inquiry *inquiry, const struct kt_meeting *meeting)
{
	const struct kt_operation *operation = kt_operation_of(inquiry, meeting->parts[0]);
	uint32_t island = kt_link_of(inquiry, meeting->parts[0]->rank)->island;
	int64_t last_arrival_ns = INT64_MIN, first_leave_ns = INT64_MAX, error_ns = 0;

	if (operation->communicator || operation->kind != KT_COLLECTIVE_ALL)
		return 0;
	for (size_t i = 0; i < meeting->count; i++) {
		const struct kt_part *part = meeting->parts[i];
		const struct kt_host_link *link = kt_link_of(inquiry, part->rank);

		if ((part->flags & (KT_PART_UNTIMED | KT_PART_UNFINISHED)) ||
		    link->island != island)
			return 0;
		last_arrival_ns = kt_max_ns(last_arrival_ns, part->arrive_ns);
		first_leave_ns = kt_min_ns(first_leave_ns, part->leave_ns);
		error_ns = kt_max_ns(error_ns, link->error_ns + part->error_ns);
	}
	error_ns = 2 * error_ns + LEAST_GAP_NS;
	return last_arrival_ns - first_leave_ns > error_ns ? error_ns : 0;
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

bool kt_split_collectives(struct kt_inquiry *inquiry)
{
	for (size_t index = inquiry->meetings.count; index--;) {
		struct kt_part **parts = inquiry->meetings.items[index].parts;
		uint32_t count = inquiry->meetings.items[index].count;
		int64_t gap_ns = telling_gap(inquiry, &inquiry->meetings.items[index]);

		if (!gap_ns)
			continue;
		qsort(parts, count, sizeof(void *), kt_compare_leaves);
		/* Nobody meets alone. */
		for (uint32_t at = count - 1; at >= 2 && !inquiry->out_of_memory; at--)
			if (parts[at]->leave_ns - parts[at - 1]->leave_ns > gap_ns &&
			    inquiry->meetings.items[index].count - at >= 2)
				inquiry->out_of_memory = !split_off(inquiry, index, at);
	}
	return true;
}
