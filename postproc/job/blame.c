// SPDX-License-Identifier: BSD-3-Clause
/*
 * Says whose doing each wait was.
 *
 * Collectives are taken in order of time. Each rank carries how far it is behind: the sum of the
 * delays that have reached it. Its arrival less that is when it was due, had nobody been late
 * before. A rank is late by its own doing only as far as it is late by both measures. All who
 * meet then leave equally far behind: by how much the last came after the middle one was due.
 * So a delay is charged where it first holds others up, and is only relayed from then on.
 *
 * A member whose GPU computes on while it waits, as with DDP's buckets, comes to the next
 * collective early by that much. This head start is added to when it was due, so that the delay
 * which it has already waited for is not charged again.
 */
#include "base/text.h"
#include "postproc/job/inquiry.h"

/* A delay of the step before counts for this many times less, as an origin. */
#define FADING 8
/* A collective that starts this soon after the last one ended was queued behind it. */
#define BACK_TO_BACK_NS 50000
/* A host that launches kernels more slowly than they run leaves pauses of up to this. */
#define MOST_OWN_PAUSE_NS 2000000

/* What a rank has been charged with, lest it be charged twice. */
struct account {
	const struct kt_part *latest; /* to be settled */
	int64_t charged_until_ns;
	int64_t batch_end_ns; /* of untimed launches, for which the host does not wait in between */
	int64_t batch_cost_ns;
	int64_t batch_late_ns;
	int64_t call_arrive_ns;
	int64_t call_late_ns;
};

struct arrival {
	struct kt_part *part;
	const struct kt_part *before; /* what it carries, or NULL */
	int64_t head_start_ns; /* as far as it has to wait for that again */
	int64_t due_ns;
};

struct tribunal {
	struct kt_inquiry *inquiry;
	struct account *accounts; /* by rank */
	int64_t *longest_waits; /* by cell */
	struct arrival *arrivals; /* of the meeting at hand */
	int64_t *dues; /* the same, sorted */
	int64_t unseen_ns, early_cost_ns;
};

static int64_t beyond(int64_t ns, int64_t doubt_ns)
{
	return ns > doubt_ns ? ns : 0;
}

/* An inferred step may be only one of several like buckets. */
static int64_t head_start(const struct tribunal *tribunal, const struct kt_part *before,
			  const struct kt_part *part)
{
	bool is_marked = tribunal->inquiry->job->step_source == KT_STEPS_MARKED;

	return before && (before->step == part->step || !is_marked) ? before->head_start_ns : 0;
}

static struct arrival arrival_of(const struct tribunal *tribunal, struct kt_part *part,
				 int64_t release_ns)
{
	const struct kt_part *before = NULL;
	int64_t ahead_ns;

	if (part->previous != KT_JOB_NONE)
		before = &tribunal->inquiry->ranks[part->rank]->parts.items[part->previous];
	if (!part->is_held || (before && !before->is_settled))
		before = tribunal->accounts[part->rank].latest;
	ahead_ns = kt_min_ns(head_start(tribunal, before, part), release_ns - part->arrive_ns);
	return (struct arrival){ part, before, ahead_ns,
				 part->arrive_ns + ahead_ns - (before ? before->behind_ns : 0) };
}

static struct kt_job_cell *cell_of(const struct kt_stragglers *job, const struct kt_part *part)
{
	return part->step == KT_JOB_NONE ? NULL : kt_job_cell(job, part->rank, part->step);
}

/* One delay of the host makes every later launch of the batch as late. */
static int64_t once_in_batch(struct account *account, const struct kt_part *part,
			     int64_t *so_far_ns, int64_t ns)
{
	int64_t more_ns;

	if (kt_is_timed(part) || (part->flags & KT_PART_ENDLESS))
		return ns;
	if (account->batch_end_ns != part->leave_ns) {
		account->batch_end_ns = part->leave_ns;
		account->batch_cost_ns = account->batch_late_ns = 0;
	}
	more_ns = kt_max_ns(0, ns - *so_far_ns);
	*so_far_ns += more_ns;
	return more_ns;
}

/* One call may have several parts, as an exchange has a send and a receive. */
static int64_t once_in_call(struct account *account, const struct kt_part *part, int64_t ns)
{
	int64_t before_ns = account->call_arrive_ns == part->arrive_ns ? account->call_late_ns : 0;

	account->call_arrive_ns = part->arrive_ns;
	account->call_late_ns = kt_max_ns(ns, before_ns);
	return account->call_late_ns - before_ns;
}

static void charge_lateness(struct tribunal *tribunal, size_t count, int64_t lone_ns)
{
	struct kt_inquiry *inquiry = tribunal->inquiry;
	const struct kt_part *middle = tribunal->arrivals[(count - 1) / 2].part;
	int64_t low_ns = tribunal->dues[(count - 1) / 2], high_ns = tribunal->dues[count / 2];

	for (size_t i = 0; i < count; i++) {
		struct kt_part *part = tribunal->arrivals[i].part;
		struct account *account = &tribunal->accounts[part->rank];
		struct kt_job_cell *cell = cell_of(inquiry->job, part);
		int64_t due_ns = tribunal->arrivals[i].due_ns;
		int64_t late_ns = kt_min_ns(due_ns - low_ns, part->arrive_ns - middle->arrive_ns);

		if (!part->is_held)
			continue;
		/* Those who are late together may have met in a collective of their own. */
		if (inquiry->job->has_hidden_groups &&
		    !kt_operation_of(inquiry, part)->communicator)
			late_ns = i + 1 == count ? lone_ns : 0;
		late_ns = once_in_batch(account, part, &account->batch_late_ns,
					beyond(late_ns, kt_doubt(inquiry, part, middle)));
		part->late_ns = once_in_call(account, part, late_ns);
		if (!cell)
			continue;
		cell->late_ns += part->late_ns;
		inquiry->lags[cell - inquiry->job->cells] += due_ns -
							     (due_ns > low_ns ? low_ns : high_ns);
	}
}

/* How long the last to come was the only one missing, by its own doing. */
static int64_t lone_time(const struct tribunal *tribunal, size_t count)
{
	const struct arrival *last = &tribunal->arrivals[count - 1];
	int64_t lone_ns = INT64_MAX;

	for (const struct arrival *other = tribunal->arrivals; other < last; other++)
		lone_ns = kt_min_ns(
			lone_ns, beyond(kt_min_ns(last->due_ns - other->due_ns,
						  last->part->arrive_ns - other->part->arrive_ns),
					kt_doubt(tribunal->inquiry, last->part, other->part)));
	return lone_ns;
}

static void charge_cost(struct tribunal *tribunal, const struct kt_part *last, int64_t cost_ns)
{
	struct account *account = &tribunal->accounts[last->rank];
	struct kt_job_cell *cell = cell_of(tribunal->inquiry->job, last);

	cost_ns = once_in_batch(account, last, &account->batch_cost_ns, cost_ns);
	if (account->charged_until_ns > last->arrive_ns - cost_ns)
		cost_ns = kt_max_ns(0, last->arrive_ns - account->charged_until_ns);
	if (cost_ns)
		account->charged_until_ns = last->arrive_ns;
	if (cell)
		cell->cost_ns += cost_ns;
	else
		tribunal->early_cost_ns += cost_ns;
}

static void charge_waits(struct tribunal *tribunal, size_t count)
{
	struct kt_stragglers *job = tribunal->inquiry->job;
	const struct arrival *last = &tribunal->arrivals[count - 1];
	const struct kt_part *middle = tribunal->arrivals[(count - 1) / 2].part;
	int64_t own_ns = kt_max_ns(0, last->due_ns - tribunal->dues[(count - 1) / 2]);
	int64_t relayed_ns = beyond(last->part->arrive_ns - middle->arrive_ns - own_ns -
					    tribunal->arrivals[(count - 1) / 2].head_start_ns,
				    kt_doubt(tribunal->inquiry, last->part, middle));
	uint32_t origin = last->before ? last->before->origin : KT_JOB_NONE;

	if (relayed_ns > own_ns && origin != last->part->rank && cell_of(job, last->part))
		cell_of(job, last->part)->relayed_ns += relayed_ns;
	for (size_t i = 0; i + 1 < count; i++) {
		const struct kt_part *part = tribunal->arrivals[i].part;
		struct kt_job_cell *cell = cell_of(job, part);
		int64_t wait_ns = beyond(last->part->arrive_ns - part->arrive_ns,
					 kt_doubt(tribunal->inquiry, last->part, part));
		int64_t passed_ns = kt_min_ns(wait_ns, relayed_ns), *longest_ns;

		if (!cell || !part->is_held)
			continue;
		cell->waited_ns += wait_ns;
		job->ranks.items[last->part->rank].caused_wait_ns += wait_ns - passed_ns;
		if (origin != KT_JOB_NONE)
			job->ranks.items[origin].caused_wait_ns += passed_ns;
		longest_ns = &tribunal->longest_waits[cell - job->cells];
		if (wait_ns > *longest_ns) {
			*longest_ns = wait_ns;
			cell->waited_for = passed_ns > wait_ns / 2 ? origin : last->part->rank;
		}
	}
}

static int64_t pause_in(const struct kt_part *part)
{
	return part->leave_ns - part->arrive_ns - part->busy_ns;
}

static uint32_t head_start_after(const struct tribunal *tribunal, const struct arrival *arrival,
				 const struct kt_part *last)
{
	const struct kt_part *part = arrival->part, *before = arrival->before;
	int64_t ns = last->arrive_ns - part->arrive_ns, pause_ns = pause_in(part);

	if (!kt_is_timed(part) || !(part->flags & KT_PART_QUEUED))
		return 0;
	/* Computation has pauses of its own, which the last to come shows without any wait. */
	if (part->busy_ns > ns / 2 &&
	    pause_ns - pause_in(last) < kt_min_ns(ns / 2, MOST_OWN_PAUSE_NS))
		pause_ns = 0;
	/* Then its wait does not show how far ahead its computation is. */
	if (before && part->arrive_ns <= before->leave_ns + BACK_TO_BACK_NS + 2LL * part->error_ns)
		ns = kt_max_ns(ns, head_start(tribunal, before, part));
	return kt_max_ns(0, kt_min_ns(ns - pause_ns, UINT32_MAX));
}

/* A collective that itself took longer than its like delays its members too, with no rank to blame. */
static void pass_on(struct tribunal *tribunal, const struct kt_meeting *meeting, int64_t excess_ns)
{
	const struct arrival *last = &tribunal->arrivals[meeting->came - 1];
	int64_t due_ns = tribunal->dues[(meeting->came - 1) / 2];
	int64_t origin_ns = kt_max_ns(last->due_ns - due_ns, excess_ns);
	uint32_t origin = origin_ns > excess_ns ? last->part->rank : KT_JOB_NONE;

	if (last->before) {
		int64_t old_ns = last->before->origin_ns /
				 (last->before->step == last->part->step ? 1 : FADING);

		if (old_ns > origin_ns) {
			origin = last->before->origin;
			origin_ns = old_ns;
		}
	}
	for (size_t i = 0; i < meeting->came; i++) {
		struct kt_part *part = meeting->parts[i];

		if (!part->is_held)
			continue;
		part->is_settled = true;
		part->behind_ns = meeting->release_ns + excess_ns - due_ns;
		part->head_start_ns =
			head_start_after(tribunal, &tribunal->arrivals[i], last->part);
		part->origin = origin;
		part->origin_ns = meeting->came == tribunal->inquiry->job->ranks.count ? 0 :
											 origin_ns;
		tribunal->accounts[part->rank].latest = part;
	}
}

static void judge(struct tribunal *tribunal, const struct kt_meeting *meeting)
{
	int64_t least_ns = tribunal->inquiry->least_transfers[meeting->family];
	int64_t excess_ns =
		meeting->transfer_ns == KT_JOB_UNKNOWN ? 0 : meeting->transfer_ns - least_ns;
	size_t count = meeting->came;

	for (size_t i = 0; i < count; i++) {
		tribunal->arrivals[i] =
			arrival_of(tribunal, meeting->parts[i], meeting->release_ns);
		tribunal->dues[i] = tribunal->arrivals[i].due_ns;
	}
	qsort(tribunal->dues, count, sizeof(*tribunal->dues), kt_compare_ns);
	if (count > 1) {
		int64_t lone_ns = lone_time(tribunal, count);

		/* Then all who are here were still waiting, for one whose trace is not. */
		if (meeting->compared < meeting->members &&
		    excess_ns > kt_max_ns(least_ns, lone_ns)) {
			tribunal->unseen_ns += excess_ns;
		} else {
			charge_lateness(tribunal, count, lone_ns);
			charge_cost(tribunal, meeting->parts[count - 1], lone_ns);
			charge_waits(tribunal, count);
		}
	}
	pass_on(tribunal, meeting, excess_ns);
}

static int compare_releases(const void *left, const void *right)
{
	const struct kt_meeting *a = *(struct kt_meeting *const *)left;
	const struct kt_meeting *b = *(struct kt_meeting *const *)right;

	return kt_order(a->release_ns, b->release_ns) ?: kt_order(a, b);
}

static void judge_all(struct tribunal *tribunal, struct kt_meeting **order)
{
	struct kt_inquiry *inquiry = tribunal->inquiry;
	size_t count = 0;

	kt_each(meeting, inquiry->meetings)
		if (meeting->came)
			order[count++] = meeting;
	qsort(order, count, sizeof(void *), compare_releases);
	for (size_t i = 0; i < count; i++)
		judge(tribunal, order[i]);
}

static void add_notes(const struct tribunal *tribunal)
{
	struct kt_inquiry *inquiry = tribunal->inquiry;
	int64_t step_ns = inquiry->job->usual_step_ns;

	if (tribunal->unseen_ns > step_ns / 100)
		kt_job_note(
			inquiry,
			"Collectives lasted %s longer than usual in all while a member could not be seen, which may be the straggler.",
			KT_DURATION(tribunal->unseen_ns));
	if (tribunal->early_cost_ns > step_ns)
		kt_job_note(inquiry,
			    "Waits of %s for single ranks before the first step are left out.",
			    KT_DURATION(tribunal->early_cost_ns));
}

bool kt_assign_blame(struct kt_inquiry *inquiry)
{
	size_t ranks = inquiry->job->ranks.count;
	struct kt_meeting **order = kt_job_calloc(inquiry, inquiry->meetings.count, sizeof(void *));
	struct tribunal tribunal = {
		.inquiry = inquiry,
		.accounts = kt_job_calloc(inquiry, ranks, sizeof(*tribunal.accounts)),
		.longest_waits =
			kt_job_calloc(inquiry, ranks * inquiry->job->steps.count, sizeof(int64_t)),
		.arrivals = kt_job_calloc(inquiry, ranks, sizeof(*tribunal.arrivals)),
		.dues = kt_job_calloc(inquiry, ranks, sizeof(int64_t)),
	};

	if (!inquiry->out_of_memory) {
		judge_all(&tribunal, order);
		add_notes(&tribunal);
	}
	free(order);
	free(tribunal.accounts);
	free(tribunal.longest_waits);
	free(tribunal.arrivals);
	free(tribunal.dues);
	return true;
}
