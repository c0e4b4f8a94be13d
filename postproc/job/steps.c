// SPDX-License-Identifier: BSD-3-Clause
/* Gives the steps of all ranks one numbering, and makes the table of ranks by steps. */
#include "base/message.h"
#include "base/text.h"
#include "postproc/job/inquiry.h"
#include "postproc/limits.h"

struct numbering {
	struct kt_inquiry *inquiry;
	uint32_t *queue; /* ranks whose steps have numbers */
	size_t done, count;
	bool *is_visited; /* by meeting */
};

static bool lacks_numbers(const struct kt_digest_rank *rank)
{
	return rank->marks.count && rank->marks.items[0].number == KT_JOB_UNKNOWN;
}

static void number_from(struct numbering *numbering, uint32_t rank, int64_t first)
{
	kt_each(mark, numbering->inquiry->ranks[rank]->marks)
		mark->number = first++;
	numbering->queue[numbering->count++] = rank;
}

/* Ranks that meet in a collective are in the same step. */
static void spread_numbers(struct numbering *numbering)
{
	struct kt_inquiry *inquiry = numbering->inquiry;

	while (numbering->done < numbering->count) {
		const struct kt_digest_rank *rank =
			inquiry->ranks[numbering->queue[numbering->done++]];

		kt_each(part, rank->parts) {
			const struct kt_meeting *meeting;

			if (part->meeting == KT_JOB_NONE || part->step == KT_JOB_NONE ||
			    numbering->is_visited[part->meeting])
				continue;
			numbering->is_visited[part->meeting] = true;
			meeting = &inquiry->meetings.items[part->meeting];
			for (size_t i = 0; i < meeting->count; i++) {
				const struct kt_part *other = meeting->parts[i];

				if (other->step != KT_JOB_NONE &&
				    lacks_numbers(inquiry->ranks[other->rank]))
					number_from(numbering, other->rank,
						    rank->marks.items[part->step].number -
							    other->step);
			}
		}
	}
}

static size_t nearest_mark(const struct kt_digest_rank *rank, int64_t ns)
{
	size_t best = 0;

	for (size_t i = 1; i < rank->marks.count; i++)
		if (llabs(rank->marks.items[i].begin_ns - ns) <
		    llabs(rank->marks.items[best].begin_ns - ns))
			best = i;
	return best;
}

/* With no collective to go by, ranks with as many steps began together, and others go by time. */
static int64_t guess_first_number(const struct kt_digest_rank *rank,
				  const struct kt_digest_rank *known)
{
	const struct kt_step_mark *marks = known->marks.items;

	if (rank->marks.count == known->marks.count)
		return marks[0].number;
	if (rank->marks.items[0].begin_ns >= marks[0].begin_ns)
		return marks[nearest_mark(known, rank->marks.items[0].begin_ns)].number;
	return marks[0].number - (int64_t)nearest_mark(rank, marks[0].begin_ns);
}

/* Returns whether any number came from a label. */
static bool number_marks(struct kt_inquiry *inquiry)
{
	size_t ranks = inquiry->job->ranks.count;
	struct numbering numbering = {
		.inquiry = inquiry,
		.queue = kt_job_calloc(inquiry, ranks, sizeof(*numbering.queue)),
		.is_visited = kt_job_calloc(inquiry, inquiry->meetings.count, sizeof(bool)),
	};
	bool has_labels;

	for (size_t i = 0; numbering.queue && i < ranks; i++)
		if (inquiry->ranks[i]->marks.count && !lacks_numbers(inquiry->ranks[i]))
			numbering.queue[numbering.count++] = i;
	has_labels = numbering.count;
	for (size_t i = 0; numbering.queue && numbering.is_visited && i < ranks; i++) {
		spread_numbers(&numbering);
		if (lacks_numbers(inquiry->ranks[i]))
			number_from(&numbering, i,
				    numbering.count ?
					    guess_first_number(inquiry->ranks[i],
							       inquiry->ranks[*numbering.queue]) :
					    0);
	}
	free(numbering.queue);
	free(numbering.is_visited);
	return has_labels;
}

static void list_steps(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;
	KT_JOB_LIST(int64_t) numbers = { 0 };

	for (size_t i = 0; i < job->ranks.count; i++)
		kt_each(mark, inquiry->ranks[i]->marks)
			inquiry->out_of_memory |= !kt_append(numbers, mark->number);
	kt_sort(numbers.items, numbers.count, kt_compare_ns);
	kt_each(number, numbers)
		if (number == numbers.items || *number != number[-1])
			inquiry->out_of_memory |= !kt_append(
				job->steps, (struct kt_job_step){ *number, INT64_MAX, INT64_MIN, 0,
								  KT_JOB_NONE });
	free(numbers.items);
}

static uint32_t step_of(const struct kt_stragglers *job, const struct kt_step_mark *mark)
{
	const struct kt_job_step *step = bsearch(&mark->number, job->steps.items, job->steps.count,
						 sizeof(*step), kt_compare_ns);

	_Static_assert(!offsetof(struct kt_job_step, number), "a step compares as its number");
	return step - job->steps.items;
}

static void cover(struct kt_job_cell *cell, int64_t begin_ns, int64_t end_ns)
{
	cell->begin_ns = cell->begin_ns == KT_JOB_UNKNOWN ? begin_ns :
							    kt_min_ns(cell->begin_ns, begin_ns);
	cell->end_ns = kt_max_ns(cell->end_ns, end_ns);
}

static void place_marked(struct kt_inquiry *inquiry, uint32_t index)
{
	const struct kt_digest_rank *rank = inquiry->ranks[index];
	const struct kt_stragglers *job = inquiry->job;

	kt_each(mark, rank->marks)
		cover(kt_job_cell(job, index, step_of(job, mark)), mark->begin_ns, mark->end_ns);
	kt_each(part, rank->parts) {
		if (part->step == KT_JOB_NONE)
			continue;
		part->step = step_of(job, &rank->marks.items[part->step]);
		if (part->meeting != KT_JOB_NONE)
			inquiry->meetings.items[part->meeting].step = part->step;
	}
}

/* Often only one rank marks its steps. Another's step ends with the last collective that it shares. */
static void place_unmarked(struct kt_inquiry *inquiry, uint32_t index)
{
	const struct kt_digest_rank *rank = inquiry->ranks[index];
	const struct kt_stragglers *job = inquiry->job;
	uint32_t step = 0;

	kt_each(part, rank->parts) {
		while (step + 1 < job->steps.count &&
		       job->steps.items[step + 1].begin_ns <= part->call_ns)
			step++;
		if (part->call_ns >= job->steps.items[0].begin_ns)
			part->step = step;
		if (part->meeting != KT_JOB_NONE &&
		    inquiry->meetings.items[part->meeting].step != KT_JOB_NONE)
			part->step = inquiry->meetings.items[part->meeting].step;
		if (part->step != KT_JOB_NONE)
			cover(kt_job_cell(job, index, part->step),
			      part == rank->parts.items ?
				      part->call_ns :
				      kt_min_ns(part[-1].leave_ns, part->arrive_ns),
			      part->leave_ns);
	}
}

/* A clock that was not fitted may be hours off, so it bounds a step only if no other does. */
static void bound_steps(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;

	job->begin_ns = INT64_MAX;
	job->end_ns = INT64_MIN;
	for (size_t at = 0; at < job->steps.count; at++) {
		struct kt_job_step *step = &job->steps.items[at];

		for (int any = 0; any < 2 && step->begin_ns == INT64_MAX; any++) {
			for (size_t rank = 0; rank < job->ranks.count; rank++) {
				const struct kt_job_cell *cell = kt_job_cell(job, rank, at);

				if (cell->begin_ns == KT_JOB_UNKNOWN ||
				    (!any &&
				     kt_link_of(inquiry, rank)->island != inquiry->main_island))
					continue;
				step->begin_ns = kt_min_ns(step->begin_ns, cell->begin_ns);
				step->end_ns = kt_max_ns(step->end_ns, cell->end_ns);
			}
		}
		job->begin_ns = kt_min_ns(job->begin_ns, step->begin_ns);
		job->end_ns = kt_max_ns(job->end_ns, step->end_ns);
	}
}

/* The last step may be cut short, or hold a hang. The first inferred one lacks its beginning. */
static void find_usual_step(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;
	size_t steps = job->steps.count - (job->steps.count > 1), count = 0;
	size_t first = job->step_source == KT_STEPS_INFERRED && steps > 1;
	int64_t *lengths = kt_job_calloc(inquiry, job->ranks.count * steps, sizeof(*lengths));

	for (size_t rank = 0; lengths && rank < job->ranks.count; rank++) {
		for (size_t step = first; step < steps; step++) {
			const struct kt_job_cell *cell = kt_job_cell(job, rank, step);

			if (cell->begin_ns != KT_JOB_UNKNOWN)
				lengths[count++] = cell->end_ns - cell->begin_ns;
		}
	}
	job->usual_step_ns = kt_median(lengths, count);
	free(lengths);
}

static bool has_marks(const struct kt_inquiry *inquiry)
{
	for (size_t i = 0; i < inquiry->job->ranks.count; i++)
		if (inquiry->ranks[i]->marks.count)
			return true;
	return false;
}

static void make_one_step(struct kt_inquiry *inquiry, struct kt_digest_rank *rank)
{
	struct kt_step_mark whole = { KT_JOB_UNKNOWN, INT64_MAX, INT64_MIN };

	kt_each(part, rank->parts) {
		part->step = 0;
		whole.begin_ns = kt_min_ns(whole.begin_ns, part->call_ns);
		whole.end_ns = kt_max_ns(whole.end_ns, part->leave_ns);
	}
	if (rank->parts.count)
		inquiry->out_of_memory |= !kt_append(rank->marks, whole);
}

static enum kt_step_source supply_marks(struct kt_inquiry *inquiry)
{
	size_t ranks = inquiry->job->ranks.count;

	if (has_marks(inquiry))
		return KT_STEPS_MARKED;
	if (inquiry->options->step)
		kt_job_note(inquiry, "No mark of a rank matches --step '%s'.",
			    inquiry->options->step);
	for (size_t i = 0; i < ranks; i++)
		kt_infer_steps(inquiry, inquiry->ranks[i]);
	if (has_marks(inquiry))
		return KT_STEPS_INFERRED;
	for (size_t i = 0; i < ranks; i++)
		make_one_step(inquiry, inquiry->ranks[i]);
	return KT_STEPS_NONE;
}

static bool make_cells(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;
	size_t cells = job->ranks.count * job->steps.count;

	if (cells > KT_MAX_JOB_CELLS) {
		kt_say("%s ranks by %s steps is past the limit of %s; take a part of each trace with \"kutrace cut\", or name longer steps with --step",
		       KT_COUNT(job->ranks.count), KT_COUNT(job->steps.count),
		       KT_COUNT(KT_MAX_JOB_CELLS));
		return false;
	}
	job->cells = kt_job_calloc(inquiry, cells, sizeof(*job->cells));
	inquiry->lags = kt_job_calloc(inquiry, cells, sizeof(*inquiry->lags));
	for (size_t i = 0; job->cells && i < cells; i++)
		job->cells[i] = (struct kt_job_cell){ KT_JOB_UNKNOWN, KT_JOB_UNKNOWN,
						      .waited_for = KT_JOB_NONE };
	return !inquiry->out_of_memory;
}

bool kt_find_steps(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;
	bool has_labels;

	job->step_source = supply_marks(inquiry);
	has_labels = number_marks(inquiry);
	list_steps(inquiry);
	if (inquiry->out_of_memory || !make_cells(inquiry))
		return false;
	for (size_t i = 0; i < job->ranks.count; i++)
		place_marked(inquiry, i);
	bound_steps(inquiry);
	for (size_t i = 0; i < job->ranks.count; i++)
		if (!inquiry->ranks[i]->marks.count)
			place_unmarked(inquiry, i);
	find_usual_step(inquiry);
	for (size_t i = 0; !has_labels && i < job->steps.count; i++)
		job->steps.items[i].number = (int64_t)i;
	return true;
}
