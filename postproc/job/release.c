// SPDX-License-Identifier: BSD-3-Clause
/* Finds who waited for whom in each collective, and which one each rank had left before it. */
#include "base/text.h"
#include "postproc/job/inquiry.h"

/* Profilers state no bound for a device's times. */
#define UNSTATED_ERROR_NS 20000
/* Their rounding can make a kernel start before the one that it follows has ended. */
#define ROUNDING_NS 1000

struct tally {
	uint64_t untimed;
	uint64_t contradictory;
};

static int compare_arrivals(const void *left, const void *right)
{
	const struct kt_part *a = *(struct kt_part *const *)left,
			     *b = *(struct kt_part *const *)right;

	return kt_order(a->arrive_ns, b->arrive_ns) ?: kt_order(a->rank, b->rank);
}

/*
 * An untimed launch tells only that its kernel began no sooner. It is compared with other such
 * launches, or with timed kernels if it came after them all.
 */
static void choose_parts(const struct kt_inquiry *inquiry, struct kt_meeting *meeting)
{
	uint32_t island = kt_link_of(inquiry, meeting->parts[0]->rank)->island;
	bool is_all = kt_operation_of(inquiry, meeting->parts[0])->kind == KT_COLLECTIVE_ALL;
	int64_t last_timed_ns = INT64_MIN;

	for (size_t i = 0; i < meeting->count; i++)
		if (kt_link_of(inquiry, meeting->parts[i]->rank)->island == inquiry->main_island)
			island = inquiry->main_island;
	for (size_t i = 0; i < meeting->count; i++)
		if (kt_is_timed(meeting->parts[i]) &&
		    kt_link_of(inquiry, meeting->parts[i]->rank)->island == island)
			last_timed_ns = kt_max_ns(last_timed_ns, meeting->parts[i]->arrive_ns);
	for (size_t i = 0; i < meeting->count; i++) {
		struct kt_part *part = meeting->parts[i];

		if (kt_link_of(inquiry, part->rank)->island != island ||
		    (part->flags & KT_PART_UNFINISHED) ||
		    (!kt_is_timed(part) && (!is_all || part->arrive_ns <= last_timed_ns)))
			continue;
		meeting->parts[i] = meeting->parts[meeting->compared];
		meeting->parts[meeting->compared++] = part;
	}
	qsort(meeting->parts, meeting->compared, sizeof(void *), compare_arrivals);
}

static bool is_inside_at(const struct kt_inquiry *inquiry, const struct kt_part *part,
			 const struct kt_part *comer)
{
	return !kt_is_timed(part) ||
	       part->leave_ns + kt_doubt(inquiry, part, comer) +
			       (part->flags & KT_PART_QUEUED ? UNSTATED_ERROR_NS : 0) >=
		       comer->arrive_ns;
}

/* Whatever the kind of collective, a member waited for another only if it was still inside. */
static void find_release(struct kt_inquiry *inquiry, struct kt_meeting *meeting,
			 struct tally *tally)
{
	const struct kt_part *stayer = meeting->parts[0], *last;
	bool is_all = kt_operation_of(inquiry, stayer)->kind == KT_COLLECTIVE_ALL;
	int64_t first_leave_ns = INT64_MAX;
	size_t held = 0;

	meeting->came = (is_all || meeting->members == 1) && meeting->compared;
	for (size_t i = 1; i < meeting->compared; i++) {
		if (is_inside_at(inquiry, stayer, meeting->parts[i]))
			meeting->came = i + 1;
		if (meeting->parts[i]->leave_ns > stayer->leave_ns)
			stayer = meeting->parts[i];
	}
	if (!meeting->came)
		return;
	last = meeting->parts[meeting->came - 1];
	meeting->release_ns = last->arrive_ns;
	for (size_t i = 0; i < meeting->came; i++) {
		struct kt_part *part = meeting->parts[i];

		part->is_held = is_inside_at(inquiry, part, last);
		held += part->is_held;
		if (kt_is_timed(part))
			first_leave_ns = kt_min_ns(first_leave_ns, part->leave_ns);
	}
	/* A call with no known partner is a wait for somebody, all through. */
	if (meeting->members == 1 && kt_is_timed(last)) {
		inquiry->least_transfers[meeting->family] = 0;
		meeting->transfer_ns = last->leave_ns - last->arrive_ns;
	}
	tally->contradictory += is_all && held < meeting->compared;
	tally->untimed += meeting->came > 1 && !kt_is_timed(last);
	if (is_all && held == meeting->compared && first_leave_ns != INT64_MAX) {
		int64_t *least_ns = &inquiry->least_transfers[meeting->family];

		meeting->transfer_ns = kt_max_ns(0, first_leave_ns - meeting->release_ns);
		*least_ns = kt_min_ns(*least_ns, meeting->transfer_ns);
	}
}

/* Collectives on different streams overlap, so the one before in time need not be the last called. */
static void link_parts(struct kt_inquiry *inquiry, struct kt_digest_rank *rank)
{
	struct kt_part **held = kt_job_calloc(inquiry, rank->parts.count, sizeof(void *));
	size_t count = 0;

	if (!held)
		return;
	kt_each(part, rank->parts)
		if (part->is_held)
			held[count++] = part;
	qsort(held, count, sizeof(void *), kt_compare_leaves);
	for (size_t i = 0; i < count; i++) {
		size_t low = 0, high = i;

		while (low < high) {
			size_t middle = low + (high - low) / 2;

			if (held[middle]->leave_ns <=
			    held[i]->arrive_ns + 2LL * held[i]->error_ns + ROUNDING_NS)
				low = middle + 1;
			else
				high = middle;
		}
		if (low)
			held[i]->previous = held[low - 1] - rank->parts.items;
	}
	free(held);
}

bool kt_find_releases(struct kt_inquiry *inquiry)
{
	struct tally tally = { 0 };

	inquiry->least_transfers = kt_job_calloc(inquiry, inquiry->families, sizeof(int64_t));
	if (!inquiry->least_transfers)
		return false;
	for (size_t i = 0; i < inquiry->families; i++)
		inquiry->least_transfers[i] = INT64_MAX;
	kt_each(meeting, inquiry->meetings) {
		meeting->transfer_ns = KT_JOB_UNKNOWN;
		choose_parts(inquiry, meeting);
		find_release(inquiry, meeting, &tally);
		for (size_t i = 0; meeting->compared > 1 && i < meeting->compared; i++)
			inquiry->job->ranks.items[meeting->parts[i]->rank].cost_ns = 0;
	}
	for (size_t i = 0; i < inquiry->job->ranks.count; i++)
		link_parts(inquiry, inquiry->ranks[i]);
	if (tally.untimed)
		kt_job_note(
			inquiry,
			"Collectives compared by their launches, because their kernels were not timed: %s. Record with KUTRACE_GPU_BUDGET=100 to see when they ran.",
			KT_COUNT(tally.untimed));
	if (tally.contradictory)
		kt_job_note(
			inquiry,
			"Collectives that one member left before another came, and that may be mismatched: %s.",
			KT_COUNT(tally.contradictory));
	return true;
}
