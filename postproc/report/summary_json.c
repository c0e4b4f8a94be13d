// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "base/array.h"
#include "base/text.h"
#include "postproc/report/heading.h"
#include "postproc/report/summary.h"

#define TIME_FIELDS 5

static bool was_on(const struct kt_summary *summary, uint32_t class)
{
	return kt_class_was_on(kt_trace_info(summary->trace), class);
}

static bool put_counts(const struct kt_summary *summary, const char *key, uint32_t class,
		       const struct kt_tally *tally, unsigned int kinds, FILE *out)
{
	struct kt_tally_row *rows;
	size_t count;

	if (!was_on(summary, class)) {
		kt_put_count_member(out, key, 0, false);
		return true;
	}
	rows = kt_tally_rows(tally, summary->trace, kinds, &count);
	if (!rows)
		return false;
	fprintf(out, ", \"%s\": {", key);
	for (size_t i = 0; i < count; i++) {
		fputs(i ? ", " : "", out);
		kt_put_json_string(out, rows[i].name, strlen(rows[i].name));
		fprintf(out, ": %" PRIu64, rows[i].count);
	}
	fputc('}', out);
	free(rows);
	return true;
}

static void put_times(const struct kt_summary *summary, const struct kt_times *times,
		      const enum kt_kind kinds[TIME_FIELDS], FILE *out)
{
	char label[KT_LABEL_BYTES];

	fputs(", \"time_ns\": {", out);
	for (int i = 0; i < TIME_FIELDS; i++)
		fprintf(out, "%s\"%s\": %" PRIu64, i ? ", " : "",
			kt_trace_label(summary->trace, kinds[i], KT_NO_ID, label),
			times->ns[kinds[i]]);
	fputc('}', out);
}

static bool put_cpu(const struct kt_summary *summary, uint32_t number, FILE *out)
{
	static const enum kt_kind kinds[] = { KT_USER, KT_KERNEL, KT_IDLE, KT_OFFLINE, KT_UNKNOWN };
	const struct kt_cpu_summary *cpu = &summary->cpus[number];

	fprintf(out, "%s\n  {\"cpu\": %u", number ? "," : "", number);
	put_times(summary, &cpu->times, kinds, out);
	return put_counts(summary, "interrupts", KT_CLASS_INTERRUPTS, &cpu->entries,
			  KT_INTERRUPT_KINDS, out) &&
	       put_counts(summary, "traps", KT_CLASS_FAULTS, &cpu->entries,
			  KT_KIND_BIT(KT_TRAP) | KT_KIND_BIT(KT_SWAPIN), out);
}

static void put_identity(const struct kt_thread *thread, FILE *out)
{
	const struct kt_task *task = &thread->task;

	fprintf(out, "\"tid\": %u", task->tid);
	if (thread->named) {
		fprintf(out, ", \"pid\": %u, \"name\": ", task->pid);
		kt_put_json_string(out, task->name, strnlen(task->name, sizeof(task->name)));
	} else {
		fputs(", \"pid\": null, \"name\": null", out);
	}
	if (thread->named && task->ns_tid)
		fprintf(out, ", \"ns_tid\": %u, \"ns_pid\": %u", task->ns_tid, task->ns_pid);
	else
		fputs(", \"ns_tid\": null, \"ns_pid\": null", out);
	if (thread->former_tid)
		fprintf(out, ", \"former_tid\": %u", thread->former_tid);
}

static bool put_thread(const struct kt_summary *summary, size_t index, FILE *out)
{
	static const enum kt_kind kinds[] = { KT_USER, KT_KERNEL, KT_RUNNABLE, KT_BLOCKED,
					      KT_UNKNOWN };
	const struct kt_thread_summary *thread = summary->threads[index];

	fprintf(out, "%s\n  {", index ? "," : "");
	put_identity(thread->thread, out);
	kt_put_count_member(out, "page_faults", thread->page_faults,
			    was_on(summary, KT_CLASS_FAULTS));
	fprintf(out, ", \"voluntary_switches\": %" PRIu64, thread->voluntary_switches);
	fprintf(out, ", \"involuntary_switches\": %" PRIu64, thread->involuntary_switches);
	put_times(summary, &thread->times, kinds, out);
	return put_counts(summary, "syscalls", KT_CLASS_SYSCALLS, &thread->calls, KT_CALL_KINDS,
			  out);
}

bool kt_summary_print_json(const struct kt_summary *summary, FILE *out)
{
	fputc('{', out);
	kt_print_heading_json(summary->trace, out);
	fprintf(out, ",\n \"switches\": %" PRIu64, summary->switches);
	kt_put_count_member(out, "marks", summary->marks, was_on(summary, KT_CLASS_MARKS));
	if (!put_counts(summary, "syscalls", KT_CLASS_SYSCALLS, &summary->totals, KT_CALL_KINDS,
			out) ||
	    !put_counts(summary, "ioctls", KT_CLASS_SYSCALLS, &summary->totals, KT_IOCTL_KINDS,
			out))
		return false;
	fputs(",\n \"cpus\": [", out);
	for (uint32_t i = 0; i < kt_trace_info(summary->trace)->cpus; i++) {
		if (!put_cpu(summary, i, out))
			return false;
		fputc('}', out);
	}
	fputs("],\n \"threads\": [", out);
	for (size_t i = 0; i < summary->thread_count; i++) {
		if (!put_thread(summary, i, out))
			return false;
		fputc('}', out);
	}
	fputs("]}\n", out);
	return true;
}
