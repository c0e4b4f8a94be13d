// SPDX-License-Identifier: BSD-3-Clause
#include "base/array.h"
#include "base/text.h"
#include "postproc/read/names.h"
#include "postproc/report/heading.h"
#include "postproc/report/summary.h"
#include "postproc/report/table.h"

#define THREAD_NAME_COLUMNS 16
#define LABEL_COLUMNS 30

static bool is_profile(const struct kt_trace_info *info)
{
	return info->session_flags & KT_SESSION_TOTALS;
}

static void put_cpus(const struct kt_summary *summary, FILE *out)
{
	static const enum kt_kind kinds[] = { KT_USER, KT_KERNEL, KT_IDLE, KT_OFFLINE, KT_UNKNOWN };
	const struct kt_trace_info *info = kt_trace_info(summary->trace);

	fputs("\n CPU     user   kernel     idle  offline  unknown\n", out);
	for (uint32_t cpu = 0; cpu < info->cpus; cpu++) {
		fprintf(out, "%4u", cpu);
		for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
			kt_put_share_cell(summary->cpus[cpu].times.ns[kinds[i]],
					  info->end_ns - info->begin_ns, out);
		fputc('\n', out);
	}
}

/* An idle state that has no name is the only one: the kernel has no driver for them. */
static bool has_conditions(const struct kt_summary *summary)
{
	for (uint32_t cpu = 0; cpu < kt_trace_info(summary->trace)->cpus; cpu++)
		if (summary->cpus[cpu].condition.mhz)
			return true;
	return summary->has_steal || kt_trace_idle_state(summary->trace, 0);
}

static void put_idle_states(const struct kt_summary *summary, const struct kt_condition *cpu,
			    FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(summary->trace);
	const char *before = "  ";

	for (uint32_t i = 0; i < KT_IDLE_STATES; i++) {
		const char *name = kt_trace_idle_state(summary->trace, i);

		if (!cpu->idle[i].ns)
			continue;
		fputs(before, out);
		if (name)
			kt_put_printable(out, name, strlen(name));
		else
			fprintf(out, "state %u", i);
		fprintf(out, " %.1f%%",
			100.0 * (double)cpu->idle[i].ns / (double)(info->end_ns - info->begin_ns));
		before = ", ";
	}
}

static void put_conditions(const struct kt_summary *summary, FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(summary->trace);

	fputs("\n CPU    steal  min MHz mean MHz  max MHz  idle states\n", out);
	for (uint32_t i = 0; i < info->cpus; i++) {
		const struct kt_condition *cpu = &summary->cpus[i].condition;

		fprintf(out, "%4u", i);
		if (summary->has_steal)
			kt_put_share_cell(cpu->steal_ns, info->end_ns - info->begin_ns, out);
		else
			fprintf(out, " %8s", "unknown");
		if (cpu->mhz)
			fprintf(out, " %8u %8u %8u", cpu->least_mhz, kt_mean_mhz(cpu),
				cpu->most_mhz);
		else
			fprintf(out, " %8s %8s %8s", "", "unknown", "");
		put_idle_states(summary, cpu, out);
		fputc('\n', out);
	}
}

static void put_thread_name(const struct kt_thread *thread, FILE *out)
{
	const char *name = thread->named ? thread->task.name : "(unknown)";

	fprintf(out, "%7u ", thread->task.tid);
	kt_put_padded(name, strnlen(name, sizeof(thread->task.name)), THREAD_NAME_COLUMNS, out);
}

static void put_threads(const struct kt_summary *summary, bool all, FILE *out)
{
	static const enum kt_kind kinds[] = { KT_USER, KT_KERNEL, KT_RUNNABLE, KT_BLOCKED,
					      KT_UNKNOWN };
	const struct kt_trace_info *info = kt_trace_info(summary->trace);

	fputs("\n    tid thread                 user     kernel   runnable    blocked    unknown      calls   faults  major switches\n",
	      out);
	for (size_t i = 0; i < kt_rows_to_show(summary->thread_count, all); i++) {
		const struct kt_thread_summary *own = summary->threads[i];

		put_thread_name(own->thread, out);
		for (size_t k = 0; k < ARRAY_SIZE(kinds); k++)
			kt_put_duration_cell(own->times.ns[kinds[k]], out);
		fprintf(out, " %10s %8s %6s %8s\n",
			kt_class_was_on(info, KT_CLASS_SYSCALLS) ? KT_COUNT(own->call_count) :
								   "off",
			kt_class_was_on(info, KT_CLASS_FAULTS) ? KT_COUNT(own->faults.all) : "off",
			kt_is_classic(info)		       ? "?" :
			kt_class_was_on(info, KT_CLASS_FAULTS) ? KT_COUNT(own->faults.major) :
								 "off",
			is_profile(info) ?
				"?" :
				KT_COUNT(own->voluntary_switches + own->involuntary_switches +
					 own->untold_switches));
	}
	kt_put_omitted(summary->thread_count, all, out);
}

static void put_counters(const struct kt_summary *summary, bool all, FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(summary->trace);

	fputs("\n CPU", out);
	kt_counters_put_heading(out);
	for (uint32_t i = 0; i < info->cpus; i++) {
		const struct kt_cpu_summary *cpu = &summary->cpus[i];

		fprintf(out, "%4u", i);
		kt_counters_put_cells(&cpu->counters,
				      info->end_ns - info->begin_ns - cpu->times.ns[KT_OFFLINE],
				      kt_is_classic(info), out);
	}
	fprintf(out, "\n    tid %-*s", THREAD_NAME_COLUMNS, "thread");
	kt_counters_put_heading(out);
	for (size_t i = 0; i < kt_rows_to_show(summary->thread_count, all); i++) {
		const struct kt_thread_summary *own = summary->threads[i];

		if (!kt_on_cpu_ns(&own->times))
			return;
		put_thread_name(own->thread, out);
		kt_counters_put_cells(&own->counters, kt_on_cpu_ns(&own->times),
				      kt_is_classic(info), out);
	}
	kt_put_omitted(summary->thread_count, all, out);
}

static bool put_totals(const struct kt_summary *summary, const char *title, unsigned int kinds,
		       bool all, FILE *out)
{
	size_t count;
	struct kt_tally_row *rows = kt_tally_rows(&summary->totals, summary->trace, kinds, &count);

	if (!rows)
		return false;
	fprintf(out, "\n%-*s %12s %10s\n", LABEL_COLUMNS, title, "count", "on CPU");
	for (size_t i = 0; i < kt_rows_to_show(count, all); i++) {
		kt_put_padded(rows[i].name, strlen(rows[i].name), LABEL_COLUMNS, out);
		fprintf(out, " %12s", KT_COUNT(rows[i].count));
		kt_put_duration_cell(rows[i].time_ns, out);
		fputc('\n', out);
	}
	if (!count)
		fputs("none began in this trace\n", out);
	kt_put_omitted(count, all, out);
	free(rows);
	return true;
}

bool kt_summary_print_text(const struct kt_summary *summary, bool all, FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(summary->trace);

	kt_print_heading(summary->trace, out);
	if (info->cpus)
		fprintf(out, "%s threads, %s context switches, %s marks\n",
			KT_COUNT(summary->thread_count),
			is_profile(info) ? "no count of" : KT_COUNT(summary->switches),
			kt_class_was_on(info, KT_CLASS_MARKS) ? KT_COUNT(summary->marks) :
								"no count of");
	if (info->gpu_markers)
		fprintf(out, "%s GPU markers, which 'kutrace gpu' reports\n",
			KT_COUNT(info->gpu_markers));
	if (info->collectives)
		fprintf(out, "%s records of collectives, which 'kutrace stragglers' matches\n",
			KT_COUNT(info->collectives));
	if (!info->cpus)
		return true;
	put_cpus(summary, out);
	if (has_conditions(summary))
		put_conditions(summary, out);
	put_threads(summary, all, out);
	if (summary->has_counters || info->session_flags & KT_SESSION_COUNTERS)
		put_counters(summary, all, out);
	return (!kt_class_was_on(info, KT_CLASS_SYSCALLS) ||
		put_totals(summary, "system call", KT_CALL_KINDS, all, out)) &&
	       (!summary->has_ioctls ||
		put_totals(summary, "in a GPU driver's ioctl", KT_IOCTL_KINDS, all, out)) &&
	       (!kt_class_was_on(info, KT_CLASS_FAULTS | KT_CLASS_INTERRUPTS) ||
		put_totals(summary, "fault or interrupt", ~(KT_CALL_KINDS | KT_IOCTL_KINDS), all,
			   out));
}
