// SPDX-License-Identifier: BSD-3-Clause
/* Tells stragglers from jitter, in which somebody is always last too. */
#include "base/text.h"
#include "postproc/job/inquiry.h"

/* To stand out, lateness is a share of the usual step, or more if jitter cannot be measured. */
#define STEP_DIVISOR 100
#define SHORT_STEP_DIVISOR 20
#define SHORT_LAG_FACTOR 12
#define LEAST_SAMPLES 16

/* A rank's nth worst step stands out at some deviations, and some times a quiet rank's nth worst. */
static const struct {
	size_t steps;
	int64_t deviations;
} tiers[] = { { 1, 6 }, { 3, 4 }, { 9, 2 }, { 27, 2 } };

#define TIERS ARRAY_SIZE(tiers)
#define WORST_FACTOR 4
#define MOST_DEVIATIONS 25
#define SOME_RANKS 8
#define MANY_RANKS 32

/* The median of n steps is off by a deviation over the root of n, and this is many of those. */
#define HABIT_DEVIATIONS 5

/* Where jitter cannot be measured, lateness is a habit if it varies by this share at most. */
#define STEADY_DIVISOR 4
#define LEAST_STEADY_STEPS 3

/* Of the difference of two normal values, the lower quartile is 0.45 of the deviation of each. */
#define DEVIATIONS_IN_QUARTILE 0.45

/* A late start counts only if it cost this share of the whole time. */
#define START_DIVISOR 10

struct bars {
	int64_t deviation_ns; /* or KT_JOB_UNKNOWN */
	int64_t ns[TIERS];
};

static bool is_known(const struct kt_stragglers *job, size_t rank, size_t step)
{
	return kt_job_cell(job, rank, step)->begin_ns != KT_JOB_UNKNOWN;
}

static bool is_compared(const struct kt_stragglers *job, size_t rank, size_t step)
{
	return is_known(job, rank, step) &&
	       (!job->has_waits || job->ranks.items[rank].cost_ns != KT_JOB_UNKNOWN);
}

static int64_t *lag_of(const struct kt_inquiry *inquiry, size_t rank, size_t step)
{
	return &inquiry->lags[kt_job_cell(inquiry->job, rank, step) - inquiry->job->cells];
}

/* With no collectives, all that can be said is whose step took longer. */
static void compare_lengths(struct kt_inquiry *inquiry, int64_t *scratch)
{
	const struct kt_stragglers *job = inquiry->job;

	for (size_t step = 0; step < job->steps.count; step++) {
		size_t count = 0;

		for (size_t rank = 0; rank < job->ranks.count; rank++)
			if (is_known(job, rank, step))
				scratch[count++] = kt_job_cell(job, rank, step)->end_ns -
						   kt_job_cell(job, rank, step)->begin_ns;
		kt_sort(scratch, count, kt_compare_ns);
		for (size_t rank = 0; rank < job->ranks.count; rank++) {
			struct kt_job_cell *cell = kt_job_cell(job, rank, step);
			int64_t ns;

			if (!is_known(job, rank, step))
				continue;
			ns = cell->end_ns - cell->begin_ns;
			cell->late_ns = kt_max_ns(0, ns - scratch[(count - 1) / 2]);
			*lag_of(inquiry, rank, step) = cell->late_ns ?: ns - scratch[count / 2];
		}
	}
}

/*
 * From the changes between steps, which a rank that is always late does not add to. Of those one
 * and two steps apart the smaller counts, lest a delay in every other step pass for jitter.
 */
static int64_t find_deviation(const struct kt_inquiry *inquiry, int64_t *scratch)
{
	const struct kt_stragglers *job = inquiry->job;
	int64_t least_ns = INT64_MAX;

	for (size_t apart = 1; apart <= 2; apart++) {
		size_t count = 0;

		for (size_t rank = 0; rank < job->ranks.count; rank++)
			for (size_t step = apart; step < job->steps.count; step++)
				if (is_compared(job, rank, step) &&
				    is_compared(job, rank, step - apart))
					scratch[count++] =
						llabs(*lag_of(inquiry, rank, step) -
						      *lag_of(inquiry, rank, step - apart));
		if (count < LEAST_SAMPLES)
			break;
		least_ns = kt_min_ns(least_ns, kt_quantile(scratch, count, 4));
	}
	return least_ns == INT64_MAX ? KT_JOB_UNKNOWN :
				       (int64_t)((double)least_ns / DEVIATIONS_IN_QUARTILE);
}

/* Sorts the lags of a rank into @scratch, and returns their count. */
static size_t sort_lags(const struct kt_inquiry *inquiry, size_t rank, int64_t *scratch)
{
	size_t count = 0;

	for (size_t step = 0; step < inquiry->job->steps.count; step++)
		if (is_compared(inquiry->job, rank, step))
			scratch[count++] = *lag_of(inquiry, rank, step);
	kt_sort(scratch, count, kt_compare_ns);
	return count;
}

/* Among many ranks, chance goes further, and a smaller share of them are stragglers. */
static int64_t of_a_quiet_rank(int64_t *values, size_t count)
{
	size_t quarters = count < SOME_RANKS ? 1 : count < MANY_RANKS ? 2 : 3;

	kt_sort(values, count, kt_compare_ns);
	return count ? values[(count - 1) * quarters / 4] : 0;
}

/* With too few steps to measure jitter, the typical lag stands for it, up to a share of a step. */
static int64_t guess_bar(const struct kt_inquiry *inquiry, int64_t *scratch)
{
	size_t count = 0;

	for (size_t rank = 0; rank < inquiry->job->ranks.count; rank++)
		count += sort_lags(inquiry, rank, scratch + count);
	for (size_t i = 0; i < count; i++)
		scratch[i] = llabs(scratch[i]);
	return kt_min_ns(inquiry->job->usual_step_ns / SHORT_STEP_DIVISOR,
			 SHORT_LAG_FACTOR * kt_median(scratch, count));
}

/* @worsts has room for each tier of each rank. */
static void set_bars(const struct kt_inquiry *inquiry, struct bars *bars, int64_t *worsts,
		     int64_t *scratch)
{
	const struct kt_stragglers *job = inquiry->job;
	size_t ranks = 0;

	for (size_t rank = 0; rank < job->ranks.count; rank++) {
		size_t count = sort_lags(inquiry, rank, scratch);

		for (size_t tier = 0; count && tier < TIERS; tier++)
			worsts[tier * job->ranks.count + ranks] =
				scratch[count > tiers[tier].steps ? count - tiers[tier].steps : 0];
		ranks += !!count;
	}
	for (size_t tier = 0; tier < TIERS; tier++) {
		int64_t ns = WORST_FACTOR *
			     of_a_quiet_rank(worsts + tier * job->ranks.count, ranks);

		if (bars->deviation_ns == KT_JOB_UNKNOWN)
			ns = guess_bar(inquiry, scratch);
		else
			ns = kt_max_ns(tiers[tier].deviations * bars->deviation_ns,
				       kt_min_ns(ns, MOST_DEVIATIONS * bars->deviation_ns));
		bars->ns[tier] = kt_max_ns(ns, job->usual_step_ns / STEP_DIVISOR);
	}
}

static int64_t root_of(size_t count)
{
	size_t root = 1;

	while ((root + 1) * (root + 1) <= count)
		root++;
	return (int64_t)root;
}

static void mark_outliers(struct kt_inquiry *inquiry, size_t rank, const struct bars *bars,
			  int64_t *scratch)
{
	struct kt_stragglers *job = inquiry->job;
	size_t count = sort_lags(inquiry, rank, scratch);
	int64_t threshold_ns = bars->ns[0], habit_ns = count ? scratch[(count - 1) / 2] : 0;

	for (size_t tier = 1; tier < TIERS && tiers[tier].steps <= count; tier++)
		if (scratch[count - tiers[tier].steps] > bars->ns[tier])
			threshold_ns = kt_min_ns(threshold_ns, bars->ns[tier]);
	if (bars->deviation_ns != KT_JOB_UNKNOWN) {
		int64_t least_ns = kt_max_ns(job->usual_step_ns / STEP_DIVISOR,
					     bars->deviation_ns + HABIT_DEVIATIONS *
									  bars->deviation_ns /
									  root_of(count));

		if (habit_ns > least_ns)
			threshold_ns = kt_min_ns(threshold_ns, least_ns);
	} else if (count >= LEAST_STEADY_STEPS &&
		   scratch[count - 1] - scratch[0] < scratch[0] / STEADY_DIVISOR) {
		threshold_ns = kt_min_ns(threshold_ns, job->usual_step_ns / STEP_DIVISOR);
	}
	/* A rank that is always early, as a pipeline's stage may be, is held to its own habit. */
	for (size_t step = 0; step < job->steps.count; step++) {
		struct kt_job_cell *cell = kt_job_cell(job, rank, step);

		cell->stands_out = kt_min_ns(cell->late_ns, *lag_of(inquiry, rank, step) -
								    kt_min_ns(habit_ns, 0)) >
				   threshold_ns;
	}
}

/* No launcher starts all ranks at once. */
static void excuse_late_starts(struct kt_inquiry *inquiry)
{
	const struct kt_stragglers *job = inquiry->job;
	struct kt_numbers excused = { 0 };
	int64_t most_ns = 0;

	for (size_t rank = 0; job->has_waits && job->steps.count > 1 && rank < job->ranks.count;
	     rank++) {
		struct kt_job_cell *first = kt_job_cell(job, rank, 0);
		size_t late_steps = 0;

		for (size_t step = 0; first->stands_out && step < job->steps.count; step++)
			late_steps += first[step].stands_out;
		if (late_steps != 1 ||
		    first->begin_ns < job->steps.items[0].begin_ns + first->late_ns / 2 ||
		    first->cost_ns > (job->end_ns - job->begin_ns) / START_DIVISOR)
			continue;
		first->stands_out = false;
		most_ns = kt_max_ns(most_ns, first->late_ns);
		kt_numbers_add(&excused, job->ranks.items[rank].rank, job->ranks.items[rank].rank);
	}
	if (excused.count)
		kt_job_note(
			inquiry,
			"Rank%s %s began the first step late, by up to %s, which alone makes no straggler.",
			kt_plural(excused.count), kt_numbers_text(&excused), KT_DURATION(most_ns));
}

static bool any_rank_met_another(const struct kt_stragglers *job)
{
	kt_each(rank, job->ranks)
		if (rank->cost_ns != KT_JOB_UNKNOWN)
			return true;
	return false;
}

bool kt_find_outliers(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;
	int64_t *scratch =
		kt_job_calloc(inquiry, job->ranks.count * job->steps.count, sizeof(*scratch));
	int64_t *worsts = kt_job_calloc(inquiry, job->ranks.count * TIERS, sizeof(*worsts));
	struct bars bars;

	job->has_waits = any_rank_met_another(job);
	if (scratch && worsts) {
		if (!job->has_waits && job->step_source == KT_STEPS_MARKED)
			compare_lengths(inquiry, scratch);
		bars.deviation_ns = find_deviation(inquiry, scratch);
		set_bars(inquiry, &bars, worsts, scratch);
		job->threshold_ns = bars.ns[0];
		for (size_t rank = 0; rank < job->ranks.count; rank++)
			mark_outliers(inquiry, rank, &bars, scratch);
		excuse_late_starts(inquiry);
	}
	free(scratch);
	free(worsts);
	return true;
}

static void sum_cells(struct kt_stragglers *job, uint32_t index)
{
	struct kt_job_rank *rank = &job->ranks.items[index];

	for (size_t at = 0; at < job->steps.count; at++) {
		const struct kt_job_cell *cell = kt_job_cell(job, index, at);
		struct kt_job_step *step = &job->steps.items[at];

		if (cell->cost_ns)
			rank->cost_ns = kt_max_ns(rank->cost_ns, 0) + cell->cost_ns;
		rank->late_ns += cell->late_ns;
		rank->waited_ns += cell->waited_ns;
		rank->relayed_ns += cell->relayed_ns;
		rank->late_steps += cell->stands_out;
		step->cost_ns += cell->cost_ns;
		if (cell->stands_out &&
		    (step->worst == KT_JOB_NONE ||
		     cell->late_ns > kt_job_cell(job, step->worst, at)->late_ns))
			step->worst = index;
	}
	rank->is_straggler = rank->late_steps;
	job->straggler_count += rank->is_straggler;
}

static int compare_costs(const void *left, const void *right, void *ranks)
{
	const struct kt_job_rank *a = (struct kt_job_rank *)ranks + *(const uint32_t *)left;
	const struct kt_job_rank *b = (struct kt_job_rank *)ranks + *(const uint32_t *)right;

	return kt_order(b->cost_ns, a->cost_ns)		?:
		       kt_order(b->late_ns, a->late_ns) ?:
							  kt_order(a, b);
}

bool kt_rank_ranks(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;

	job->ranking = kt_job_calloc(inquiry, job->ranks.count, sizeof(*job->ranking));
	if (!job->ranking)
		return false;
	for (size_t i = 0; i < job->ranks.count; i++) {
		job->ranking[i] = i;
		sum_cells(job, i);
	}
	qsort_r(job->ranking, job->ranks.count, sizeof(*job->ranking), compare_costs,
		job->ranks.items);
	return true;
}
