// SPDX-License-Identifier: BSD-3-Clause
#include "base/array.h"
#include "base/json.h"
#include "postproc/report/gpu_words.h"
#include "postproc/report/heading.h"

struct writer {
	struct kt_json json;
	const struct kt_gpu_report *report;
};

static const struct kt_gpu_report *report_of(struct kt_json *json)
{
	return container_of(json, struct writer, json)->report;
}

static void put_time(struct kt_json *json, const char *key, int64_t ns, bool known)
{
	kt_json_known(json, key, ns - report_of(json)->window.start, known);
}

static void put_bound(struct kt_json *json, const char *key, int64_t error_ns, bool known)
{
	kt_json_known(json, key, error_ns, known && error_ns != KT_GPU_UNBOUNDED);
}

static void put_rank(struct kt_json *json, const char *key, int32_t rank)
{
	kt_json_known(json, key, rank, rank != KT_GPU_NO_RANK);
}

static void put_stream(struct kt_json *json, const struct kt_gpu_stream *stream)
{
	kt_json_count(json, "process", stream->process->index);
	kt_json_count(json, "device", stream->device->number);
	kt_json_known(json, "stream", stream->id, stream->id != KT_GPU_NO_STREAM);
}

static void put_tid(struct kt_json *json, const struct kt_gpu_thread *thread)
{
	kt_json_known(json, "tid", thread ? kt_gpu_tid(thread) : 0, thread);
}

static void put_works(struct kt_json *json, const char *key, enum kt_gpu_kind kind)
{
	kt_json_begin_section(json, key, '[');
	for (size_t i = 0; i < report_of(json)->works.count; i++) {
		const struct kt_gpu_work *work = report_of(json)->works.items[i];

		if (work->kind != kind)
			continue;
		kt_json_begin_row(json);
		kt_json_text(json, "name", work->name);
		kt_json_count(json, "count", work->count);
		kt_json_known(json, "device_ns", kt_work_device_ns(work), work->timed);
		kt_json_count(json, "timed", work->timed);
		kt_json_known(json, "measured_ns", work->measured_ns, true);
		put_bound(json, "error_ns", work->error_ns, work->timed);
		kt_json_count(json, "uncertain", work->uncertain);
		kt_json_bool(json, "estimated", work->timed && work->timed < work->count);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static void put_calls(struct kt_json *json)
{
	kt_json_begin_section(json, "calls", '[');
	for (size_t i = 0; i < report_of(json)->apis.count; i++) {
		const struct kt_api_total *api = report_of(json)->apis.items[i];

		kt_json_begin_row(json);
		kt_json_text(json, "name", api->name);
		kt_json_count(json, "count", api->count);
		kt_json_count(json, "failed", api->failed);
		kt_json_count(json, "total_ns", api->total_ns);
		kt_json_count(json, "longest_ns", api->longest_ns);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static void put_exceptions(struct kt_json *json)
{
	static const char *const losses[KT_GPU_LOSSES] = {
		[KT_GPU_LOST_MARKERS] = "markers",
		[KT_GPU_LOST_TO_OLD_DRIVER] = "old_driver",
		[KT_GPU_LOST_TO_DRIVER_ERROR] = "driver_error",
		[KT_GPU_LOST_TO_CONTEXT] = "context",
		[KT_GPU_LOST_TO_EXIT] = "exit",
		[KT_GPU_LOST_TO_CUPTI] = "cupti",
		[KT_GPU_LOST_FUNCTIONS] = "functions",
	};
	const struct kt_gpu *gpu = report_of(json)->gpu;

	kt_json_new_line(json, 1);
	kt_json_count(json, "failed_launches", gpu->failed_launches);
	kt_json_count(json, "captured_launches", gpu->captured_launches);
	kt_json_count(json, "filtered_launches", gpu->filtered_launches);
	kt_json_count(json, "runs_without_call", gpu->runs_without_call);
	kt_json_count(json, "violations", gpu->violations);
	kt_json_bool(json, "idle_may_hide_work", kt_gpu_report_may_miss_work(report_of(json)));
	kt_json_begin_section(json, "losses", '{');
	for (size_t i = 0; i < KT_GPU_LOSSES; i++)
		kt_json_count(json, losses[i], gpu->losses[i]);
	kt_json_end(json, '}');
}

static void put_latency(struct kt_json *json)
{
	const struct kt_latency *latency = &report_of(json)->latency;
	bool any = latency->all.count;

	kt_json_begin_section(json, "latency", '{');
	kt_json_count(json, "count", latency->all.count);
	kt_json_count(json, "unknown", report_of(json)->unknown_latencies);
	kt_json_count(json, "negative", latency->bins[KT_LATENCY_NEGATIVE_BIN].count);
	kt_json_count(json, "estimated", latency->all.estimated);
	kt_json_known(json, "min_ns", latency->min_ns, any);
	kt_json_known(json, "median_ns", any ? kt_latency_median_ns(latency) : 0, any);
	kt_json_known(json, "p99_ns", any ? kt_latency_p99_ns(latency) : 0, any);
	kt_json_known(json, "max_ns", latency->max_ns, any);
	put_bound(json, "error_ns", report_of(json)->latency_error_ns, any);
	kt_json_begin(json, "bins", '[');
	for (unsigned int bin = 0; bin < KT_LATENCY_BINS; bin++) {
		kt_json_begin_row(json);
		kt_json_known(json, "from_ns", bin ? kt_latency_bin_end_ns(bin - 1) : 0, bin);
		kt_json_known(json, "to_ns", kt_latency_bin_end_ns(bin), bin < KT_LATENCY_BINS - 1);
		kt_json_count(json, "count", latency->bins[bin].count);
		kt_json_count(json, "estimated", latency->bins[bin].estimated);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
	kt_json_end(json, '}');
}

static void put_processes(struct kt_json *json)
{
	kt_json_begin_section(json, "processes", '[');
	for (size_t i = 0; i < report_of(json)->gpu->processes.count; i++) {
		const struct kt_gpu_process *process = report_of(json)->gpu->processes.items[i];

		if (process->hostbound)
			continue;
		kt_json_begin_row(json);
		kt_json_known(json, "pid", process->pid, process->pid);
		kt_json_known(json, "ns_pid", process->ns_pid, process->ns_pid);
		kt_json_text(json, "name", process->name);
		put_rank(json, "rank", process->rank);
		put_rank(json, "local_rank", process->local_rank);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static void put_use(struct kt_json *json, const struct kt_use *use)
{
	kt_json_count(json, "runs", use->runs);
	kt_json_count(json, "busy_ns", kt_busy_ns(use));
	kt_json_count(json, "grouped_ns", use->ns[KT_USE_GROUPED]);
	kt_json_count(json, "idle_ns", use->ns[KT_USE_IDLE]);
	kt_json_count(json, "unknown_ns", use->ns[KT_USE_UNKNOWN]);
	kt_json_count(json, "busy_estimated_ns", use->ns[KT_USE_ESTIMATED]);
}

/* As nvidia-smi writes it. */
static void put_uuid(struct kt_json *json, const uint8_t uuid[16])
{
	char text[sizeof("GPU-01234567-0123-0123-0123-0123456789ab")] = "GPU";
	char *next = text + strlen(text);
	bool known = false;

	for (int i = 0; i < 16; i++) {
		if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10)
			*next++ = '-';
		next += snprintf(next, 3, "%02x", uuid[i]);
		known |= uuid[i];
	}
	kt_json_text(json, "uuid", known ? text : NULL);
}

static void put_devices(struct kt_json *json)
{
	kt_json_begin_section(json, "devices", '[');
	for (size_t i = 0; i < report_of(json)->devices.count; i++) {
		const struct kt_device_report *own = &report_of(json)->devices.items[i];

		kt_json_begin_row(json);
		kt_json_count(json, "device", own->device->number);
		kt_json_text(json, "model", own->device->model);
		put_uuid(json, own->device->uuid);
		put_use(json, &own->use);
		kt_json_count(json, "gaps", own->gap_count);
		kt_json_count(json, "gap_ns", own->gap_ns);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static void put_streams(struct kt_json *json)
{
	kt_json_begin_section(json, "streams", '[');
	for (size_t i = 0; i < report_of(json)->streams.count; i++) {
		kt_json_begin_row(json);
		put_stream(json, report_of(json)->streams.items[i].stream);
		put_use(json, &report_of(json)->streams.items[i].use);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static void put_cause(struct kt_json *json, const struct kt_gpu_cause *cause)
{
	static const char *const kinds[KT_GPU_CAUSE_KINDS] = {
		[KT_GPU_CAUSE_COMPUTING] = "computing", [KT_GPU_CAUSE_RUNNABLE] = "runnable",
		[KT_GPU_CAUSE_THROTTLED] = "throttled", [KT_GPU_CAUSE_FAULT] = "fault",
		[KT_GPU_CAUSE_IOCTL] = "ioctl",		[KT_GPU_CAUSE_SYSCALL] = "syscall",
		[KT_GPU_CAUSE_INTERRUPT] = "interrupt", [KT_GPU_CAUSE_BLOCKED] = "blocked",
		[KT_GPU_CAUSE_CUDA_CALL] = "cuda_call", [KT_GPU_CAUSE_QUEUED] = "queued",
		[KT_GPU_CAUSE_RECLAIM] = "reclaim",	[KT_GPU_CAUSE_COMPACTION] = "compaction",
		[KT_GPU_CAUSE_UNKNOWN] = "unknown",
	};

	kt_json_begin(json, NULL, '{');
	kt_json_text(json, "kind", kinds[cause->kind]);
	kt_json_text(json, "by", cause->by);
	kt_json_count(json, "ns", cause->ns);
	if (cause->kind == KT_GPU_CAUSE_RUNNABLE)
		kt_json_known(json, "by_tid", cause->holder, cause->holder <= KT_TID_MASK);
	if (cause->reason)
		kt_json_text(json, "reason", cause->reason);
	if (cause->api)
		kt_json_text(json, "in", cause->api);
	kt_json_end(json, '}');
}

static void put_gap(struct kt_json *json, const struct kt_gap *gap)
{
	const struct kt_gpu_thread *thread = gap->next.call.thread;
	char name[KT_TASK_NAME_BYTES + 1];

	kt_json_begin_row(json);
	put_stream(json, gap->next.stream);
	put_time(json, "start_ns", gap->when.start, true);
	kt_json_count(json, "duration_ns", kt_length_ns(gap->when));
	kt_json_bool(json, "estimated", gap->estimated);
	kt_json_text(json, "next", gap->next.work ? gap->next.work->name : NULL);
	put_rank(json, "rank", gap->next.stream->process->rank);
	put_tid(json, thread);
	kt_json_text(json, "thread", thread ? kt_gpu_thread_name(thread, name) : NULL);
	put_time(json, "launch_ns", gap->next.call.enter_ns, thread);
	kt_json_bool(json, "inside_graph", kt_gap_is_inside_graph(gap));
	kt_json_text(json, "mark", gap->mark);
	kt_json_begin(json, "causes", '[');
	for (size_t i = 0; i < gap->cause_count; i++)
		put_cause(json, &gap->causes[i]);
	kt_json_end(json, ']');
	kt_json_end(json, '}');
}

static void put_hang(struct kt_json *json, const struct kt_gpu_hang *hang)
{
	kt_json_begin_row(json);
	put_rank(json, "rank", hang->stream->process->rank);
	put_stream(json, hang->stream);
	kt_json_text(json, "suspect", hang->suspect);
	kt_json_count(json, "suspects", hang->suspects);
	kt_json_text(json, "last_suspect", hang->last_suspect);
	kt_json_text(json, "last_finished", hang->last_finished);
	kt_json_bool(json, "started", hang->started);
	put_time(json, "since_ns", hang->since_ns, true);
	kt_json_known(json, "duration_ns", hang->noticed_ns - hang->since_ns, true);
	kt_json_end(json, '}');
}

static void put_flags(struct kt_json *json, uint32_t flags)
{
	static const struct {
		uint32_t flag;
		const char *name;
	} names[] = {
		{ KT_RUN_START_ESTIMATED, "start_estimated" },
		{ KT_RUN_END_ESTIMATED, "end_estimated" },
		{ KT_RUN_GROUP, "group" },
		{ KT_RUN_NO_END, "no_end" },
		{ KT_RUN_VIOLATION, "violation" },
	};

	kt_json_begin(json, "flags", '[');
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (flags & names[i].flag)
			kt_json_text(json, NULL, names[i].name);
	kt_json_end(json, ']');
}

static void put_extent(struct kt_json *json, const char *key, uint32_t x, uint32_t y, uint32_t z)
{
	kt_json_key(json, key);
	if (x)
		fprintf(json->out, "[%u, %u, %u]", x, y, z);
	else
		fputs("null", json->out);
}

static void put_detail(struct kt_json *json, const struct kt_gpu_run *run)
{
	const union kt_gpu_detail none = { 0 };
	const union kt_gpu_detail *kernel = kt_run_is(run, KT_GPU_KERNEL) ? &run->detail : &none;
	bool moves = kt_run_is(run, KT_GPU_COPY) || kt_run_is(run, KT_GPU_MEMSET);

	put_extent(json, "grid", kernel->grid[0], kernel->grid[1], kernel->grid[2]);
	put_extent(json, "block", kernel->block[0], kernel->block[1], kernel->block[2]);
	kt_json_known(json, "registers", kernel->registers, kernel->registers);
	kt_json_known(json, "shared_bytes", kernel->shared_bytes, kernel->grid[0]);
	kt_json_known(json, "bytes", (int64_t)run->detail.bytes, moves && run->detail.bytes);
}

static void put_run(struct kt_json *json, const struct kt_gpu_run *run)
{
	const struct kt_gpu_call *call = &run->call;

	kt_json_begin_row(json);
	kt_json_text(json, "kind", run->work ? kt_work_words[run->work->kind].kind : NULL);
	kt_json_text(json, "name", run->work ? run->work->name : NULL);
	kt_json_text(json, "remark", run->remark);
	put_stream(json, run->stream);
	put_tid(json, call->thread);
	kt_json_text(json, "api", call->thread ? call->api : NULL);
	put_time(json, "enter_ns", call->enter_ns, call->thread);
	put_time(json, "return_ns", call->return_ns, call->thread);
	put_time(json, "start_ns", run->start.ns, true);
	put_bound(json, "start_error_ns", run->start.error_ns, true);
	put_time(json, "end_ns", run->end.ns, !(run->flags & KT_RUN_NO_END));
	put_bound(json, "end_error_ns", run->end.error_ns, !(run->flags & KT_RUN_NO_END));
	kt_json_count(json, "launches", run->launches);
	put_flags(json, run->flags);
	put_detail(json, run);
	kt_json_end(json, '}');
}

static void put_runs(struct kt_json *json, struct kt_tape *tape)
{
	struct kt_tape_reader runs = { .tape = tape, .end = tape->count };
	struct kt_gpu_run run;

	kt_json_begin_section(json, "runs", '[');
	while (kt_tape_read(&runs, &run))
		put_run(json, &run);
	kt_json_end(json, ']');
}

bool kt_gpu_report_print_json(struct kt_gpu_report *report, FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(report->trace);
	struct writer writer = { .json.out = out, .report = report };
	struct kt_json *json = &writer.json;

	fputc('{', out);
	kt_print_heading_json(report->trace, out);
	kt_json_new_line(json, 1);
	kt_json_count(json, "start_raw_ns", info->raw_ns + info->begin_ns);
	kt_json_bool(json, "kernel_events", info->cpus);
	kt_json_text(json, "why_empty", kt_gpu_report_why_empty(report));
	for (int kind = 0; kind < KT_GPU_WORK_KINDS; kind++)
		put_works(json, kt_work_words[kind].list, kind);
	put_calls(json);
	put_exceptions(json);
	put_latency(json);
	put_processes(json);
	put_devices(json);
	put_streams(json);
	kt_json_begin_section(json, "gaps", '[');
	for (size_t i = 0; i < report->gaps.count; i++)
		put_gap(json, report->gaps.items[i]);
	kt_json_end(json, ']');
	kt_json_begin_section(json, "hangs", '[');
	for (size_t i = 0; i < report->gpu->hangs.count; i++)
		put_hang(json, report->gpu->hangs.items[i]);
	kt_json_end(json, ']');
	kt_json_new_line(json, 1);
	kt_json_key(json, "drivers");
	if (!kt_drivers_print_json(report->drivers, out))
		return false;
	if (report->options.runs)
		put_runs(json, &report->runs);
	fputs("}\n", out);
	return !report->runs.failed;
}
