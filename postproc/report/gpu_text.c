// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "base/array.h"
#include "postproc/report/gpu_words.h"
#include "postproc/report/heading.h"
#include "postproc/report/table.h"

#define OWNER_COLUMNS 46
#define WORK_NAME_COLUMNS (KT_REPORT_COLUMNS - 44)
#define CALL_NAME_COLUMNS (KT_REPORT_COLUMNS - 55)
#define CELL_COLUMNS 11
#define RUN_NAME_COLUMNS (KT_REPORT_COLUMNS - 51)

static const char *plural(uint64_t count, const char *ending)
{
	return count == 1 ? "" : ending;
}

static void put_overview(const struct kt_gpu_report *report, FILE *out)
{
	const struct kt_gpu *gpu = report->gpu;
	const struct {
		uint64_t count;
		const char *what;
	} exceptions[] = {
		{ gpu->failed_launches, "Launches that failed, and are not counted below" },
		{ gpu->captured_launches,
		  "Launches captured into graphs, which run only as part of those" },
		{ gpu->runs_without_call, "Runs whose launch is not in the trace" },
	};

	fprintf(out, "%s process%s, %s device%s, %s stream%s, %s CUDA call%s\n",
		KT_COUNT(kt_gpu_users(gpu)), plural(kt_gpu_users(gpu), "es"),
		KT_COUNT(gpu->devices.count), plural(gpu->devices.count, "s"),
		KT_COUNT(gpu->streams.count), plural(gpu->streams.count, "s"), KT_COUNT(gpu->calls),
		plural(gpu->calls, "s"));
	for (size_t i = 0; i < ARRAY_SIZE(exceptions); i++)
		if (exceptions[i].count)
			fprintf(out, "%s: %s\n", exceptions[i].what, KT_COUNT(exceptions[i].count));
}

/* Like kt_put_duration_cell(), with a tilde on an estimate. */
static void put_estimate_cell(int64_t ns, bool estimated, FILE *out)
{
	char text[KT_NUMBER_BYTES + 1];

	snprintf(text, sizeof(text), "%s%s", estimated ? "~" : "", KT_SIGNED(ns));
	fprintf(out, " %10s", text);
}

static void put_use(const struct kt_gpu_report *report, const struct kt_use *use, int used,
		    FILE *out)
{
	uint64_t window_ns = kt_length_ns(report->window);

	fprintf(out, "%*s %12s", used < OWNER_COLUMNS ? OWNER_COLUMNS - used : 0, "",
		KT_COUNT(use->runs));
	if (kt_busy_ns(use))
		put_estimate_cell((int64_t)kt_busy_ns(use), use->ns[KT_USE_ESTIMATED], out);
	else
		kt_put_duration_cell(0, out);
	kt_put_share_cell(kt_busy_ns(use), window_ns, out);
	kt_put_share_cell(use->ns[KT_USE_GROUPED], window_ns, out);
	kt_put_share_cell(use->ns[KT_USE_IDLE], window_ns, out);
	kt_put_share_cell(use->ns[KT_USE_UNKNOWN], window_ns, out);
	fputc('\n', out);
}

static void put_device(const struct kt_gpu_report *report, const struct kt_device_report *own,
		       FILE *out)
{
	const char *model = own->device->model;
	int used = fprintf(out, "device %u%s", own->device->number, *model ? ": " : "");
	size_t count = 0;

	put_use(report, &own->use, used + kt_put_printable(out, model, strlen(model)), out);
	for (size_t i = 0; i < report->streams.count; i++) {
		const struct kt_stream_report *row = &report->streams.items[i];

		if (row->stream->device != own->device)
			continue;
		count++;
		if (kt_rows_to_show(count, report->options.all) < count)
			continue;
		used = fprintf(out, "  stream %u of ", row->stream->id);
		put_use(report, &row->use, used + kt_put_process(row->stream->process, out), out);
	}
	kt_put_omitted(count, report->options.all, out);
}

static void put_devices(const struct kt_gpu_report *report, FILE *out)
{
	bool grouped = false, unseen = false, unfinished = false;

	if (!report->devices.count)
		return;
	fprintf(out, "\n%-*s %12s %10s %8s %8s %8s %8s\n", OWNER_COLUMNS, "device and stream",
		"runs", "busy for", "busy", "grouped", "idle", "unknown");
	for (size_t i = 0; i < report->devices.count; i++)
		put_device(report, &report->devices.items[i], out);
	for (size_t i = 0; i < report->streams.count; i++) {
		const struct kt_use *use = &report->streams.items[i].use;

		grouped |= use->ns[KT_USE_GROUPED] != 0;
		unseen |= use->unseen_ns != 0;
		unfinished |= use->ns[KT_USE_UNKNOWN] > use->unseen_ns;
	}
	if (grouped)
		fputs("Grouped time holds launches that were not timed one by one, and any idle time between them.\n",
		      out);
	if (unseen)
		fputs("The time before a device's first run is unknown: the trace began mid-run, and earlier launches may have filled it.\n",
		      out);
	if (unfinished)
		fputs("The time after a launch that was never seen to finish is unknown.\n", out);
	if (kt_gpu_report_may_miss_work(report))
		fputs("Some of the trace was lost, so idle time and gaps may hide work that left no marker.\n",
		      out);
}

/* Columns that would say the same of every row are left out. */
struct work_table {
	uint64_t all_ns;
	bool bounds;
	bool timed;
};

static void put_work(const struct kt_gpu_report *report, const struct kt_gpu_work *work,
		     const struct work_table *table, FILE *out)
{
	int64_t timed = (int64_t)work->timed, ns = kt_work_device_ns(work);
	bool bounded = timed && work->error_ns != KT_GPU_UNBOUNDED;

	if (timed) {
		put_estimate_cell(ns, work->timed < work->count || work->uncertain, out);
		kt_put_share_cell(table->all_ns ? kt_max_ns(ns, 0) : 0, table->all_ns, out);
		put_estimate_cell(work->measured_ns / timed, work->uncertain, out);
	} else {
		fprintf(out, " %10s %8s %10s", "unknown", "", "unknown");
	}
	if (table->bounds)
		fprintf(out, " %10s",
			bounded ? KT_DURATION(((uint64_t)work->error_ns + timed - 1) / timed) :
				  "unknown");
	fprintf(out, " %10s", KT_COUNT(work->count));
	if (table->timed)
		fprintf(out, " %10s", KT_COUNT(work->timed));
	fputs("  ", out);
	kt_put_work_name(report, work->name,
			 WORK_NAME_COLUMNS - CELL_COLUMNS * (table->bounds + table->timed), out);
	fputc('\n', out);
}

static void put_work_table(const struct kt_gpu_report *report, const struct kt_gpu_work **works,
			   size_t count, FILE *out)
{
	struct work_table table = { 0 };

	for (size_t i = 0; i < count; i++) {
		table.all_ns += kt_max_ns(kt_work_device_ns(works[i]), 0);
		table.bounds |= works[i]->timed && works[i]->error_ns != KT_GPU_UNBOUNDED;
		table.timed |= works[i]->timed < works[i]->count;
	}
	fprintf(out, "\ndevice time    share       mean%s      count%s  %s\n",
		table.bounds ? "        +/-" : "", table.timed ? "      timed" : "",
		kt_work_words[works[0]->kind].title);
	for (size_t i = 0; i < kt_rows_to_show(count, report->options.all); i++)
		put_work(report, works[i], &table, out);
	kt_put_omitted(count, report->options.all, out);
}

static void put_works(const struct kt_gpu_report *report, FILE *out)
{
	const struct kt_gpu_work **works = report->works.items;
	bool estimates = false;

	for (size_t i = 0, first = 0; i < report->works.count; i++) {
		estimates |= works[i]->uncertain ||
			     (works[i]->timed && works[i]->timed < works[i]->count);
		if (i + 1 < report->works.count && works[i + 1]->kind == works[i]->kind)
			continue;
		put_work_table(report, works + first, i + 1 - first, out);
		first = i + 1;
	}
	if (estimates)
		fputs("~ marks an estimate: a total scaled up from the launches that were timed, or a start or end that was not seen.\n",
		      out);
}

static void put_calls(const struct kt_gpu_report *report, FILE *out)
{
	if (!report->apis.count)
		return;
	fprintf(out, "\n%11s %10s %10s %10s %8s  CUDA call\n", "host time", "mean", "longest",
		"count", "failed");
	for (size_t i = 0; i < kt_rows_to_show(report->apis.count, report->options.all); i++) {
		const struct kt_api_total *api = report->apis.items[i];

		kt_put_duration_cell(api->total_ns, out);
		kt_put_duration_cell(api->total_ns / api->count, out);
		kt_put_duration_cell(api->longest_ns, out);
		fprintf(out, " %10s %8s  ", KT_COUNT(api->count),
			api->failed ? KT_COUNT(api->failed) : "-");
		kt_put_work_name(report, api->name, CALL_NAME_COLUMNS, out);
		fputc('\n', out);
	}
	kt_put_omitted(report->apis.count, report->options.all, out);
}

static void put_id_cell(int64_t id, bool known, const char *otherwise, FILE *out)
{
	if (known)
		fprintf(out, " %10" PRId64, id);
	else
		fprintf(out, " %10s", otherwise);
}

static void put_processes(const struct kt_gpu_report *report, FILE *out)
{
	size_t count = kt_gpu_users(report->gpu);

	fprintf(out, "\n %10s %10s %10s %10s  process\n", "rank", "local rank", "pid", "own pid");
	for (size_t i = 0, shown = 0; shown < kt_rows_to_show(count, report->options.all); i++) {
		const struct kt_gpu_process *process = report->gpu->processes.items[i];
		const char *name = *process->name ? process->name : "(unknown)";

		if (process->hostbound)
			continue;
		shown++;
		put_id_cell(process->rank, process->rank != KT_GPU_NO_RANK, "none", out);
		put_id_cell(process->local_rank, process->local_rank != KT_GPU_NO_RANK, "none",
			    out);
		put_id_cell(process->pid, process->pid, "unknown", out);
		put_id_cell(process->ns_pid, process->ns_pid, "unknown", out);
		fputs("  ", out);
		kt_put_printable(out, name, strlen(name));
		fputc('\n', out);
	}
	kt_put_omitted(count, report->options.all, out);
}

static void put_run(const struct kt_gpu_report *report, const struct kt_gpu_run *run, FILE *out)
{
	bool group = run->flags & KT_RUN_GROUP;
	int used = 0;

	fprintf(out, "%13s", KT_MOMENT(report, run->start.ns));
	if (run->flags & KT_RUN_NO_END)
		fprintf(out, " %10s", "unknown");
	else
		put_estimate_cell(run->end.ns - run->start.ns,
				  run->flags & (KT_RUN_START_ESTIMATED | KT_RUN_END_ESTIMATED),
				  out);
	if (run->call.thread && !group)
		put_estimate_cell(run->start.ns - run->call.enter_ns,
				  run->flags & KT_RUN_START_ESTIMATED, out);
	else
		fprintf(out, " %10s", "unknown");
	fprintf(out, " %6u %6u  ", run->stream->device->number, run->stream->id);
	if (run->flags & KT_RUN_VIOLATION)
		used += fprintf(out, "(impossible times) ");
	if (group)
		used += fprintf(out, "(%s untimed) ", KT_COUNT(run->launches));
	kt_put_work_name(report, run->work ? run->work->name : "mixed or filtered work",
			 RUN_NAME_COLUMNS - used, out);
	fputc('\n', out);
}

static void put_runs(struct kt_gpu_report *report, FILE *out)
{
	struct kt_tape_reader runs = { .tape = &report->runs, .end = report->runs.count };
	struct kt_gpu_run run;

	if (runs.end)
		fprintf(out, "\n%13s %10s %10s %6s %6s  run\n", "start", "duration", "latency",
			"device", "stream");
	while (kt_tape_read(&runs, &run))
		put_run(report, &run, out);
}

bool kt_gpu_report_print_text(struct kt_gpu_report *report, FILE *out)
{
	const char *why_empty = kt_gpu_report_why_empty(report);

	kt_print_heading(report->trace, out);
	if (why_empty) {
		fprintf(out, "\n%s\n", why_empty);
	} else {
		put_overview(report, out);
		kt_put_hangs(report, out);
		put_devices(report, out);
		kt_put_gaps(report, out);
		put_works(report, out);
		kt_put_latency(report, out);
		put_calls(report, out);
		put_processes(report, out);
	}
	if (!kt_drivers_is_empty(report->drivers) &&
	    !kt_drivers_print_text(report->drivers, report->options.all, out))
		return false;
	put_runs(report, out);
	return !report->runs.failed;
}
