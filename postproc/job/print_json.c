// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "base/json.h"
#include "base/text.h"
#include "postproc/job/stragglers.h"

static void put_ns(struct kt_json *json, const char *key, int64_t ns)
{
	kt_json_known(json, key, ns, ns != KT_JOB_UNKNOWN);
}

static void put_rank_number(struct kt_json *json, const struct kt_stragglers *job, const char *key,
			    uint32_t index)
{
	put_ns(json, key, index == KT_JOB_NONE ? KT_JOB_UNKNOWN : job->ranks.items[index].rank);
}

static void put_causes(struct kt_json *json, const struct kt_job_rank *rank)
{
	static const char *const baselines[] = { NULL, "own steps", "peers" };

	kt_json_text(json, "baseline", baselines[rank->baseline]);
	kt_json_known(json, "examined_ns", rank->examined_ns, rank->baseline);
	kt_json_begin(json, "causes", '[');
	for (const struct kt_job_cause *cause = rank->causes;
	     cause && cause < rank->causes + rank->cause_count; cause++) {
		kt_json_begin(json, NULL, '{');
		kt_json_text(json, "kind", kt_cause_name(cause->kind));
		kt_json_text(json, "thread", cause->thread);
		kt_json_text(json, "by", cause->by);
		put_ns(json, "ns", cause->ns);
		kt_json_text(json, "text", cause->sentence);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static void put_rank(struct kt_json *json, const struct kt_stragglers *job, uint32_t index)
{
	const struct kt_job_rank *rank = &job->ranks.items[index];
	const struct kt_job_file *file = &job->files.items[rank->file];
	bool has_met = rank->cost_ns != KT_JOB_UNKNOWN;

	kt_json_begin_row(json);
	put_ns(json, "rank", rank->rank);
	put_ns(json, "cost_ns", rank->cost_ns);
	kt_json_bool(json, "straggler", rank->is_straggler);
	kt_json_text(json, "host", job->hosts.items[file->host].name);
	kt_json_text(json, "file", file->path);
	kt_json_known(json, "pid", rank->pid, rank->pid);
	kt_json_known(json, "late_ns", rank->late_ns, has_met || !job->has_waits || rank->late_ns);
	kt_json_known(json, "caused_wait_ns", rank->caused_wait_ns, has_met);
	kt_json_known(json, "waited_ns", rank->waited_ns, has_met);
	kt_json_known(json, "relayed_ns", rank->relayed_ns, has_met);
	kt_json_begin(json, "steps", '[');
	for (size_t step = 0; step < job->steps.count; step++)
		if (kt_job_cell(job, index, step)->stands_out)
			put_ns(json, NULL, job->steps.items[step].number);
	kt_json_end(json, ']');
	put_causes(json, rank);
	kt_json_end(json, '}');
}

static void put_hang(struct kt_json *json, const struct kt_stragglers *job,
		     const struct kt_job_hang *hang)
{
	char communicator[KT_NUMBER_BYTES];

	snprintf(communicator, sizeof(communicator), "%016" PRIx64, hang->communicator);
	kt_json_begin_row(json);
	put_rank_number(json, job, "rank", hang->rank);
	kt_json_text(json, "collective", hang->collective);
	kt_json_text(json, "communicator", hang->communicator ? communicator : NULL);
	kt_json_known(json, "sequence", (int64_t)hang->sequence,
		      hang->sequence != KT_COLLECTIVE_NO_SEQUENCE);
	put_ns(json, "step",
	       hang->step == KT_JOB_NONE ? KT_JOB_UNKNOWN : job->steps.items[hang->step].number);
	put_ns(json, "since_ns", hang->since_ns - job->begin_ns);
	put_ns(json, "ns", hang->ns);
	kt_json_bool(json, "deadlock", hang->is_deadlock);
	put_ns(json, "exit_status", hang->exit_status);
	kt_json_text(json, "doing", hang->doing);
	kt_json_begin(json, "waiters", '[');
	for (size_t i = 0; i < hang->waiter_count; i++)
		put_rank_number(json, job, NULL, hang->waiters[i]);
	kt_json_end(json, ']');
	kt_json_end(json, '}');
}

static void put_step(struct kt_json *json, const struct kt_stragglers *job,
		     const struct kt_job_step *step)
{
	kt_json_begin_row(json);
	put_ns(json, "step", step->number);
	put_ns(json, "begin_ns", step->begin_ns - job->begin_ns);
	put_ns(json, "ns", step->end_ns - step->begin_ns);
	kt_json_known(json, "cost_ns", step->cost_ns, job->has_waits || step->cost_ns);
	put_rank_number(json, job, "straggler", step->worst);
	kt_json_end(json, '}');
}

static void put_host(struct kt_json *json, const struct kt_stragglers *job,
		     const struct kt_job_host *host)
{
	static const char *const bases[] = { "reference", "causality", "exits", "wall clock" };
	bool is_fitted = host->basis != KT_CLOCK_WALL;

	kt_json_begin_row(json);
	kt_json_text(json, "host", host->name);
	kt_json_text(json, "clock", bases[host->basis]);
	kt_json_known(json, "offset_ns", kt_host_time(host, job->begin_ns) - job->begin_ns,
		      is_fitted);
	kt_json_known(json, "drift_ppb", (int64_t)(host->drift * 1e9), is_fitted);
	put_ns(json, "error_ns", host->error_ns);
	put_ns(json, "causal_error_ns", host->causal_error_ns);
	kt_json_end(json, '}');
}

static void put_problem(struct kt_json *json, const struct kt_job_problem *problem)
{
	static const char *const kinds[KT_PROBLEM_KINDS] = {
		"unreadable", "cut", "duplicate", "other job", "no ranks", "missing", "clock",
	};

	kt_json_begin_row(json);
	kt_json_text(json, "kind", kinds[problem->kind]);
	kt_json_text(json, "file", problem->path);
	kt_json_text(json, "text", problem->text);
	kt_json_end(json, '}');
}

static void put_head(struct kt_json *json, const struct kt_stragglers *job)
{
	static const char *const sources[] = { NULL, "marks", "inferred" };

	kt_json_text(json, "job", job->name);
	kt_json_known(json, "world_size", job->world_size, job->world_size);
	put_ns(json, "unix_ns", job->begin_ns);
	put_ns(json, "duration_ns", job->end_ns - job->begin_ns);
	kt_json_text(json, "steps_from", sources[job->step_source]);
	put_ns(json, "usual_step_ns", job->usual_step_ns);
	kt_json_count(json, "collectives", job->collectives);
	kt_json_count(json, "matched_by_order", job->matched_by_order);
	put_ns(json, "clock_error_ns", job->clock_error_ns);
	put_ns(json, "threshold_ns", job->threshold_ns);
	kt_json_count(json, "stragglers", job->straggler_count);
}

void kt_stragglers_print_json(const struct kt_stragglers *job, FILE *out)
{
	struct kt_json json = { out, true };

	kt_json_begin(&json, NULL, '{');
	put_head(&json, job);
	kt_json_begin_section(&json, "ranks", '[');
	for (size_t i = 0; i < job->ranks.count; i++)
		put_rank(&json, job, job->ranking[i]);
	kt_json_end(&json, ']');
	kt_json_begin_section(&json, "hangs", '[');
	kt_each(hang, job->hangs)
		put_hang(&json, job, hang);
	kt_json_end(&json, ']');
	kt_json_begin_section(&json, "steps", '[');
	kt_each(step, job->steps)
		put_step(&json, job, step);
	kt_json_end(&json, ']');
	kt_json_begin_section(&json, "hosts", '[');
	kt_each(host, job->hosts)
		put_host(&json, job, host);
	kt_json_end(&json, ']');
	kt_json_begin_section(&json, "problems", '[');
	kt_each(problem, job->problems)
		put_problem(&json, problem);
	kt_json_end(&json, ']');
	kt_json_begin_section(&json, "notes", '[');
	kt_each(note, job->notes)
		kt_json_text(&json, NULL, *note);
	kt_json_end(&json, ']');
	kt_json_end(&json, '}');
	fputc('\n', out);
}
