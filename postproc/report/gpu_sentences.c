// SPDX-License-Identifier: BSD-3-Clause
/* The parts of the text that tell a story: hangs, and idle gaps. */
#include <string.h>

#include "postproc/report/gpu_words.h"
#include "postproc/report/table.h"

#define TOP_CAUSES 5
#define TOP_GAPS 8 /* shared among the devices */
#define TOP_GAPS_OF_DEVICE 5

static void put_named_line(const struct kt_gpu_report *report, const char *lead, const char *name,
			   FILE *out)
{
	int used = fprintf(out, "  %s ", lead);

	kt_put_work_name(report, name ? name : "unknown", KT_REPORT_COLUMNS - used, out);
	fputc('\n', out);
}

static void put_hang(const struct kt_gpu_report *report, const struct kt_gpu_hang *hang, FILE *out)
{
	fprintf(out, "\nSuspected hang: stream %u of ", hang->stream->id);
	kt_put_process(hang->stream->process, out);
	fprintf(out, ", on device %u, made no progress for %s from %s.\n",
		hang->stream->device->number, KT_SIGNED(hang->noticed_ns - hang->since_ns),
		KT_MOMENT(report, hang->since_ns));
	if (hang->suspects > 1) {
		fprintf(out, "  It was %s one of %s launches,\n",
			hang->started ? "stuck in" : "waiting to begin", KT_COUNT(hang->suspects));
		put_named_line(report, "  from", hang->suspect, out);
		put_named_line(report, "    to", hang->last_suspect, out);
	} else {
		put_named_line(report,
			       hang->started ? "It was stuck in" : "It was waiting to begin",
			       hang->suspect, out);
	}
	put_named_line(report, "The last launch to finish was", hang->last_finished, out);
}

void kt_put_hangs(const struct kt_gpu_report *report, FILE *out)
{
	for (size_t i = 0; i < kt_rows_to_show(report->gpu->hangs.count, report->options.all); i++)
		put_hang(report, report->gpu->hangs.items[i], out);
	kt_put_omitted(report->gpu->hangs.count, report->options.all, out);
}

static void put_cpu_wait(const struct kt_gpu_cause *cause, FILE *out)
{
	const char *name = *cause->by ? cause->by : "a thread";

	if (!cause->holder) {
		fputs("ready to run, while its CPU was idle", out);
		return;
	}
	fputs("waiting for a CPU", out);
	if (cause->holder == KT_NO_HOLDER)
		return;
	fputs(", behind ", out);
	kt_put_printable(out, name, strlen(name));
	if (cause->holder == KT_MANY_HOLDERS)
		fputs(" (several threads)", out);
	else
		fprintf(out, " (tid %u)", cause->holder);
}

static const char *what_is_unknown(const struct kt_gap *gap)
{
	if (!gap->next.call.thread->thread)
		return "outside CUDA calls";
	return "in a state that the trace lost, or never had";
}

static void put_phrase(const struct kt_gap *gap, const struct kt_gpu_cause *cause, FILE *out)
{
	static const struct {
		const char *plain;
		const char *before_name;
	} phrases[KT_GPU_CAUSE_KINDS] = {
		[KT_GPU_CAUSE_COMPUTING] = { .plain = "computing" },
		[KT_GPU_CAUSE_THROTTLED] = { .plain = "throttled by its cgroup's CPU limit" },
		[KT_GPU_CAUSE_FAULT] = { .plain = "taking page faults" },
		[KT_GPU_CAUSE_RECLAIM] = { "reclaiming memory", "in " },
		[KT_GPU_CAUSE_COMPACTION] = { .plain = "compacting memory" },
		[KT_GPU_CAUSE_IOCTL] = { "in an ioctl", "in the ioctl " },
		[KT_GPU_CAUSE_SYSCALL] = { "in the kernel", "in the system call " },
		[KT_GPU_CAUSE_INTERRUPT] = { "interrupted", "interrupted: " },
		[KT_GPU_CAUSE_BLOCKED] = { "blocked", "blocked in " },
		[KT_GPU_CAUSE_CUDA_CALL] = { "inside a CUDA call", "inside " },
		[KT_GPU_CAUSE_QUEUED] = { .plain =
						  "done with the launch, which the device had yet to start" },
	};

	if (cause->kind == KT_GPU_CAUSE_RUNNABLE) {
		put_cpu_wait(cause, out);
	} else if (cause->kind == KT_GPU_CAUSE_UNKNOWN) {
		fputs(what_is_unknown(gap), out);
	} else {
		fputs(*cause->by ? phrases[cause->kind].before_name : phrases[cause->kind].plain,
		      out);
		kt_put_printable(out, cause->by, strlen(cause->by));
	}
	if (cause->reason && strcmp(cause->reason, cause->by) != 0)
		fprintf(out, " (%s)", cause->reason);
	if (cause->api) {
		fputs(", inside ", out);
		kt_put_printable(out, cause->api, strlen(cause->api));
	}
}

static void put_part(const struct kt_gap *gap, uint64_t ns, FILE *out)
{
	fputs("   ", out);
	kt_put_duration_cell(ns, out);
	kt_put_share_cell(ns, kt_length_ns(gap->when), out);
	fputs("  ", out);
}

/* The first few, down to 1% of the gap. Summing up just one would save no line. */
static size_t causes_to_show(const struct kt_gap *gap, bool all)
{
	size_t count = 1;

	while (count < gap->cause_count && count < TOP_CAUSES &&
	       gap->causes[count].ns >= kt_length_ns(gap->when) / 100)
		count++;
	return all || count + 1 == gap->cause_count ? gap->cause_count : count;
}

static void put_causes(const struct kt_gap *gap, bool all, FILE *out)
{
	size_t shown = causes_to_show(gap, all);
	uint64_t rest_ns = kt_length_ns(gap->when);

	for (size_t i = 0; i < shown; i++) {
		put_part(gap, gap->causes[i].ns, out);
		put_phrase(gap, &gap->causes[i], out);
		fputc('\n', out);
		rest_ns -= gap->causes[i].ns;
	}
	if (shown < gap->cause_count) {
		put_part(gap, rest_ns, out);
		fprintf(out, "%zu smaller causes\n", gap->cause_count - shown);
	}
}

static void put_launcher(const struct kt_gpu_thread *thread, FILE *out)
{
	char buffer[KT_TASK_NAME_BYTES + 1];
	const char *name = kt_gpu_thread_name(thread, buffer);

	kt_put_printable(out, name, strlen(name));
	fprintf(out, *name ? " (tid %u)" : "tid %u", kt_gpu_tid(thread));
	if (thread->process->rank != KT_GPU_NO_RANK)
		fprintf(out, " of rank %d", thread->process->rank);
}

static void put_queued(const struct kt_gap *gap, FILE *out)
{
	bool inside = kt_gap_is_inside_graph(gap);

	fputs(inside ? "    It lies inside a graph, which " : "    That was already queued: ", out);
	put_launcher(gap->next.call.thread, out);
	fprintf(out, " launched %s%s before the gap began.\n", inside ? "" : "it ",
		KT_SIGNED(gap->when.start - gap->next.call.enter_ns));
}

static void put_story(const struct kt_gpu_report *report, const struct kt_gap *gap, FILE *out)
{
	fputs("    Meanwhile its launcher, ", out);
	put_launcher(gap->next.call.thread, out);
	fputs(", was:\n", out);
	put_causes(gap, report->options.all, out);
	if (gap->mark)
		put_named_line(report, "  Most of that was within the program's mark", gap->mark,
			       out);
	if (!gap->next.call.thread->thread && kt_trace_info(report->trace)->cpus)
		fputs("    The kernel's events do not include that thread.\n", out);
}

static void put_gap(const struct kt_gpu_report *report, const struct kt_gap *gap, FILE *out)
{
	const struct kt_gpu_work *work = gap->next.work;
	int used = fprintf(out, "  %s%s from %s, until ", gap->estimated ? "~" : "",
			   KT_DURATION(kt_length_ns(gap->when)),
			   KT_MOMENT(report, gap->when.start));

	if (gap->next.call.kind == KT_GPU_GRAPH && work && work->kind != KT_GPU_GRAPH)
		used += fprintf(out, "a graph's ");
	kt_put_work_name(report, work ? work->name : "mixed or filtered work",
			 KT_REPORT_COLUMNS - used, out);
	fputc('\n', out);
	if (!gap->next.call.thread)
		fputs("    The cause is unknown: that launch is not in the trace.\n", out);
	else if (!kt_length_ns(kt_gap_before_launch(gap)))
		put_queued(gap, out);
	else
		put_story(report, gap, out);
}

static size_t gaps_to_show(const struct kt_gpu_report *report, const struct kt_device_report *own)
{
	int64_t share = kt_min_ns(TOP_GAPS_OF_DEVICE, TOP_GAPS / (int64_t)report->devices.count);

	if (report->options.all_gaps)
		return own->largest.count;
	return kt_min_ns((int64_t)own->largest.count, kt_max_ns(share, 1));
}

static void put_gaps_of(const struct kt_gpu_report *report, const struct kt_device_report *own,
			FILE *out)
{
	size_t left = gaps_to_show(report, own);

	if (!own->gap_count) {
		fprintf(out, "\nDevice %u was not seen idle between runs%s.\n", own->device->number,
			own->use.ns[KT_USE_GROUPED] ? "; gaps inside a group cannot be seen" : "");
		return;
	}
	fprintf(out, "\nDevice %u was idle between runs for %s, in %s gap%s.", own->device->number,
		KT_DURATION(own->gap_ns), KT_COUNT(own->gap_count), own->gap_count == 1 ? "" : "s");
	fputs(left && left < own->gap_count ? " The largest (--gaps N shows more):\n" : "\n", out);
	for (size_t i = 0; left; i++) {
		if (report->gaps.items[i]->next.stream->device != own->device)
			continue;
		put_gap(report, report->gaps.items[i], out);
		left--;
	}
}

void kt_put_gaps(const struct kt_gpu_report *report, FILE *out)
{
	for (size_t i = 0; i < report->devices.count; i++)
		put_gaps_of(report, &report->devices.items[i], out);
	if (report->gaps.count && !kt_trace_info(report->trace)->cpus)
		fputs("Only kernel events can tell whether a launcher computed, waited for a CPU, faulted or blocked, and this trace has none.\n"
		      "To get them, run \"kutrace record --gpu\" as root with the module loaded, or merge in an administrator's trace.\n",
		      out);
}
