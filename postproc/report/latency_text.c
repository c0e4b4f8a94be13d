// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/latency.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/text.h"
#include "postproc/gpu/short_name.h"
#include "postproc/report/table.h"

#define BAR_COLUMNS 40

/* Times are shown in whole microseconds. Rounded up, they lie in the case, where --at finds it. */
static int64_t shown_start(const struct kt_case *one)
{
	return kt_max_ns(one->start, 0) + (int64_t)KT_US - 1;
}

static uint64_t offset_of(const struct kt_latencies *latency, const struct kt_case *one)
{
	return kt_max_ns(shown_start(one) - (int64_t)latency->scope->m->begin, 0);
}

void kt_put_latency_name(enum kt_latency_kind kind, const char *name, bool whole, FILE *out)
{
	char shortened[KT_LABEL_BYTES];

	if (kind == KT_OF_GPU_WORK && !whole)
		name = kt_short_name(name, shortened, sizeof(shortened));
	kt_put_printable(out, name, strlen(name));
}

static void print_row(const struct kt_latencies *latency, enum kt_latency_kind kind,
		      const struct kt_latency_row *row, bool all, FILE *out)
{
	static const unsigned int per_mille[] = { 500, 900, 990 };
	const struct kt_distribution *times = &row->times;

	fprintf(out, "%10s", KT_COUNT(times->count));
	kt_put_duration_cell(times->total_ns, out);
	for (size_t i = 0; i < ARRAY_SIZE(per_mille); i++)
		kt_put_duration_cell(times->count ? kt_percentile(times, per_mille[i]) : 0, out);
	kt_put_duration_cell(times->max_ns, out);
	fprintf(out, " %12s  ", times->count ? KT_OFFSET(offset_of(latency, row->worst)) : "-");
	kt_put_latency_name(kind, row->name, all, out);
	if (row->longest_partial.ns > times->max_ns)
		fprintf(out, " (and a partial one of %s)", KT_DURATION(row->longest_partial.ns));
	fputc('\n', out);
}

static void print_histogram(const struct kt_distribution *times, FILE *out)
{
	uint64_t counts[KT_OCTAVES], most = 0;

	kt_count_octaves(times, counts);
	for (unsigned int i = 0; i < KT_OCTAVES; i++)
		most = kt_later(most, counts[i]);
	for (unsigned int i = 0; kt_octave_start(i) <= times->max_ns && i < KT_OCTAVES; i++) {
		uint64_t columns = (counts[i] * BAR_COLUMNS + most - 1) / most;

		if (kt_octave_start(i + 1) <= times->min_ns)
			continue;
		fprintf(out, "  %10s to %-10s %10s%s", KT_DURATION(kt_octave_start(i)),
			KT_DURATION(kt_octave_start(i + 1)), KT_COUNT(counts[i]),
			columns ? " " : "");
		while (columns--)
			fputc('#', out);
		fputc('\n', out);
	}
}

static void print_case(const struct kt_latencies *latency, const char *what,
		       const struct kt_case *one, FILE *out)
{
	const struct kt_trace *trace = latency->scope->trace;

	fprintf(out, "  %-8s %10s at %s, %s", what, KT_DURATION(one->ns),
		KT_OFFSET(offset_of(latency, one)),
		KT_WALL(kt_trace_info(trace)->wall_ns + shown_start(one)));
	if (one->thread) {
		fputs(", ", out);
		kt_put_thread(trace, one->thread, out);
	} else if (one->process) {
		fputs(", ", out);
		kt_put_printable(out, one->process->name, strlen(one->process->name));
		fprintf(out, "%s(%u)", *one->process->name ? " " : "process ",
			one->process->pid ?: one->process->ns_pid);
	}
	if (one->process && one->process->rank != KT_GPU_NO_RANK)
		fprintf(out, ", rank %d", one->process->rank);
	if (one->request)
		fprintf(out, ", request %" PRIu64, one->request);
	fputc('\n', out);
}

static void print_detail(const struct kt_latencies *latency, enum kt_latency_kind kind,
			 const struct kt_latency_row *row, size_t most_cases, FILE *out)
{
	const struct kt_distribution *times = &row->times;

	fputc('\n', out);
	kt_put_latency_name(kind, row->name, false, out);
	if (times->count) {
		fprintf(out, ": least %s, mean %s, p99.9 %s\n", KT_DURATION(times->min_ns),
			KT_DURATION(times->total_ns / times->count),
			KT_DURATION(kt_percentile(times, 999)));
		print_histogram(times, out);
	} else {
		fputs(": none lies wholly in the trace\n", out);
	}
	for (size_t i = 0; i < most_cases && i < times->count; i++)
		print_case(latency, i ? "" : "worst", &row->worst[i], out);
	if (row->partial) {
		print_case(latency, "partial", &row->longest_partial, out);
		fprintf(out, "           the longest of %s that an end of the trace cuts\n",
			KT_COUNT(row->partial));
	}
}

/* Unasked, one histogram stands for a group: that of the row with the most cases in view. */
static const struct kt_latency_row *typical_row(const struct kt_latency_group *group)
{
	const struct kt_latency_row *best = group->rows[0];

	for (size_t i = 1; i < kt_rows_to_show(group->count, false); i++)
		if (group->rows[i]->times.count > best->times.count)
			best = group->rows[i];
	return best;
}

/* Returns whether it has any rows. */
static bool print_group(const struct kt_latencies *latency, enum kt_latency_kind kind, bool all,
			FILE *out)
{
	const struct kt_latency_group *group = &latency->groups[kind];
	bool asked = latency->filter->kinds & 1U << kind;
	size_t count = kt_latency_is_asked(latency, kind, NULL) ? group->count : group->named_count;
	size_t shown = kt_rows_to_show(count, all), end = 0;

	if (!count && asked)
		fprintf(out, "\n%s: none was recorded in what is selected.\n",
			kt_latency_words[kind].title);
	if (!count)
		return asked;
	fprintf(out, "\n%s\n%10s %10s %10s %10s %10s %10s %12s  name\n",
		kt_latency_words[kind].title, "count", "total", "p50", "p90", "p99", "worst", "at");
	for (; shown; end++) {
		if (!kt_latency_is_asked(latency, kind, group->rows[end]))
			continue;
		print_row(latency, kind, group->rows[end], all, out);
		shown--;
	}
	kt_put_omitted(count, all, out);
	if (!asked && !latency->filter->name_count) {
		print_detail(latency, kind, typical_row(group), 1, out);
		return true;
	}
	for (size_t i = 0; i < end; i++)
		if (kt_latency_is_asked(latency, kind, group->rows[i]))
			print_detail(latency, kind, group->rows[i], KT_WORST, out);
	return true;
}

void kt_latencies_print_text(const struct kt_latencies *latency, bool all, FILE *out)
{
	bool any = false;

	kt_scope_print_heading(latency->scope, out);
	for (int kind = 0; kind < KT_LATENCY_KINDS; kind++)
		any |= print_group(latency, kind, all, out);
	if (!any)
		fputs("\nNothing that is selected has a recorded call, fault, interrupt, wait for a CPU or interval.\n",
		      out);
	else if (!latency->filter->kinds && !latency->filter->name_count)
		fputs("\n--of NAME gives the histogram and the worst cases of any row.\n", out);
}
