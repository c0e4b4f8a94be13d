// SPDX-License-Identifier: BSD-3-Clause
#include "base/array.h"
#include "base/text.h"
#include "postproc/report/heading.h"
#include "postproc/report/summary.h"

#define TOP_ROWS 15
#define THREAD_NAME_COLUMNS 16
#define LABEL_COLUMNS 30

static const char *duration_or_dash(uint64_t ns, char buffer[KT_NUMBER_BYTES])
{
	return ns ? kt_format_duration(ns, buffer) : "-";
}

static void put_duration(uint64_t ns, FILE *out)
{
	char buffer[KT_NUMBER_BYTES];

	fprintf(out, " %10s", duration_or_dash(ns, buffer));
}

static void put_padded(const char *text, size_t len, int columns, FILE *out)
{
	int used = kt_put_printable(out, text, len);

	fprintf(out, "%*s", used < columns ? columns - used : 0, "");
}

static size_t rows_to_show(size_t count, bool all)
{
	return all || count <= TOP_ROWS ? count : TOP_ROWS;
}

static void put_omitted(size_t count, bool all, FILE *out)
{
	if (rows_to_show(count, all) < count)
		fprintf(out, "... and %s more; --all lists them\n", KT_COUNT(count - TOP_ROWS));
}

static void put_cpus(const struct kt_summary *summary, FILE *out)
{
	static const enum kt_kind kinds[] = { KT_USER, KT_KERNEL, KT_IDLE, KT_OFFLINE, KT_UNKNOWN };
	const struct kt_trace_info *info = kt_trace_info(summary->trace);
	double percent_ns = (double)(info->end_ns - info->begin_ns) / 100;

	fputs("\n CPU     user   kernel     idle  offline  unknown\n", out);
	for (uint32_t cpu = 0; cpu < info->cpus; cpu++) {
		fprintf(out, "%4u", cpu);
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
			uint64_t ns = summary->cpus[cpu].times.ns[kinds[i]];

			if (ns)
				fprintf(out, " %7.1f%%", (double)ns / percent_ns);
			else
				fprintf(out, " %8s", "-");
		}
		fputc('\n', out);
	}
}

static void put_threads(const struct kt_summary *summary, bool all, FILE *out)
{
	static const enum kt_kind kinds[] = { KT_USER, KT_KERNEL, KT_RUNNABLE, KT_BLOCKED,
					      KT_UNKNOWN };

	fputs("\n    tid thread                 user     kernel   runnable    blocked    unknown      calls   faults switches\n",
	      out);
	for (size_t i = 0; i < rows_to_show(summary->thread_count, all); i++) {
		const struct kt_thread_summary *own = summary->threads[i];
		const struct kt_task *task = &own->thread->task;
		const char *name = own->thread->named ? task->name : "(unknown)";

		fprintf(out, "%7u ", task->tid);
		put_padded(name, strnlen(name, sizeof(task->name)), THREAD_NAME_COLUMNS, out);
		for (size_t k = 0; k < ARRAY_SIZE(kinds); k++)
			put_duration(own->times.ns[kinds[k]], out);
		fprintf(out, " %10s %8s %8s\n", KT_COUNT(own->call_count),
			KT_COUNT(own->page_faults),
			KT_COUNT(own->voluntary_switches + own->involuntary_switches));
	}
	put_omitted(summary->thread_count, all, out);
}

static bool put_totals(const struct kt_summary *summary, const char *title, unsigned int kinds,
		       bool all, FILE *out)
{
	size_t count;
	struct kt_tally_row *rows = kt_tally_rows(&summary->totals, summary->trace, kinds, &count);

	if (!rows)
		return false;
	fprintf(out, "\n%-*s %12s %10s\n", LABEL_COLUMNS, title, "count", "on CPU");
	for (size_t i = 0; i < rows_to_show(count, all); i++) {
		put_padded(rows[i].name, strlen(rows[i].name), LABEL_COLUMNS, out);
		fprintf(out, " %12s", KT_COUNT(rows[i].count));
		put_duration(rows[i].time_ns, out);
		fputc('\n', out);
	}
	if (!count)
		fputs("none began in this trace\n", out);
	put_omitted(count, all, out);
	free(rows);
	return true;
}

bool kt_summary_print_text(const struct kt_summary *summary, bool all, FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(summary->trace);

	kt_print_heading(summary->trace, out);
	if (info->cpus)
		fprintf(out, "%s threads, %s context switches, %s marks\n",
			KT_COUNT(summary->thread_count), KT_COUNT(summary->switches),
			KT_COUNT(summary->marks));
	if (info->gpu_markers)
		fprintf(out, "%s GPU markers, which 'kutrace gpu' reports\n",
			KT_COUNT(info->gpu_markers));
	if (!info->cpus)
		return true;
	put_cpus(summary, out);
	put_threads(summary, all, out);
	return put_totals(summary, "system call", KT_CALL_KINDS, all, out) &&
	       put_totals(summary, "fault or interrupt", ~KT_CALL_KINDS, all, out);
}
