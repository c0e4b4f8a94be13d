// SPDX-License-Identifier: BSD-3-Clause
/* Lists the hosts, files and ranks of the admitted inputs, and names the ranks that are missing. */
#include "base/map.h"
#include "base/message.h"
#include "base/text.h"
#include "postproc/job/inquiry.h"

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
	file.zero_ns = kt_sane_wall((int64_t)((uint64_t)kt_sane_wall(first->digest.wall_ns) +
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

static void list_files(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;
	struct kt_map hosts = { 0 };

	inquiry->sources = kt_job_calloc(inquiry, inquiry->inputs.count, sizeof(void *));
	kt_each(input, inquiry->inputs) {
		if (!input->is_admitted || inquiry->out_of_memory)
			continue;
		add_file(inquiry, &hosts, input);
		kt_each(rank, input->digest.ranks)
			if (rank->is_seated)
				inquiry->out_of_memory |= !kt_append(
					job->ranks,
					(struct kt_job_rank){ rank->rank, input->file, rank->pid,
							      .cost_ns = KT_JOB_UNKNOWN });
	}
	kt_map_clear(&hosts, NULL);
}

static void order_ranks(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;

	kt_sort(job->ranks.items, job->ranks.count, compare_ranks);
	for (size_t file = 0; file < job->files.count; file++) {
		kt_each(rank, inquiry->sources[file]->digest.ranks) {
			const struct kt_job_rank key = { .rank = rank->rank }, *listed;

			if (!rank->is_seated)
				continue;
			listed = bsearch(&key, job->ranks.items, job->ranks.count, sizeof(key),
					 compare_ranks);
			inquiry->ranks[listed - job->ranks.items] = rank;
			move_to_wall_clock(rank, listed - job->ranks.items,
					   job->files.items[file].zero_ns);
		}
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
			"The trace of rank%s %s is missing; copy its host's file here. The others are compared among themselves.",
			kt_plural(missing->count), kt_numbers_text(missing));
	for (size_t i = 0; i < job->files.count; i++)
		lost += inquiry->sources[i]->digest.lost_markers;
	if (lost)
		kt_job_note(inquiry, "Markers that were lost in recording: %s.", KT_COUNT(lost));
}

static bool has_anything(const struct kt_inquiry *inquiry)
{
	const struct kt_stragglers *job = inquiry->job;

	for (size_t i = 0; i < job->ranks.count; i++)
		if (kt_rank_is_active(inquiry->ranks[i]))
			return true;
	kt_stragglers_print_problems(job);
	kt_stragglers_print_notes(job);
	if (!job->ranks.count)
		kt_say("no file is a rank's trace or profile; give the folder of \"kutrace record --job\", or one with a PyTorch profile of each rank");
	else
		kt_say("no rank has collectives or marks of steps; record with \"kutrace record --job\", and with --gpu for NCCL");
	return false;
}

bool kt_list_ranks(struct kt_inquiry *inquiry)
{
	list_files(inquiry);
	inquiry->ranks = kt_job_calloc(inquiry, inquiry->job->ranks.count, sizeof(void *));
	if (inquiry->out_of_memory)
		return false;
	order_ranks(inquiry);
	if (!has_anything(inquiry))
		return false;
	name_missing_ranks(inquiry);
	return true;
}
