// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/job/approaches.h"

#define MOST_APPROACHES 32

/* A rank's way to a collective: first on the host, and if it was queued, then on the device. */
struct approach {
	uint32_t rank;
	uint32_t thread;
	int64_t begin_ns;
	int64_t call_ns;
	int64_t end_ns;
};

/* It begins when the collective before it let go, even if the rank was slow to leave that. */
static struct approach approach_to(const struct kt_inquiry *inquiry, const struct kt_part *part)
{
	const struct kt_digest_rank *rank = inquiry->ranks[part->rank];
	struct approach approach = { part->rank, kt_operation_of(inquiry, part)->thread,
				     kt_file_of(inquiry->job, part->rank)->begin_ns, part->call_ns,
				     part->arrive_ns };

	if (part->previous != KT_JOB_NONE) {
		const struct kt_part *before = &rank->parts.items[part->previous];
		const struct kt_meeting *meeting = &inquiry->meetings.items[before->meeting];

		approach.begin_ns = kt_min_ns(
			before->leave_ns, meeting->release_ns + kt_max_ns(meeting->transfer_ns, 0));
	} else if (part->step != KT_JOB_NONE && inquiry->job->step_source == KT_STEPS_MARKED) {
		approach.begin_ns = kt_job_cell(inquiry->job, part->rank, part->step)->begin_ns;
	}
	/* A launch that is slow to return is the host's doing. */
	if (part->flags & (KT_PART_ESTIMATED | KT_PART_UNTIMED))
		approach.call_ns = approach.end_ns;
	approach.begin_ns = kt_min_ns(approach.begin_ns, approach.end_ns);
	approach.call_ns =
		kt_min_ns(kt_max_ns(approach.call_ns, approach.begin_ns), approach.end_ns);
	return approach;
}

static struct approach whole_step(const struct kt_inquiry *inquiry, uint32_t rank, size_t step)
{
	const struct kt_job_cell *cell = kt_job_cell(inquiry->job, rank, step);

	return (struct approach){ rank, inquiry->ranks[rank]->thread, cell->begin_ns, cell->end_ns,
				  cell->end_ns };
}

static void ask(struct kt_explainer *explainer, uint32_t topic, struct approach approach)
{
	const struct kt_stragglers *job = explainer->inquiry->job;
	const struct kt_job_file *file = kt_file_of(job, approach.rank);
	const struct kt_job_host *host = &job->hosts.items[file->host];
	struct kt_stretch stretch = { topic, approach.thread,
				      kt_host_time(host, approach.begin_ns) - file->zero_ns,
				      kt_host_time(host, approach.call_ns) - file->zero_ns,
				      topic >= KT_FIRST_HANG_TOPIC };

	explainer->inquiry->out_of_memory |=
		!kt_append(explainer->probes[file - job->files.items].stretches, stretch);
}

static void add_approach(struct kt_explainer *explainer, struct approach approach, bool is_ordinary)
{
	struct kt_dossier *dossier = &explainer->dossiers[explainer->count];
	int64_t sign = is_ordinary ? -1 : 1;

	dossier->device_ns += sign * (approach.end_ns - approach.call_ns);
	if (dossier->is_traced && approach.thread != KT_JOB_NONE)
		ask(explainer, 2 * explainer->count + is_ordinary, approach);
	else
		dossier->host_ns += sign * (approach.call_ns - approach.begin_ns);
}

static int compare_lengths(const void *left, const void *right)
{
	const struct approach *a = left, *b = right;
	int order = kt_order(a->end_ns - a->begin_ns, b->end_ns - b->begin_ns);

	return order ?: kt_order(a->begin_ns, b->begin_ns) ?: kt_order(a->rank, b->rank);
}

struct choice {
	KT_JOB_LIST(struct approach) ordinary;
};

static void offer(struct kt_explainer *explainer, struct choice *choice, struct approach approach)
{
	explainer->inquiry->out_of_memory |= !kt_append(choice->ordinary, approach);
}

/* The median of the offers, unless it is no shorter than the late one by half the lateness. */
static bool contrast(struct kt_explainer *explainer, struct choice *choice, struct approach late,
		     int64_t late_ns, enum kt_job_baseline baseline)
{
	struct kt_job_rank *rank = &explainer->inquiry->job->ranks.items[late.rank];
	struct approach usual;

	if (!choice->ordinary.count)
		return false;
	kt_sort(choice->ordinary.items, choice->ordinary.count, compare_lengths);
	usual = choice->ordinary.items[(choice->ordinary.count - 1) / 2];
	choice->ordinary.count = 0;
	if (baseline == KT_BASELINE_OWN_STEPS &&
	    usual.end_ns - usual.begin_ns > late.end_ns - late.begin_ns - late_ns / 2)
		return false;
	add_approach(explainer, late, false);
	add_approach(explainer, usual, true);
	rank->examined_ns += late_ns;
	rank->baseline = rank->baseline ?: baseline;
	return true;
}

static uint32_t operation_before(const struct kt_digest_rank *rank, const struct kt_part *part)
{
	return part->previous == KT_JOB_NONE ? KT_JOB_NONE :
					       rank->parts.items[part->previous].operation;
}

static bool stands_out(const struct kt_stragglers *job, const struct kt_part *part)
{
	return part->step != KT_JOB_NONE && kt_job_cell(job, part->rank, part->step)->stands_out;
}

static void examine_part(struct kt_explainer *explainer, struct choice *choice,
			 const struct kt_part *part)
{
	const struct kt_inquiry *inquiry = explainer->inquiry;
	const struct kt_digest_rank *rank = inquiry->ranks[part->rank];
	const struct kt_meeting *meeting = &inquiry->meetings.items[part->meeting];
	struct approach late = approach_to(inquiry, part);

	kt_each(other, rank->parts)
		if (other->is_held && other->operation == part->operation &&
		    !stands_out(inquiry->job, other) &&
		    operation_before(rank, other) == operation_before(rank, part))
			offer(explainer, choice, approach_to(inquiry, other));
	if (contrast(explainer, choice, late, part->late_ns, KT_BASELINE_OWN_STEPS))
		return;
	/* A peer in the same file spares reading another. */
	for (int anywhere = 0; anywhere < 2 && !choice->ordinary.count; anywhere++)
		for (size_t i = 0; i < meeting->came; i++)
			if (meeting->parts[i]->is_held &&
			    meeting->parts[i]->late_ns <= part->late_ns / KT_SHARE_DIVISOR &&
			    (anywhere || kt_file_of(inquiry->job, meeting->parts[i]->rank) ==
						 kt_file_of(inquiry->job, part->rank)))
				offer(explainer, choice, approach_to(inquiry, meeting->parts[i]));
	contrast(explainer, choice, late, part->late_ns, KT_BASELINE_PEERS);
}

static int compare_lateness(const void *left, const void *right)
{
	const struct kt_part *a = *(struct kt_part *const *)left,
			     *b = *(struct kt_part *const *)right;

	return kt_order(b->late_ns, a->late_ns) ?: kt_order(a, b);
}

static void examine_parts(struct kt_explainer *explainer, struct choice *choice, uint32_t index)
{
	struct kt_inquiry *inquiry = explainer->inquiry;
	const struct kt_digest_rank *rank = inquiry->ranks[index];
	struct kt_part **late = kt_job_calloc(inquiry, rank->parts.count, sizeof(void *));
	size_t count = 0;

	if (!late)
		return;
	kt_each(part, rank->parts)
		if (part->late_ns && stands_out(inquiry->job, part))
			late[count++] = part;
	qsort(late, count, sizeof(void *), compare_lateness);
	for (size_t i = 0; i < count && i < MOST_APPROACHES; i++)
		if (late[i]->late_ns >= late[0]->late_ns / KT_SHARE_DIVISOR)
			examine_part(explainer, choice, late[i]);
	free(late);
}

static void examine_steps(struct kt_explainer *explainer, struct choice *choice, uint32_t rank)
{
	const struct kt_inquiry *inquiry = explainer->inquiry;
	const struct kt_stragglers *job = inquiry->job;
	size_t examined = 0;

	for (size_t step = 0; step < job->steps.count && examined < MOST_APPROACHES; step++) {
		const struct kt_job_cell *cell = kt_job_cell(job, rank, step);

		if (!cell->stands_out || cell->begin_ns == KT_JOB_UNKNOWN)
			continue;
		examined++;
		for (size_t peer = 0; peer < job->ranks.count; peer++)
			if (kt_job_cell(job, peer, step)->begin_ns != KT_JOB_UNKNOWN &&
			    peer != rank)
				offer(explainer, choice, whole_step(inquiry, peer, step));
		contrast(explainer, choice, whole_step(inquiry, rank, step), cell->late_ns,
			 KT_BASELINE_PEERS);
	}
}

void kt_ask_about_stragglers(struct kt_explainer *explainer)
{
	const struct kt_inquiry *inquiry = explainer->inquiry;
	const struct kt_stragglers *job = inquiry->job;
	struct choice choice = { 0 };

	for (size_t i = 0; i < job->ranks.count && explainer->count < KT_MOST_EXPLAINED; i++) {
		uint32_t rank = job->ranking[i];

		if (!job->ranks.items[rank].is_straggler)
			continue;
		explainer->dossiers[explainer->count] = (struct kt_dossier){
			rank, .is_traced = inquiry->ranks[rank]->thread != KT_JOB_NONE
		};
		(job->has_waits ? examine_parts : examine_steps)(explainer, &choice, rank);
		explainer->count++;
	}
	free(choice.ordinary.items);
}

void kt_ask_about_hangs(struct kt_explainer *explainer)
{
	const struct kt_inquiry *inquiry = explainer->inquiry;

	kt_each(hang, inquiry->job->hangs) {
		const struct kt_digest_rank *rank;
		int64_t end_ns = hang->since_ns + hang->ns;
		uint32_t thread;

		if (hang->rank == KT_JOB_NONE || hang->doing || hang->exit_status != KT_JOB_UNKNOWN)
			continue;
		rank = inquiry->ranks[hang->rank];
		thread = rank->thread;
		if (rank->exit_status != KT_JOB_UNKNOWN)
			end_ns = kt_min_ns(end_ns, rank->exit_ns);
		/* At the very end, the launcher may have killed it. */
		end_ns -= (end_ns - hang->since_ns) / 4;
		if (thread != KT_JOB_NONE)
			ask(explainer, KT_FIRST_HANG_TOPIC + (hang - inquiry->job->hangs.items),
			    (struct approach){ hang->rank, thread, hang->since_ns, end_ns,
					       end_ns });
	}
}
