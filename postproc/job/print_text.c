// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "base/message.h"
#include "base/text.h"
#include "postproc/job/numbers.h"
#include "postproc/job/stragglers.h"
#include "postproc/report/table.h"

#define TOLD_STRAGGLERS 3
#define TOLD_DIVISOR 20
#define TOLD_HANGS 8
#define TOLD_CAUSES 2
#define HOST_COLUMNS 16

static void put_text(const char *text, FILE *out)
{
	kt_put_printable(out, text, strlen(text));
}

static const char *host_of(const struct kt_stragglers *job, uint32_t rank)
{
	return job->hosts.items[job->files.items[job->ranks.items[rank].file].host].name;
}

static void put_rank(const struct kt_stragglers *job, uint32_t rank, FILE *out)
{
	fprintf(out, "%d on ", job->ranks.items[rank].rank);
	put_text(host_of(job, rank), out);
}

static struct kt_numbers late_steps(const struct kt_stragglers *job, uint32_t rank)
{
	struct kt_numbers steps = { 0 };

	for (size_t i = 0; i < job->steps.count; i++)
		if (kt_job_cell(job, rank, i)->stands_out)
			kt_numbers_add(&steps, job->steps.items[i].number,
				       job->steps.items[i].number);
	kt_numbers_text(&steps);
	return steps;
}

static void tell_hang(const struct kt_stragglers *job, const struct kt_job_hang *hang, FILE *out)
{
	struct kt_numbers waiters = { 0 };

	for (size_t i = 0; i < hang->waiter_count; i++)
		kt_numbers_add(&waiters, job->ranks.items[hang->waiters[i]].rank,
			       job->ranks.items[hang->waiters[i]].rank);
	fputs(hang->is_deadlock ? "Deadlock: " : "Hang: ", out);
	if (hang->rank != KT_JOB_NONE) {
		fputs("rank ", out);
		put_rank(job, hang->rank, out);
		fputs(" never arrived at ", out);
	}
	put_text(hang->collective, out);
	if (hang->sequence != KT_COLLECTIVE_NO_SEQUENCE)
		fprintf(out, " number %" PRIu64, hang->sequence);
	if (hang->step != KT_JOB_NONE && job->step_source != KT_STEPS_NONE)
		fprintf(out, " in step %" PRId64, job->steps.items[hang->step].number);
	fprintf(out, "%s. Rank%s %s had waited for %s when the traces end.\n",
		hang->rank == KT_JOB_NONE ? " never finished" : "", kt_plural(waiters.count),
		kt_numbers_text(&waiters), KT_DURATION(hang->ns));
	if (hang->exit_status != KT_JOB_UNKNOWN) {
		fprintf(out, "  It had exited, with status %" PRId64 ".\n", hang->exit_status);
	} else if (hang->doing) {
		fputs(hang->rank == KT_JOB_NONE ? "  The traces do not show whose doing it is: " :
						  "  Meanwhile ",
		      out);
		put_text(hang->doing, out);
		fputs(".\n", out);
	} else {
		fputs("  What it was doing is unknown: the trace has no kernel events of it.\n",
		      out);
	}
}

static void tell_straggler(const struct kt_stragglers *job, uint32_t index, FILE *out)
{
	const struct kt_job_rank *rank = &job->ranks.items[index];
	struct kt_numbers steps = late_steps(job, index);

	fputs("Rank ", out);
	put_rank(job, index, out);
	if (!job->has_waits)
		fprintf(out, " took %s longer than the others", KT_DURATION(rank->late_ns));
	else if (rank->cost_ns < rank->late_ns / 2)
		fprintf(out, " was late by %s, mostly along with others",
			KT_DURATION(rank->late_ns));
	else
		fprintf(out, " held the others up for %s (%.1f%% of the time)",
			KT_DURATION(rank->cost_ns),
			100.0 * (double)rank->cost_ns / (double)(job->end_ns - job->begin_ns + 1));
	if (job->step_source != KT_STEPS_NONE)
		fprintf(out, ", in step%s %s", kt_plural(steps.count), steps.text);
	fputs(".\n", out);
	for (size_t i = 0; i < rank->cause_count && i < TOLD_CAUSES; i++) {
		fprintf(out, "  %s (%s more than %s): ", i ? "Also" : "Cause",
			KT_DURATION(rank->causes[i].ns),
			rank->baseline == KT_BASELINE_PEERS ? "its peers" :
							      "in its ordinary steps");
		put_text(rank->causes[i].sentence, out);
		fputs(".\n", out);
	}
}

static bool only_hangs(const struct kt_stragglers *job, uint32_t rank)
{
	kt_each(hang, job->hangs)
		if (hang->rank == rank)
			return !job->ranks.items[rank].cause_count;
	return false;
}

/* Returns whether there are any. Those far below the first are only counted. */
static bool tell_stragglers(const struct kt_stragglers *job, FILE *out)
{
	size_t told = 0, untold = 0;
	int64_t least_ns = 0;

	for (size_t i = 0; i < job->ranks.count; i++) {
		const struct kt_job_rank *rank = &job->ranks.items[job->ranking[i]];

		if (!rank->is_straggler || only_hangs(job, job->ranking[i]))
			continue;
		if (told == TOLD_STRAGGLERS || rank->late_ns < least_ns) {
			untold++;
			continue;
		}
		if (!told++)
			least_ns = rank->late_ns / TOLD_DIVISOR;
		tell_straggler(job, job->ranking[i], out);
	}
	if (untold)
		fprintf(out, "The table has %zu lesser straggler%s.\n", untold, kt_plural(untold));
	return told;
}

static void tell_relays(const struct kt_stragglers *job, FILE *out)
{
	struct kt_numbers ranks = { 0 };
	int64_t least_ns = job->threshold_ns;

	/* Jitter is relayed too, and adds up over the steps. */
	for (size_t i = 0; i < job->ranks.count; i++) {
		bool relays = false;

		for (size_t step = 0; step < job->steps.count; step++)
			relays |= job->steps.items[step].worst != KT_JOB_NONE &&
				  kt_job_cell(job, i, step)->relayed_ns > least_ns;
		if (relays && !job->ranks.items[i].is_straggler)
			kt_numbers_add(&ranks, job->ranks.items[i].rank, job->ranks.items[i].rank);
	}
	if (ranks.count)
		fprintf(out, "Late only for having waited, and not to blame: rank%s %s.\n",
			kt_plural(ranks.count), kt_numbers_text(&ranks));
}

static void tell_none(const struct kt_stragglers *job, FILE *out)
{
	int64_t least_ns = job->threshold_ns > job->clock_error_ns ? job->threshold_ns :
								     job->clock_error_ns;

	if (job->has_hidden_groups)
		fputs("No straggler can be named: the traces do not tell which ranks met in each collective.\n",
		      out);
	else if (job->has_waits)
		fprintf(out,
			"No straggler%s: no rank was late in a step by more than %s, which %s.\n",
			job->problems.count ? " among the ranks that could be compared" : "",
			KT_DURATION(least_ns),
			least_ns > job->threshold_ns ? "is within the error of the clocks" :
						       "is too little to tell from jitter");
	else if (job->ranks.count > 1 && job->step_source == KT_STEPS_MARKED)
		fprintf(out,
			"No straggler shows: no rank's step was longer than the others' by more than %s.\n",
			KT_DURATION(least_ns));
	else
		fputs("No straggler can be named: no two ranks could be compared.\n", out);
}

void kt_stragglers_print_answer(const struct kt_stragglers *job, FILE *out)
{
	for (size_t i = 0; i < job->hangs.count && i < TOLD_HANGS; i++)
		tell_hang(job, &job->hangs.items[i], out);
	if (job->hangs.count > TOLD_HANGS)
		fprintf(out, "There are %zu more hangs, which --json lists.\n",
			job->hangs.count - TOLD_HANGS);
	if (tell_stragglers(job, out))
		tell_relays(job, out);
	else if (!job->hangs.count)
		tell_none(job, out);
	if (!job->has_waits && job->step_source == KT_STEPS_MARKED && job->ranks.count > 1)
		fputs("With no collectives to compare, who waited for whom is unknown.\n", out);
}

static void print_overview(const struct kt_stragglers *job, FILE *out)
{
	size_t assumed = 0, fitted = 0;

	fprintf(out, "\n%s rank%s on %s host%s, over %s. ", KT_COUNT(job->ranks.count),
		kt_plural(job->ranks.count), KT_COUNT(job->hosts.count),
		kt_plural(job->hosts.count), KT_DURATION(job->end_ns - job->begin_ns));
	if (job->step_source == KT_STEPS_NONE)
		fputs("No steps are marked, and no collectives repeat.\n", out);
	else
		fprintf(out, "%s step%s of usually %s, %s.\n", KT_COUNT(job->steps.count),
			kt_plural(job->steps.count), KT_DURATION(job->usual_step_ns),
			job->step_source == KT_STEPS_MARKED ?
				"from marks" :
				"inferred from repeating collectives");
	if (job->matched_by_order && job->matched_by_order == job->collectives)
		fprintf(out, "%s collective%s, matched only by their order.\n",
			KT_COUNT(job->collectives), kt_plural(job->collectives));
	else if (job->matched_by_order)
		fprintf(out, "%s collective%s, %s of them matched only by their order.\n",
			KT_COUNT(job->collectives), kt_plural(job->collectives),
			KT_COUNT(job->matched_by_order));
	else if (job->collectives)
		fprintf(out, "%s collective%s, matched by communicator and sequence number.\n",
			KT_COUNT(job->collectives), kt_plural(job->collectives));
	kt_each(host, job->hosts) {
		assumed += host->basis == KT_CLOCK_EXITS;
		fitted += host->basis == KT_CLOCK_EXITS || host->basis == KT_CLOCK_CAUSALITY;
	}
	if (fitted)
		fprintf(out,
			"The fitted clocks agree to within %s%s. No smaller difference between hosts is claimed.\n",
			KT_DURATION(job->clock_error_ns),
			assumed ? ", given that members leave a collective together" : "");
}

static void put_cell(int64_t ns, bool is_known, FILE *out)
{
	if (is_known)
		kt_put_duration_cell(ns, out);
	else
		fprintf(out, " %10s", "unknown");
}

static void print_ranks(const struct kt_stragglers *job, bool all, FILE *out)
{
	size_t rows = kt_rows_to_show(job->ranks.count, all);

	fprintf(out, "\n%6s %10s %10s %10s %10s  %-*s %s\n", "rank", "cost", "late", "relayed",
		"waited", HOST_COLUMNS, "host", "stands out in steps");
	for (size_t i = 0; i < rows; i++) {
		const struct kt_job_rank *rank = &job->ranks.items[job->ranking[i]];
		const char *host = host_of(job, job->ranking[i]);
		bool has_met = rank->cost_ns != KT_JOB_UNKNOWN;

		fprintf(out, "%6d", rank->rank);
		put_cell(rank->cost_ns, has_met, out);
		put_cell(rank->late_ns, has_met || !job->has_waits || rank->late_ns, out);
		put_cell(rank->relayed_ns, has_met, out);
		put_cell(rank->waited_ns, has_met, out);
		fputs("  ", out);
		kt_put_padded(host, strlen(host), rank->is_straggler ? HOST_COLUMNS : 0, out);
		if (rank->is_straggler)
			fprintf(out, " %s", late_steps(job, job->ranking[i]).text);
		if (rank->cause_count)
			fprintf(out, " (%s)", kt_cause_name(rank->causes[0].kind));
		fputc('\n', out);
	}
	kt_put_omitted(job->ranks.count, all, out);
}

static void print_clocks(const struct kt_stragglers *job, bool all, FILE *out)
{
	size_t rows = kt_rows_to_show(job->hosts.count, all);

	fprintf(out, "\n%-*s %14s %10s %10s %10s\n", HOST_COLUMNS, "clock", "ahead, s",
		"drift, ppm", "error", "causal");
	for (const struct kt_job_host *host = job->hosts.items; host < job->hosts.items + rows;
	     host++) {
		kt_put_padded(host->name, strlen(host->name), HOST_COLUMNS, out);
		if (host->basis == KT_CLOCK_REFERENCE || host->basis == KT_CLOCK_WALL) {
			fprintf(out, " %14s\n",
				host->basis == KT_CLOCK_WALL ? "not fitted" : "reference");
			continue;
		}
		fprintf(out, " %+14.6f %+10.1f",
			(double)(kt_host_time(host, job->begin_ns) - job->begin_ns) / 1e9,
			host->drift * 1e6);
		kt_put_duration_cell(host->error_ns, out);
		kt_put_duration_cell(host->causal_error_ns, out);
		fputc('\n', out);
	}
	kt_put_omitted(job->hosts.count, all, out);
}

static void print_remark(const char *label, const char *text, FILE *out)
{
	fputs(label, out);
	put_text(text, out);
	fputc('\n', out);
}

void kt_stragglers_print_text(const struct kt_stragglers *job, bool all, FILE *out)
{
	kt_stragglers_print_answer(job, out);
	print_overview(job, out);
	kt_each(problem, job->problems)
		print_remark("Problem: ", problem->text, out);
	kt_each(note, job->notes)
		print_remark("Note: ", *note, out);
	print_ranks(job, all, out);
	if (job->hosts.count > 1 && job->collectives)
		print_clocks(job, all, out);
}

void kt_stragglers_print_problems(const struct kt_stragglers *job)
{
	kt_each(problem, job->problems) {
		kt_begin_message();
		print_remark("", problem->text, kt_messages());
	}
}

void kt_stragglers_print_notes(const struct kt_stragglers *job)
{
	kt_each(note, job->notes) {
		kt_begin_message();
		print_remark("", *note, kt_messages());
	}
}
