// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "base/array.h"
#include "base/json.h"
#include "base/text.h"
#include "postproc/read/names.h"
#include "postproc/report/heading.h"
#include "postproc/report/summary.h"

#define TIME_FIELDS 5

static bool was_on(const struct kt_summary *summary, uint32_t class)
{
	return kt_class_was_on(kt_trace_info(summary->trace), class);
}

static bool is_classic(const struct kt_summary *summary)
{
	return kt_is_classic(kt_trace_info(summary->trace));
}

/* The switches of a profile only lead from one sum to the next. */
static bool has_switches(const struct kt_summary *summary)
{
	return !(kt_trace_info(summary->trace)->session_flags & KT_SESSION_TOTALS);
}

/* Of major faults, reclaim and compaction. */
static bool has_memory_events(const struct kt_summary *summary)
{
	return was_on(summary, KT_CLASS_FAULTS) && !is_classic(summary);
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

static void put_frequency(const struct kt_condition *cpu, FILE *out)
{
	if (!cpu->mhz) {
		fputs(", \"frequency_mhz\": null", out);
		return;
	}
	fprintf(out, ", \"frequency_mhz\": {\"min\": %u, \"mean\": %u, \"max\": %u}",
		cpu->least_mhz, kt_mean_mhz(cpu), cpu->most_mhz);
}

static void put_idle_states(const struct kt_summary *summary, const struct kt_condition *cpu,
			    FILE *out)
{
	struct kt_json json = { out, .first = false };

	if (!was_on(summary, KT_CLASS_IDLE)) {
		kt_json_text(&json, "idle_states", NULL);
		return;
	}
	kt_json_begin(&json, "idle_states", '[');
	for (uint32_t i = 0; i < KT_IDLE_STATES; i++) {
		if (!cpu->idle[i].entries)
			continue;
		kt_json_begin(&json, NULL, '{');
		kt_json_count(&json, "index", i);
		kt_json_text(&json, "name", kt_trace_idle_state(summary->trace, i));
		kt_json_count(&json, "entries", cpu->idle[i].entries);
		kt_json_count(&json, "ns", cpu->idle[i].ns);
		kt_json_end(&json, '}');
	}
	kt_json_end(&json, ']');
}

static void put_faults(const struct kt_summary *summary, struct kt_fault_counts faults, FILE *out)
{
	bool known = has_memory_events(summary);

	kt_put_count_member(out, "page_faults", faults.all, was_on(summary, KT_CLASS_FAULTS));
	kt_put_count_member(out, "minor_faults", faults.all - faults.major, known);
	kt_put_count_member(out, "major_faults", faults.major, known);
}

static bool put_cpu(const struct kt_summary *summary, uint32_t number, FILE *out)
{
	static const enum kt_kind kinds[] = { KT_USER, KT_KERNEL, KT_IDLE, KT_OFFLINE, KT_UNKNOWN };
	const struct kt_cpu_summary *cpu = &summary->cpus[number];

	fprintf(out, "%s\n  {\"cpu\": %u", number ? "," : "", number);
	put_times(summary, &cpu->times, kinds, out);
	kt_put_count_member(out, "steal_ns", cpu->condition.steal_ns, summary->has_steal);
	put_frequency(&cpu->condition, out);
	kt_counters_put_json(&cpu->counters, is_classic(summary), out);
	put_idle_states(summary, &cpu->condition, out);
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
		kt_put_count_member(out, "pid", task->pid, task->pid);
		fputs(", \"name\": ", out);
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

static void put_groups(const struct kt_summary *summary, const struct kt_task *task, FILE *out)
{
	struct kt_json json = { out, .first = false };

	kt_json_text(&json, "cgroup", kt_trace_cgroup_path(summary->trace, task->cgroup));
	kt_json_known(&json, "rank", kt_task_rank(task), kt_task_rank(task) != KT_NO_RANK);
}

static bool put_thread(const struct kt_summary *summary, size_t index, FILE *out)
{
	static const enum kt_kind kinds[] = { KT_USER, KT_KERNEL, KT_RUNNABLE, KT_BLOCKED,
					      KT_UNKNOWN };
	const struct kt_thread_summary *thread = summary->threads[index];

	fprintf(out, "%s\n  {", index ? "," : "");
	put_identity(thread->thread, out);
	put_groups(summary, &thread->thread->task, out);
	put_faults(summary, thread->faults, out);
	kt_put_count_member(out, "reclaim_ns", thread->reclaim_ns, has_memory_events(summary));
	kt_put_count_member(out, "compaction_ns", thread->compaction_ns,
			    has_memory_events(summary));
	kt_put_count_member(out, "voluntary_switches", thread->voluntary_switches,
			    has_switches(summary));
	kt_put_count_member(out, "involuntary_switches", thread->involuntary_switches,
			    has_switches(summary));
	if (is_classic(summary))
		kt_put_count_member(out, "unexplained_switches", thread->untold_switches,
				    has_switches(summary));
	put_times(summary, &thread->times, kinds, out);
	kt_counters_put_json(&thread->counters, is_classic(summary), out);
	return put_counts(summary, "syscalls", KT_CLASS_SYSCALLS, &thread->calls, KT_CALL_KINDS,
			  out);
}

bool kt_summary_print_json(const struct kt_summary *summary, FILE *out)
{
	fputc('{', out);
	kt_print_heading_json(summary->trace, out);
	fputs("\n ", out);
	kt_put_count_member(out, "switches", summary->switches, has_switches(summary));
	kt_put_count_member(out, "marks", summary->marks, was_on(summary, KT_CLASS_MARKS));
	put_faults(summary, summary->faults, out);
	if (!put_counts(summary, "memory", has_memory_events(summary) ? KT_CLASS_FAULTS : 0,
			&summary->totals, KT_MEMORY_KINDS, out) ||
	    !put_counts(summary, "syscalls", KT_CLASS_SYSCALLS, &summary->totals, KT_CALL_KINDS,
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
