// SPDX-License-Identifier: BSD-3-Clause
/* Decides which files are the job's, and names the others. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/text.h"
#include "postproc/job/inquiry.h"
#include "postproc/limits.h"

/* Of two files with the same rank, one that began this far from most is of another run. */
#define FAR_NS (60 * (int64_t)KT_SECOND)
#define NAMED_VOTES 3

struct candidate {
	struct kt_job_input *input;
	bool is_far;
	size_t markers;
};

struct seat {
	struct kt_digest_rank *rank;
	struct kt_job_input *input;
};

static const char *job_text(const struct kt_digest *digest, char buffer[KT_NUMBER_BYTES])
{
	snprintf(buffer, KT_NUMBER_BYTES, "%" PRIx64, digest->job);
	return buffer;
}

static void admit_readable(struct kt_inquiry *inquiry, struct kt_job_input *input)
{
	const struct kt_digest *digest = &input->digest;
	const char *fault = digest->fault ?: "";

	if (input->is_stray)
		return;
	if (!digest->is_readable) {
		size_t len = strlen(input->absolute_path);
		bool is_named = !strncmp(fault, input->absolute_path, len);

		kt_job_problem(inquiry, KT_PROBLEM_UNREADABLE, input->path,
			       "%s%s%s. It is left out.", input->path, is_named ? "" : ": ",
			       fault + (is_named ? len : 0));
		return;
	}
	if (digest->fault)
		kt_job_problem(inquiry, KT_PROBLEM_CUT, input->path,
			       "%s: %s. What is whole is used.", input->path, fault);
	input->is_admitted = digest->ranks.count;
	if (!input->is_admitted && !digest->fault)
		kt_job_problem(
			inquiry, KT_PROBLEM_NO_RANKS, input->path,
			"%s has no process with a rank, and is left out; %s.", input->path,
			digest->is_imported ?
				"profile after init_process_group(), or name the file rankN.json" :
				"record with --job, or with RANK set");
}

static void name_strays(struct kt_inquiry *inquiry)
{
	const char *first = NULL;
	size_t count = 0;

	kt_each(input, inquiry->inputs)
		if (input->is_stray && !count++)
			first = input->path;
	if (count == 1)
		kt_job_note(inquiry, "%s is no trace or profile, and is passed over.", first);
	else if (count)
		kt_job_note(inquiry,
			    "%s and %s more are no traces or profiles, and are passed over.", first,
			    KT_COUNT(count - 1));
}

/* As the recorder names a file. One that was copied in often is not. */
static bool is_named_for_host(const struct kt_job_input *input)
{
	const char *name = strrchr(input->path, '/') + 1, *host = input->digest.host;

	return host && (size_t)kt_trace_stem_length(name) == strlen(host) &&
	       !strncmp(name, host, strlen(host));
}

/* Ranks only break a tie. */
static size_t votes_of(const struct kt_job_input *input)
{
	return (size_t)(is_named_for_host(input) ? NAMED_VOTES : 1) * KT_MAX_GPU_PROCESSES +
	       input->digest.ranks.count;
}

static uint64_t job_of(const struct kt_digest *digest)
{
	return digest->job;
}

static uint64_t world_of(const struct kt_digest *digest)
{
	return digest->world_size;
}

/* The first file with the known value that has most votes, or NULL. */
static const struct kt_digest *vote(struct kt_inquiry *inquiry,
				    uint64_t (*value_of)(const struct kt_digest *))
{
	const struct kt_digest *winner = NULL;
	struct kt_map votes = { 0 };
	size_t most = 0;

	for (int is_counted = 0; is_counted < 2; is_counted++) {
		kt_each(input, inquiry->inputs) {
			uint64_t value = value_of(&input->digest);
			size_t *count;

			if (!input->is_admitted || !value)
				continue;
			count = kt_map_obtain(&votes, &value, sizeof(value), sizeof(*count));
			inquiry->out_of_memory |= !count;
			if (count && !is_counted)
				*count += votes_of(input);
			if (count && is_counted && *count > most) {
				most = *count;
				winner = &input->digest;
			}
		}
	}
	kt_map_clear(&votes, free);
	return winner;
}

static void refuse_other_jobs(struct kt_inquiry *inquiry)
{
	const struct kt_digest *ours = vote(inquiry, job_of);
	char buffers[2][KT_NUMBER_BYTES];

	kt_each(input, inquiry->inputs) {
		const struct kt_digest *digest = &input->digest;

		if (!ours || !input->is_admitted || !digest->job || digest->job == ours->job)
			continue;
		input->is_admitted = false;
		kt_job_problem(inquiry, KT_PROBLEM_OTHER_JOB, input->path,
			       "%s is from another job (%s, not %s), and is left out.", input->path,
			       job_text(digest, buffers[0]), job_text(ours, buffers[1]));
	}
	if (ours && ours->job_name)
		inquiry->job->name = kt_job_format(inquiry, "%s", ours->job_name);
}

static void refuse_other_sizes(struct kt_inquiry *inquiry)
{
	const struct kt_digest *ours = vote(inquiry, world_of);

	if (!ours)
		return;
	inquiry->job->world_size = ours->world_size;
	kt_each(input, inquiry->inputs) {
		uint32_t size = input->digest.world_size;

		if (!input->is_admitted || !size || size == ours->world_size || input->digest.job)
			continue;
		input->is_admitted = false;
		kt_job_problem(inquiry, KT_PROBLEM_OTHER_JOB, input->path,
			       "%s is from another job (of %u ranks, not %u), and is left out.",
			       input->path, size, ours->world_size);
	}
}

/* The best first. A copy's name is usually the longer. */
static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;
	int order = kt_order(a->is_far, b->is_far);

	order = order ?: kt_order(!!a->input->digest.fault, !!b->input->digest.fault);
	order = order ?: kt_order(is_named_for_host(b->input), is_named_for_host(a->input));
	order = order ?: kt_order(b->markers, a->markers);
	order = order ?: kt_order(strlen(a->input->path), strlen(b->input->path));
	return order ?: kt_order(a->input, b->input);
}

static size_t list_candidates(struct kt_inquiry *inquiry, struct candidate *candidates,
			      int64_t *walls)
{
	size_t count = 0;
	int64_t usual_ns;

	kt_each(input, inquiry->inputs) {
		if (!input->is_admitted)
			continue;
		candidates[count].input = input;
		kt_each(rank, input->digest.ranks)
			candidates[count].markers += rank->parts.count + rank->marks.count;
		walls[count++] = kt_sane_wall(input->digest.wall_ns);
	}
	usual_ns = kt_median(walls, count);
	for (size_t i = 0; i < count; i++)
		candidates[i].is_far = llabs(kt_sane_wall(candidates[i].input->digest.wall_ns) -
					     usual_ns) > FAR_NS;
	kt_sort(candidates, count, compare_candidates);
	return count;
}

static const struct seat *seat_of(const struct kt_map *seats, const struct kt_digest_rank *rank)
{
	return kt_map_get(seats, &rank->rank, sizeof(rank->rank));
}

/* A rank's other processes, such as its data loaders, may have idle files of their own. */
static bool is_duplicate(struct kt_inquiry *inquiry, const struct kt_map *seats,
			 const struct kt_job_input *input)
{
	kt_each(rank, input->digest.ranks) {
		const struct seat *seat = seat_of(seats, rank);

		if (!seat || !kt_rank_is_active(rank) || !kt_rank_is_active(seat->rank))
			continue;
		kt_job_problem(
			inquiry, KT_PROBLEM_DUPLICATE, input->path,
			"%s is a duplicate, or of another run: rank %d is in %s too. It is left out.",
			input->path, rank->rank, seat->input->path);
		return true;
	}
	return false;
}

static void seat_ranks(struct kt_inquiry *inquiry, struct kt_map *seats)
{
	size_t count = inquiry->inputs.count;
	struct candidate *candidates = kt_job_calloc(inquiry, count, sizeof(*candidates));
	int64_t *walls = kt_job_calloc(inquiry, count, sizeof(*walls));

	count = candidates && walls ? list_candidates(inquiry, candidates, walls) : 0;
	for (size_t i = 0; i < count; i++) {
		struct kt_job_input *input = candidates[i].input;

		input->is_admitted = !is_duplicate(inquiry, seats, input);
		if (!input->is_admitted)
			continue;
		kt_each(rank, input->digest.ranks) {
			struct seat *seat = kt_map_obtain(seats, &rank->rank, sizeof(rank->rank),
							  sizeof(*seat));

			inquiry->out_of_memory |= !seat;
			if (!seat || (seat->rank && !kt_rank_is_active(rank)))
				continue;
			if (seat->rank)
				seat->rank->is_seated = false;
			*seat = (struct seat){ rank, input };
			rank->is_seated = true;
		}
	}
	free(candidates);
	free(walls);
}

bool kt_admit_inputs(struct kt_inquiry *inquiry)
{
	struct kt_map seats = { 0 };

	kt_each(input, inquiry->inputs)
		admit_readable(inquiry, input);
	name_strays(inquiry);
	refuse_other_jobs(inquiry);
	refuse_other_sizes(inquiry);
	seat_ranks(inquiry, &seats);
	kt_map_clear(&seats, free);
	return true;
}
