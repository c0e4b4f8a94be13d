// SPDX-License-Identifier: BSD-3-Clause
#include "base/message.h"
#include "postproc/job/inquiry.h"

static void clear_inquiry(struct kt_inquiry *inquiry)
{
	kt_helper_stop(&inquiry->helper);
	kt_each(input, inquiry->inputs) {
		kt_digest_clear(&input->digest);
		free(input->path);
		free(input->absolute_path);
	}
	free(inquiry->inputs.items);
	free(inquiry->sources);
	free(inquiry->ranks);
	free(inquiry->meetings.items);
	free(inquiry->parts);
	free(inquiry->least_transfers);
	free(inquiry->links);
	free(inquiry->lags);
}

struct kt_stragglers *kt_inquire(struct kt_inquiry *inquiry, bool has_inputs)
{
	static bool (*const stages[])(struct kt_inquiry *) = {
		kt_admit_inputs, kt_list_ranks,	       kt_match_collectives, kt_divide_namesakes,
		kt_fit_clocks,	 kt_split_collectives, kt_find_steps,	     kt_find_releases,
		kt_assign_blame, kt_find_outliers,     kt_find_hangs,	     kt_rank_ranks,
		kt_find_causes,
	};
	bool done;

	inquiry->job = kt_job_calloc(inquiry, 1, sizeof(*inquiry->job));
	done = has_inputs && inquiry->job;
	for (size_t i = 0; done && !inquiry->out_of_memory && i < ARRAY_SIZE(stages); i++)
		done = stages[i](inquiry);
	clear_inquiry(inquiry);
	if (inquiry->out_of_memory)
		kt_say("out of memory");
	else if (done)
		return inquiry->job;
	kt_stragglers_free(inquiry->job);
	return NULL;
}

struct kt_stragglers *kt_stragglers_find(const char *directory,
					 const struct kt_stragglers_options *options)
{
	struct kt_inquiry inquiry = { .options = options, .helper.argv = options->helper };

	return kt_inquire(&inquiry, kt_read_inputs(&inquiry, directory));
}

static void free_causes(struct kt_job_rank *rank)
{
	for (size_t i = 0; i < rank->cause_count; i++) {
		free(rank->causes[i].thread);
		free(rank->causes[i].by);
		free(rank->causes[i].sentence);
	}
	free(rank->causes);
}

void kt_stragglers_free(struct kt_stragglers *job)
{
	if (!job)
		return;
	kt_each(host, job->hosts)
		free(host->name);
	kt_each(file, job->files)
		free(file->path);
	kt_each(rank, job->ranks)
		free_causes(rank);
	kt_each(hang, job->hangs) {
		free(hang->collective);
		free(hang->waiters);
		free(hang->doing);
	}
	kt_each(problem, job->problems) {
		free(problem->path);
		free(problem->text);
	}
	kt_each(note, job->notes)
		free(*note);
	free(job->hosts.items);
	free(job->files.items);
	free(job->ranks.items);
	free(job->steps.items);
	free(job->hangs.items);
	free(job->problems.items);
	free(job->notes.items);
	free(job->cells);
	free(job->ranking);
	free(job->name);
	free(job);
}
