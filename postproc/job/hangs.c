// SPDX-License-Identifier: BSD-3-Clause
/* Names the ranks that never came: those absent from a stuck collective, and not stuck themselves. */
#include "postproc/job/stalls.h"

#define MOST_HANGS 64

static int compare_indexes(const void *a, const void *b)
{
	return kt_order(*(const uint32_t *)a, *(const uint32_t *)b);
}

static size_t queue_waiters(struct kt_hang_search *search, uint32_t index, uint32_t stamp,
			    size_t count)
{
	const struct kt_meeting *meeting = &search->inquiry->meetings.items[index];

	if (search->stalls[index].counted == stamp)
		return count;
	search->stalls[index].counted = stamp;
	for (size_t i = 0; i < meeting->count; i++) {
		struct kt_suspect *suspect = &search->suspects[meeting->parts[i]->rank];

		if (suspect->counted == stamp || !kt_is_waiter(search, meeting->parts[i]))
			continue;
		suspect->counted = stamp;
		suspect->is_explained = true;
		search->queue[count++] = meeting->parts[i]->rank;
	}
	return count;
}

static void list_waiters(struct kt_hang_search *search, struct kt_job_hang *hang, uint32_t index)
{
	uint32_t stamp = search->inquiry->job->hangs.count;
	size_t count;

	if (hang->rank != KT_JOB_NONE)
		search->suspects[hang->rank].counted = stamp;
	count = queue_waiters(search, index, stamp, 0);
	if (hang->rank != KT_JOB_NONE)
		kt_each(meeting, search->suspects[hang->rank].blocks)
			count = queue_waiters(search, *meeting, stamp, count);
	for (size_t done = 0; done < count; done++)
		kt_each(meeting, search->suspects[search->queue[done]].blocks)
			count = queue_waiters(search, *meeting, stamp, count);
	qsort(search->queue, count, sizeof(*search->queue), compare_indexes);
	hang->waiters = kt_job_calloc(search->inquiry, count, sizeof(*hang->waiters));
	if (hang->waiters)
		memcpy(hang->waiters, search->queue,
		       (hang->waiter_count = count) * sizeof(*hang->waiters));
}

static void blame(struct kt_hang_search *search, struct kt_job_hang *hang,
		  const struct kt_stall *stall, uint32_t step)
{
	struct kt_inquiry *inquiry = search->inquiry;
	const struct kt_digest_rank *rank = inquiry->ranks[hang->rank];
	const struct kt_part *own = search->suspects[hang->rank].stuck_in;
	const struct kt_part *waits_in = search->suspects[hang->rank].waits_in;
	struct kt_job_cell *cell = kt_job_cell(inquiry->job, hang->rank, step);

	search->suspects[hang->rank].is_explained = true;
	hang->is_deadlock = own;
	if (own) {
		hang->doing = kt_job_format(
			inquiry, "it was itself stuck in %s, waiting for ranks that wait for it",
			kt_operation_of(inquiry, own)->name);
		return;
	}
	if (kt_has_left(search, hang->rank, stall))
		hang->exit_status = rank->exit_status;
	else if (rank->stuck_kernel)
		hang->doing = kt_job_format(inquiry, "its GPU made no progress in %s",
					    rank->stuck_kernel);
	else if (waits_in && !(waits_in->flags & KT_PART_QUEUED))
		hang->doing = kt_job_format(
			inquiry, "it was itself waiting in %s, and the traces do not tell for whom",
			kt_operation_of(inquiry, waits_in)->name);
	cell->stands_out = true;
	cell->late_ns += hang->ns;
	cell->cost_ns += stall->absent == 1 ? hang->ns : 0;
	inquiry->job->ranks.items[hang->rank].caused_wait_ns += hang->ns *
								(int64_t)hang->waiter_count;
}

static void report(struct kt_hang_search *search, uint32_t rank, uint32_t index)
{
	struct kt_inquiry *inquiry = search->inquiry;
	const struct kt_part *part = inquiry->meetings.items[index].parts[0];
	const struct kt_stall *stall = &search->stalls[index];
	struct kt_stragglers *job = inquiry->job;
	bool lacks_members = inquiry->meetings.items[index].count <
			     inquiry->meetings.items[index].members;
	struct kt_job_hang *hang;

	if (job->hangs.count == MOST_HANGS)
		return;
	if (!kt_append(job->hangs, (struct kt_job_hang){ .rank = rank })) {
		inquiry->out_of_memory = true;
		return;
	}
	hang = &job->hangs.items[job->hangs.count - 1];
	hang->collective = kt_job_format(inquiry, "%s", kt_operation_of(inquiry, part)->name);
	hang->communicator = kt_operation_of(inquiry, part)->communicator;
	hang->sequence = (part->flags & KT_PART_BY_ORDER) ||
					 kt_is_pairwise(kt_operation_of(inquiry, part)) ?
				 KT_COLLECTIVE_NO_SEQUENCE :
				 part->sequence;
	hang->step = part->step;
	hang->since_ns = stall->since_ns;
	hang->ns = stall->until_ns - stall->since_ns;
	hang->exit_status = KT_JOB_UNKNOWN;
	list_waiters(search, hang, index);
	if (rank != KT_JOB_NONE)
		blame(search, hang, stall, part->step == KT_JOB_NONE ? 0 : part->step);
	else if (lacks_members && inquiry->missing.count)
		hang->doing = kt_job_format(inquiry, "no file has rank%s %s, so look there first",
					    kt_plural(inquiry->missing.count),
					    inquiry->missing.text);
	else if (lacks_members)
		hang->doing = kt_job_format(
			inquiry,
			"the absent member's trace ends too soon, or never shows it in this communicator");
	else if (inquiry->meetings.items[index].members == 1)
		hang->doing = kt_job_format(inquiry, "the call does not say whom it waits for");
	else
		hang->doing = kt_job_format(
			inquiry,
			"every member had called it, so look at the network and the devices");
}

static uint32_t first_blocked(const struct kt_hang_search *search, uint32_t rank)
{
	uint32_t first = KT_JOB_NONE;

	kt_each(meeting, search->suspects[rank].blocks)
		if (search->stalls[*meeting].since_ns != INT64_MIN &&
		    (first == KT_JOB_NONE ||
		     search->stalls[*meeting].since_ns < search->stalls[first].since_ns))
			first = *meeting;
	return first;
}

/* Follows the waits from @rank to where they end: in a ring, or with nobody known to be absent. */
static void report_dead_end(struct kt_hang_search *search, uint32_t rank)
{
	uint32_t meeting = search->suspects[rank].stuck_in->meeting;

	for (size_t hops = 0; hops < search->inquiry->job->ranks.count; hops++) {
		rank = search->stalls[meeting].blocker;
		if (rank == KT_JOB_NONE || !search->suspects[rank].stuck_in)
			break;
		meeting = search->suspects[rank].stuck_in->meeting;
	}
	report(search, search->stalls[meeting].blocker, meeting);
}

/* Untimed launches may well be over, so for those only the watchdog's word counts. */
static bool holds_everyone(const struct kt_hang_search *search, const struct kt_part *part)
{
	const struct kt_stall *stall = &search->stalls[part->meeting];

	return (part->flags & KT_PART_UNFINISHED) && kt_is_waiter(search, part) &&
	       stall->until_ns - stall->since_ns >= search->patience_ns &&
	       (!(part->flags & KT_PART_UNTIMED) ||
		search->inquiry->ranks[part->rank]->has_stuck_stream);
}

static void report_all(struct kt_hang_search *search)
{
	struct kt_inquiry *inquiry = search->inquiry;
	size_t ranks = inquiry->job->ranks.count;

	for (size_t i = 0; i < ranks; i++)
		if (!search->suspects[i].stuck_in && first_blocked(search, i) != KT_JOB_NONE)
			report(search, i, first_blocked(search, i));
	for (size_t i = 0; i < ranks && inquiry->job->hangs.count < MOST_HANGS; i++)
		if (search->suspects[i].stuck_in && !search->suspects[i].is_explained)
			report_dead_end(search, i);
	for (size_t i = 0; i < ranks; i++)
		kt_each(part, inquiry->ranks[i]->parts)
			if (!inquiry->job->hangs.count && part->meeting != KT_JOB_NONE &&
			    holds_everyone(search, part))
				report(search, KT_JOB_NONE, part->meeting);
	if (inquiry->job->hangs.count == MOST_HANGS)
		kt_job_note(inquiry, "No more than %d hangs are listed.", MOST_HANGS);
}

bool kt_find_hangs(struct kt_inquiry *inquiry)
{
	struct kt_hang_search search = { .inquiry = inquiry };

	if (kt_find_stalls(&search))
		report_all(&search);
	kt_hang_search_clear(&search);
	return true;
}
