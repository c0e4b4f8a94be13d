// SPDX-License-Identifier: BSD-3-Clause
/* Decides which files are the job's, names the others, and lists its hosts and ranks. */
#include <inttypes.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/message.h"
#include "base/text.h"
#include "postproc/job/inquiry.h"
#include "postproc/limits.h"

/* Of two files with the same rank, one that began this far from most is of another run. */
#define FAR_NS (60 * (int64_t)KT_SECOND)
#define FARTHEST_WALL_NS (1LL << 61)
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

static int64_t sane_wall(int64_t ns)
{
	return kt_max_ns(0, kt_min_ns(ns, FARTHEST_WALL_NS));
}

static const char *job_text(const struct kt_digest *digest, char buffer[KT_NUMBER_BYTES])
{
	snprintf(buffer, KT_NUMBER_BYTES, "%" PRIx64, digest->job);
	return buffer;
}

static void admit_readable(struct kt_inquiry *inquiry, struct kt_job_input *input)
{
	const struct kt_digest *digest = &input->digest;
	const char *fault = digest->fault ?: "";

	if (!digest->is_readable) {
		size_t len = strlen(input->absolute_path);
		bool is_named = !strncmp(fault, input->absolute_path, len);

		kt_job_problem(inquiry, KT_PROBLEM_UNREADABLE, input->path,
			       kt_job_format(inquiry, "%s%s%s. It is left out.", input->path,
					     is_named ? "" : ": ", fault + (is_named ? len : 0)));
		return;
	}
	if (digest->fault)
		kt_job_problem(inquiry, KT_PROBLEM_CUT, input->path,
			       kt_job_format(inquiry, "%s: %s. What is whole is used.", input->path,
					     fault));
	input->is_admitted = digest->ranks.count;
	if (!input->is_admitted && !digest->fault)
		kt_job_problem(
			inquiry, KT_PROBLEM_NO_RANKS, input->path,
			kt_job_format(
				inquiry,
				"%s has no process with a rank, and is left out; record with --job, or with RANK set.",
				input->path));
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
		kt_job_problem(
			inquiry, KT_PROBLEM_OTHER_JOB, input->path,
			kt_job_format(inquiry,
				      "%s is from another job (%s, not %s), and is left out.",
				      input->path, job_text(digest, buffers[0]),
				      job_text(ours, buffers[1])));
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
		kt_job_problem(
			inquiry, KT_PROBLEM_OTHER_JOB, input->path,
			kt_job_format(
				inquiry,
				"%s is from another job (of %u ranks, not %u), and is left out.",
				input->path, size, ours->world_size));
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
		walls[count++] = sane_wall(input->digest.wall_ns);
	}
	usual_ns = kt_median(walls, count);
	for (size_t i = 0; i < count; i++)
		candidates[i].is_far =
			llabs(sane_wall(candidates[i].input->digest.wall_ns) - usual_ns) > FAR_NS;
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
			kt_job_format(
				inquiry,
				"%s is a duplicate, or of another run: rank %d is in %s too. It is left out.",
				input->path, rank->rank, seat->input->path));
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
			if (seat && (!seat->rank || kt_rank_is_active(rank)))
				*seat = (struct seat){ rank, input };
		}
	}
	free(candidates);
	free(walls);
}

/* The files of one boot have the raw clock in common; their wall clocks may have been set since. */
static void add_file(struct kt_inquiry *inquiry, struct kt_map *hosts, struct kt_job_input *input)
{
	const struct kt_digest *digest = &input->digest;
	struct kt_stragglers *job = inquiry->job;
	struct kt_job_file file = { .has_kernel_events = digest->has_kernel_events };
	const char *base = strrchr(input->path, '/') + 1;
	/* A cut profile may have lost the base of its times. */
	bool is_alone = !digest->host || (digest->is_imported && digest->fault);
	char *key = kt_job_format(inquiry, "%d %s %s", digest->is_imported, digest->boot_id ?: "",
				  is_alone ? input->path : digest->host);
	void **slot = key ? kt_map_slot(hosts, key, strlen(key)) : NULL;
	const struct kt_job_input *first;

	free(key);
	inquiry->out_of_memory |= !slot;
	if (!slot)
		return;
	first = *slot = *slot ?: input;
	file.host = first == input ? job->hosts.count : job->files.items[first->file].host;
	file.zero_ns = sane_wall((int64_t)((uint64_t)sane_wall(first->digest.wall_ns) +
					   digest->raw_ns - first->digest.raw_ns));
	file.begin_ns = file.zero_ns + digest->begin_ns;
	file.end_ns = file.zero_ns + digest->end_ns;
	input->file = job->files.count;
	inquiry->sources[input->file] = input;
	if (!kt_append(job->files, file) ||
	    (first == input && !kt_append(job->hosts, (struct kt_job_host){ 0 }))) {
		inquiry->out_of_memory = true;
		return;
	}
	job->files.items[input->file].path = kt_job_format(inquiry, "%s", input->path);
	if (first == input)
		job->hosts.items[file.host].name =
			kt_job_format(inquiry, "%s", digest->host ?: base);
}

static int compare_ranks(const void *left, const void *right)
{
	const struct kt_job_rank *a = left, *b = right;

	return kt_order(a->rank, b->rank);
}

static void move_to_wall_clock(struct kt_digest_rank *rank, uint32_t index, int64_t zero_ns)
{
	rank->exit_ns += zero_ns;
	rank->last_deed_ns += zero_ns;
	kt_each(part, rank->parts) {
		part->call_ns += zero_ns;
		part->arrive_ns += zero_ns;
		part->leave_ns += zero_ns;
		part->rank = index;
		part->meeting = part->step = part->previous = part->origin = KT_JOB_NONE;
	}
	kt_each(mark, rank->marks) {
		mark->begin_ns += zero_ns;
		mark->end_ns += zero_ns;
	}
}

static void list_ranks(struct kt_inquiry *inquiry, const struct kt_map *seats)
{
	struct kt_stragglers *job = inquiry->job;
	struct kt_map hosts = { 0 };

	inquiry->sources = kt_job_calloc(inquiry, inquiry->inputs.count, sizeof(void *));
	inquiry->ranks = kt_job_calloc(inquiry, seats->count, sizeof(void *));
	kt_each(input, inquiry->inputs) {
		if (!input->is_admitted || inquiry->out_of_memory)
			continue;
		add_file(inquiry, &hosts, input);
		kt_each(rank, input->digest.ranks)
			if (seat_of(seats, rank)->rank == rank)
				inquiry->out_of_memory |= !kt_append(
					job->ranks,
					(struct kt_job_rank){ rank->rank, input->file, rank->pid,
							      .cost_ns = KT_JOB_UNKNOWN });
	}
	kt_map_clear(&hosts, NULL);
	kt_sort(job->ranks.items, job->ranks.count, compare_ranks);
	for (size_t i = 0; !inquiry->out_of_memory && i < job->ranks.count; i++) {
		const int32_t *number = &job->ranks.items[i].rank;
		const struct seat *seat = kt_map_get(seats, number, sizeof(*number));

		inquiry->ranks[i] = seat->rank;
		move_to_wall_clock(seat->rank, i, kt_file_of(job, i)->zero_ns);
	}
}

static void name_missing_ranks(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;
	int64_t next = 0, size = job->world_size;
	struct kt_numbers *missing = &inquiry->missing;
	uint64_t lost = 0;

	for (size_t i = 0; i < job->ranks.count; i++) {
		int64_t rank = job->ranks.items[i].rank;

		if (rank > next)
			kt_numbers_add(missing, next, rank - 1);
		next = rank + 1;
		kt_each(operation, inquiry->ranks[i]->operations)
			size = job->world_size ?: kt_max_ns(size, operation->members);
	}
	if (size > next)
		kt_numbers_add(missing, next, size - 1);
	if (missing->count)
		kt_job_problem(
			inquiry, KT_PROBLEM_MISSING, NULL,
			kt_job_format(
				inquiry,
				"The trace of rank%s %s is missing; copy its host's file here. The others are compared among themselves.",
				kt_plural(missing->count), kt_numbers_text(missing)));
	for (size_t i = 0; i < job->files.count; i++)
		lost += inquiry->sources[i]->digest.lost_markers;
	if (lost)
		kt_job_note(inquiry,
			    kt_job_format(inquiry, "Markers that were lost in recording: %s.",
					  KT_COUNT(lost)));
}

static bool has_anything(const struct kt_inquiry *inquiry)
{
	const struct kt_stragglers *job = inquiry->job;

	for (size_t i = 0; i < job->ranks.count; i++)
		if (kt_rank_is_active(inquiry->ranks[i]))
			return true;
	kt_stragglers_print_problems(job);
	kt_say("no rank has collectives or marks of steps; record with \"kutrace record --job\", and with --gpu for NCCL");
	return false;
}

bool kt_admit_inputs(struct kt_inquiry *inquiry)
{
	struct kt_map seats = { 0 };

	kt_each(input, inquiry->inputs)
		admit_readable(inquiry, input);
	refuse_other_jobs(inquiry);
	refuse_other_sizes(inquiry);
	seat_ranks(inquiry, &seats);
	list_ranks(inquiry, &seats);
	kt_map_clear(&seats, free);
	if (inquiry->out_of_memory || !has_anything(inquiry))
		return false;
	name_missing_ranks(inquiry);
	return true;
}
