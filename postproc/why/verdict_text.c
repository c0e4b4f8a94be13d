// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "base/text.h"
#include "postproc/report/heading.h"
#include "postproc/report/table.h"
#include "postproc/select/task_name.h"
#include "postproc/why/verdict.h"

/* Without --all, a list stops at this many rows, or at causes below a hundredth. */
#define TOP_ROWS 8
#define LEAST_DIVISOR 100

static void put_text(const char *text, FILE *out)
{
	kt_put_printable(out, text, strlen(text));
}

static void put_subject(const struct kt_question *question, const struct kt_interval *interval,
			FILE *out)
{
	if (question->subject == KT_SUBJECT_REQUEST)
		fprintf(out, "request %" PRIu64 "%s", interval->id, *interval->label ? " " : "");
	else if (question->subject == KT_SUBJECT_TRIGGER)
		fputs("the trigger's interval", out);
	else if (question->subject == KT_SUBJECT_THREAD)
		fputs("the stretch", out);
	if (*interval->label) {
		fputc('\'', out);
		put_text(interval->label, out);
		fputc('\'', out);
	}
	if (interval->thread) {
		fputs(" in ", out);
		put_text(KT_TASK_NAME(question->trace, &interval->thread->task), out);
		fprintf(out, " (%u)", interval->thread->task.tid);
	}
}

static void put_interval(const struct kt_question *question, const struct kt_interval *interval,
			 FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(question->trace);

	put_subject(question, interval, out);
	fprintf(out, " took %s%s, from %s (%s)", KT_DURATION(kt_length_of(interval)),
		interval->flags ? " or more" : "", KT_OFFSET(interval->start - info->begin_ns),
		KT_WALL(info->wall_ns + (int64_t)interval->start));
	if (interval->flags)
		fprintf(out, "; its %s is not in the trace",
			interval->flags & KT_INTERVAL_UNBEGUN ? "beginning" : "end");
	fputs(".\n", out);
}

/* Another thread's work is not blamed where every interval has it, but it may be worth knowing. */
static void put_acquittal(const struct kt_verdict *verdict, FILE *out)
{
	const struct kt_answer *answer = verdict->slowest;
	const struct kt_share *largest = NULL;
	uint64_t ns = 0;

	for (size_t i = 0; i < answer->share_count; i++) {
		if (answer->shares[i].own || answer->shares[i].cause != KT_CAUSE_RUNNING)
			continue;
		largest = largest ?: &answer->shares[i];
		ns += answer->shares[i].ns;
	}
	fputs("Nothing held it up", out);
	if (verdict->stands_out) {
		fputs(": it ran for longer than usual", out);
	} else if (largest && ns > kt_length_of(&answer->interval) / 2) {
		fprintf(out, " but the work of other threads, which took %s.\nThe largest part: ",
			KT_DURATION(ns));
		put_text(largest->sentence, out);
	}
	fputs(".\n", out);
}

/* The largest of a crowd would otherwise seem to be all of it. */
static void put_crowd(const struct kt_verdict *verdict, FILE *out)
{
	const struct kt_answer *answer = verdict->slowest;
	const struct kt_share *blamed = verdict->blamed;
	uint64_t ns = 0, count = 0;

	for (size_t i = 0; i < answer->share_count; i++) {
		const struct kt_share *share = &answer->shares[i];

		if (share == blamed || share->cause != blamed->cause ||
		    (share->cause == KT_CAUSE_RUNNING && share->own))
			continue;
		ns += share->ns;
		count++;
	}
	if (ns > blamed->ns)
		fprintf(out, "That took %s, and %s more of its kind took %s.\n",
			KT_DURATION(blamed->ns), KT_COUNT(count), KT_DURATION(ns));
}

static void put_opening(const struct kt_verdict *verdict, FILE *out)
{
	const struct kt_interval *slowest = &verdict->slowest->interval;

	if (verdict->median)
		fprintf(out, "\nSlowest of %s: ", KT_COUNT(verdict->question->found.count));
	else
		fputs("\nAsked: ", out);
	put_interval(verdict->question, slowest, out);
	if (verdict->median)
		fprintf(out, "The median took %s%s.\n",
			KT_DURATION(kt_length_of(&verdict->median->interval)),
			verdict->stands_out ? "" : ", so it does not stand out");
	if (!verdict->blamed) {
		put_acquittal(verdict, out);
		return;
	}
	fputs(verdict->blamed->cause == KT_CAUSE_UNKNOWN ? "The cause is not known: " : "Why: ",
	      out);
	put_text(verdict->blamed->sentence, out);
	fputs(".\n", out);
	put_crowd(verdict, out);
}

static void put_cause(const struct kt_share *share, FILE *out)
{
	fprintf(out, "  %-10s  ", kt_cause_name(share->cause));
	put_text(share->sentence, out);
	fputc('\n', out);
}

static void put_causes(const struct kt_answer *answer, bool all, FILE *out)
{
	uint64_t whole = kt_length_of(&answer->interval), left = whole;
	size_t shown = 0;

	fprintf(out, "\n %10s %8s  %-10s  %s\n", "time", "share", "kind", "on the critical path");
	for (; shown < answer->share_count; shown++) {
		const struct kt_share *share = &answer->shares[shown];

		if (!all && shown + 1 < answer->share_count &&
		    (shown == TOP_ROWS || (shown && share->ns < whole / LEAST_DIVISOR)))
			break;
		kt_put_duration_cell(share->ns, out);
		kt_put_share_cell(share->ns, whole, out);
		put_cause(share, out);
		left -= share->ns;
	}
	if (shown == answer->share_count)
		return;
	kt_put_duration_cell(left, out);
	kt_put_share_cell(left, whole, out);
	fprintf(out, "  %-10s  %s smaller causes; --all lists them\n", "",
		KT_COUNT(answer->share_count - shown));
}

static void put_contrasts(const struct kt_verdict *verdict, bool all, FILE *out)
{
	uint64_t least_ns = kt_length_of(&verdict->slowest->interval) / LEAST_DIVISOR;

	fprintf(out, "\n %10s %10s  %-10s  %s\n", "slowest", "median", "kind",
		"what it had more of");
	for (size_t i = 0; i < verdict->contrast_count; i++) {
		const struct kt_contrast *row = &verdict->contrasts[i];

		if (!all && i && (i == TOP_ROWS || row->slowest_ns < row->median_ns + least_ns))
			break;
		kt_put_duration_cell(row->slowest_ns, out);
		kt_put_duration_cell(row->median_ns, out);
		put_cause(row->share, out);
	}
}

static void put_path(const struct kt_verdict *verdict, FILE *out)
{
	const struct kt_trace *trace = verdict->question->trace;
	const struct kt_answer *answer = verdict->slowest;

	fprintf(out, "\n %12s %10s  %-10s  %s\n", "from", "time", "kind", "thread");
	for (size_t i = 0; i < answer->step_count; i++) {
		const struct kt_step *step = &answer->steps[i];
		const struct kt_share *share = &answer->shares[step->share];

		fprintf(out, " %12s", KT_OFFSET(step->start - kt_trace_info(trace)->begin_ns));
		kt_put_duration_cell(step->end - step->start, out);
		fprintf(out, "  %-10s  ", kt_cause_name(share->cause));
		if (share->thread) {
			put_text(KT_TASK_NAME(trace, &share->thread->task), out);
			fprintf(out, " (%u)", share->thread->task.tid);
		}
		fputc('\n', out);
	}
}

void kt_verdict_print_text(const struct kt_verdict *verdict, bool all, bool path, FILE *out)
{
	kt_print_heading(verdict->question->trace, out);
	kt_print_selection(verdict->question->selection, out);
	put_opening(verdict, out);
	put_causes(verdict->slowest, all, out);
	if (verdict->stands_out || (verdict->median && all))
		put_contrasts(verdict, all, out);
	if (path)
		put_path(verdict, out);
}
