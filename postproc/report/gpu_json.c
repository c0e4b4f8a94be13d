// SPDX-License-Identifier: BSD-3-Clause
#include <inttypes.h>

#include "base/array.h"
#include "postproc/report/gpu_words.h"
#include "postproc/report/heading.h"

/* Writes objects and lists, each row of a list on its own line. */
struct json {
	FILE *out;
	const struct kt_gpu_report *report;
	bool first; /* nothing is yet in the innermost object or list */
};

/* @key is NULL for an item of a list. */
static void put_key(struct json *json, const char *key)
{
	fputs(json->first ? "" : ", ", json->out);
	if (key)
		fprintf(json->out, "\"%s\": ", key);
	json->first = false;
}

static void begin(struct json *json, const char *key, char bracket)
{
	put_key(json, key);
	fputc(bracket, json->out);
	json->first = true;
}

static void end(struct json *json, char bracket)
{
	fputc(bracket, json->out);
	json->first = false;
}

static void new_line(struct json *json, int indent)
{
	fprintf(json->out, "%s\n%*s", json->first ? "" : ",", indent, "");
	json->first = true;
}

static void begin_section(struct json *json, const char *key, char bracket)
{
	new_line(json, 1);
	begin(json, key, bracket);
}

static void begin_row(struct json *json)
{
	new_line(json, 2);
	begin(json, NULL, '{');
}

static void put_count(struct json *json, const char *key, uint64_t count)
{
	put_key(json, key);
	fprintf(json->out, "%" PRIu64, count);
}

static void put_known(struct json *json, const char *key, int64_t value, bool known)
{
	put_key(json, key);
	if (known)
		fprintf(json->out, "%" PRId64, value);
	else
		fputs("null", json->out);
}

static void put_bool(struct json *json, const char *key, bool value)
{
	put_key(json, key);
	fputs(value ? "true" : "false", json->out);
}

static void put_text(struct json *json, const char *key, const char *text)
{
	put_key(json, key);
	if (text && *text)
		kt_put_json_string(json->out, text, strlen(text));
	else
		fputs("null", json->out);
}

static void put_time(struct json *json, const char *key, int64_t ns, bool known)
{
	put_known(json, key, ns - json->report->window.start, known);
}

static void put_bound(struct json *json, const char *key, int64_t error_ns, bool known)
{
	put_known(json, key, error_ns, known && error_ns != KT_GPU_UNBOUNDED);
}

static void put_rank(struct json *json, const char *key, int32_t rank)
{
	put_known(json, key, rank, rank != KT_GPU_NO_RANK);
}

static void put_stream(struct json *json, const struct kt_gpu_stream *stream)
{
	put_count(json, "process", stream->process->index);
	put_count(json, "device", stream->device->number);
	put_known(json, "stream", stream->id, stream->id != KT_GPU_NO_STREAM);
}

static void put_tid(struct json *json, const struct kt_gpu_thread *thread)
{
	put_known(json, "tid", thread ? kt_gpu_tid(thread) : 0, thread);
}

static void put_works(struct json *json, const char *key, enum kt_gpu_kind kind)
{
	begin_section(json, key, '[');
	for (size_t i = 0; i < json->report->works.count; i++) {
		const struct kt_gpu_work *work = json->report->works.items[i];

		if (work->kind != kind)
			continue;
		begin_row(json);
		put_text(json, "name", work->name);
		put_count(json, "count", work->count);
		put_known(json, "device_ns", kt_work_device_ns(work), work->timed);
		put_count(json, "timed", work->timed);
		put_known(json, "measured_ns", work->measured_ns, true);
		put_bound(json, "error_ns", work->error_ns, work->timed);
		put_count(json, "uncertain", work->uncertain);
		put_bool(json, "estimated", work->timed && work->timed < work->count);
		end(json, '}');
	}
	end(json, ']');
}

static void put_calls(struct json *json)
{
	begin_section(json, "calls", '[');
	for (size_t i = 0; i < json->report->apis.count; i++) {
		const struct kt_api_total *api = json->report->apis.items[i];

		begin_row(json);
		put_text(json, "name", api->name);
		put_count(json, "count", api->count);
		put_count(json, "failed", api->failed);
		put_count(json, "total_ns", api->total_ns);
		put_count(json, "longest_ns", api->longest_ns);
		end(json, '}');
	}
	end(json, ']');
}

static void put_exceptions(struct json *json)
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
	const struct kt_gpu *gpu = json->report->gpu;

	new_line(json, 1);
	put_count(json, "failed_launches", gpu->failed_launches);
	put_count(json, "captured_launches", gpu->captured_launches);
	put_count(json, "filtered_launches", gpu->filtered_launches);
	put_count(json, "runs_without_call", gpu->runs_without_call);
	put_count(json, "violations", gpu->violations);
	put_bool(json, "idle_may_hide_work", kt_gpu_report_may_miss_work(json->report));
	begin_section(json, "losses", '{');
	for (size_t i = 0; i < KT_GPU_LOSSES; i++)
		put_count(json, losses[i], gpu->losses[i]);
	end(json, '}');
}

static void put_latency(struct json *json)
{
	const struct kt_latency *latency = &json->report->latency;
	bool any = latency->all.count;

	begin_section(json, "latency", '{');
	put_count(json, "count", latency->all.count);
	put_count(json, "unknown", json->report->unknown_latencies);
	put_count(json, "negative", latency->bins[KT_LATENCY_NEGATIVE_BIN].count);
	put_count(json, "estimated", latency->all.estimated);
	put_known(json, "min_ns", latency->min_ns, any);
	put_known(json, "median_ns", any ? kt_latency_median_ns(latency) : 0, any);
	put_known(json, "p99_ns", any ? kt_latency_p99_ns(latency) : 0, any);
	put_known(json, "max_ns", latency->max_ns, any);
	put_bound(json, "error_ns", json->report->latency_error_ns, any);
	begin(json, "bins", '[');
	for (unsigned int bin = 0; bin < KT_LATENCY_BINS; bin++) {
		begin_row(json);
		put_known(json, "from_ns", bin ? kt_latency_bin_end_ns(bin - 1) : 0, bin);
		put_known(json, "to_ns", kt_latency_bin_end_ns(bin), bin < KT_LATENCY_BINS - 1);
		put_count(json, "count", latency->bins[bin].count);
		put_count(json, "estimated", latency->bins[bin].estimated);
		end(json, '}');
	}
	end(json, ']');
	end(json, '}');
}

static void put_processes(struct json *json)
{
	begin_section(json, "processes", '[');
	for (size_t i = 0; i < json->report->gpu->processes.count; i++) {
		const struct kt_gpu_process *process = json->report->gpu->processes.items[i];

		begin_row(json);
		put_known(json, "pid", process->pid, process->pid);
		put_known(json, "ns_pid", process->ns_pid, process->ns_pid);
		put_text(json, "name", process->name);
		put_rank(json, "rank", process->rank);
		put_rank(json, "local_rank", process->local_rank);
		end(json, '}');
	}
	end(json, ']');
}

static void put_use(struct json *json, const struct kt_use *use)
{
	put_count(json, "runs", use->runs);
	put_count(json, "busy_ns", kt_busy_ns(use));
	put_count(json, "grouped_ns", use->ns[KT_USE_GROUPED]);
	put_count(json, "idle_ns", use->ns[KT_USE_IDLE]);
	put_count(json, "unknown_ns", use->ns[KT_USE_UNKNOWN]);
	put_count(json, "busy_estimated_ns", use->ns[KT_USE_ESTIMATED]);
}

/* As nvidia-smi writes it. */
static void put_uuid(struct json *json, const uint8_t uuid[16])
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
	put_text(json, "uuid", known ? text : NULL);
}

static void put_devices(struct json *json)
{
	begin_section(json, "devices", '[');
	for (size_t i = 0; i < json->report->devices.count; i++) {
		const struct kt_device_report *own = &json->report->devices.items[i];

		begin_row(json);
		put_count(json, "device", own->device->number);
		put_text(json, "model", own->device->model);
		put_uuid(json, own->device->uuid);
		put_use(json, &own->use);
		put_count(json, "gaps", own->gap_count);
		put_count(json, "gap_ns", own->gap_ns);
		end(json, '}');
	}
	end(json, ']');
}

static void put_streams(struct json *json)
{
	begin_section(json, "streams", '[');
	for (size_t i = 0; i < json->report->streams.count; i++) {
		begin_row(json);
		put_stream(json, json->report->streams.items[i].stream);
		put_use(json, &json->report->streams.items[i].use);
		end(json, '}');
	}
	end(json, ']');
}

static void put_cause(struct json *json, const struct kt_cause *cause)
{
	static const char *const kinds[KT_CAUSE_KINDS] = {
		[KT_CAUSE_COMPUTING] = "computing", [KT_CAUSE_RUNNABLE] = "runnable",
		[KT_CAUSE_THROTTLED] = "throttled", [KT_CAUSE_FAULT] = "fault",
		[KT_CAUSE_IOCTL] = "ioctl",	    [KT_CAUSE_SYSCALL] = "syscall",
		[KT_CAUSE_INTERRUPT] = "interrupt", [KT_CAUSE_BLOCKED] = "blocked",
		[KT_CAUSE_CUDA_CALL] = "cuda_call", [KT_CAUSE_QUEUED] = "queued",
		[KT_CAUSE_UNKNOWN] = "unknown",
	};

	begin(json, NULL, '{');
	put_text(json, "kind", kinds[cause->kind]);
	put_text(json, "by", cause->by);
	put_count(json, "ns", cause->ns);
	if (cause->kind == KT_CAUSE_RUNNABLE)
		put_known(json, "by_tid", cause->holder, cause->holder <= KT_TID_MASK);
	if (cause->api)
		put_text(json, "in", cause->api);
	end(json, '}');
}

static void put_gap(struct json *json, const struct kt_gap *gap)
{
	const struct kt_gpu_thread *thread = gap->next.call.thread;
	char name[KT_TASK_NAME_BYTES + 1];

	begin_row(json);
	put_stream(json, gap->next.stream);
	put_time(json, "start_ns", gap->when.start, true);
	put_count(json, "duration_ns", kt_length_ns(gap->when));
	put_bool(json, "estimated", gap->estimated);
	put_text(json, "next", gap->next.work ? gap->next.work->name : NULL);
	put_rank(json, "rank", gap->next.stream->process->rank);
	put_tid(json, thread);
	put_text(json, "thread", thread ? kt_gpu_thread_name(thread, name) : NULL);
	put_text(json, "mark", gap->mark);
	begin(json, "causes", '[');
	for (size_t i = 0; i < gap->cause_count; i++)
		put_cause(json, &gap->causes[i]);
	end(json, ']');
	end(json, '}');
}

static void put_hang(struct json *json, const struct kt_gpu_hang *hang)
{
	begin_row(json);
	put_rank(json, "rank", hang->stream->process->rank);
	put_stream(json, hang->stream);
	put_text(json, "suspect", hang->suspect);
	put_count(json, "suspects", hang->suspects);
	put_text(json, "last_suspect", hang->last_suspect);
	put_text(json, "last_finished", hang->last_finished);
	put_bool(json, "started", hang->started);
	put_time(json, "since_ns", hang->since_ns, true);
	put_known(json, "duration_ns", hang->noticed_ns - hang->since_ns, true);
	end(json, '}');
}

static void put_flags(struct json *json, uint32_t flags)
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

	begin(json, "flags", '[');
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (flags & names[i].flag)
			put_text(json, NULL, names[i].name);
	end(json, ']');
}

static void put_extent(struct json *json, const char *key, uint32_t x, uint32_t y, uint32_t z)
{
	put_key(json, key);
	if (x)
		fprintf(json->out, "[%u, %u, %u]", x, y, z);
	else
		fputs("null", json->out);
}

static void put_detail(struct json *json, const struct kt_gpu_run *run)
{
	const union kt_gpu_detail none = { 0 };
	const union kt_gpu_detail *kernel = kt_run_is(run, KT_GPU_KERNEL) ? &run->detail : &none;
	bool moves = kt_run_is(run, KT_GPU_COPY) || kt_run_is(run, KT_GPU_MEMSET);

	put_extent(json, "grid", kernel->grid[0], kernel->grid[1], kernel->grid[2]);
	put_extent(json, "block", kernel->block[0], kernel->block[1], kernel->block[2]);
	put_known(json, "registers", kernel->registers, kernel->registers);
	put_known(json, "shared_bytes", kernel->shared_bytes, kernel->grid[0]);
	put_known(json, "bytes", (int64_t)run->detail.bytes, moves && run->detail.bytes);
}

static void put_run(struct json *json, const struct kt_gpu_run *run)
{
	const struct kt_gpu_call *call = &run->call;

	begin_row(json);
	put_text(json, "kind", run->work ? kt_work_words[run->work->kind].kind : NULL);
	put_text(json, "name", run->work ? run->work->name : NULL);
	put_text(json, "remark", run->remark);
	put_stream(json, run->stream);
	put_tid(json, call->thread);
	put_text(json, "api", call->thread ? call->api : NULL);
	put_time(json, "enter_ns", call->enter_ns, call->thread);
	put_time(json, "return_ns", call->return_ns, call->thread);
	put_time(json, "start_ns", run->start.ns, true);
	put_bound(json, "start_error_ns", run->start.error_ns, true);
	put_time(json, "end_ns", run->end.ns, !(run->flags & KT_RUN_NO_END));
	put_bound(json, "end_error_ns", run->end.error_ns, !(run->flags & KT_RUN_NO_END));
	put_count(json, "launches", run->launches);
	put_flags(json, run->flags);
	put_detail(json, run);
	end(json, '}');
}

static void put_runs(struct json *json, struct kt_tape *tape)
{
	struct kt_tape_reader runs = { .tape = tape, .end = tape->count };
	struct kt_gpu_run run;

	begin_section(json, "runs", '[');
	while (kt_tape_read(&runs, &run))
		put_run(json, &run);
	end(json, ']');
}

bool kt_gpu_report_print_json(struct kt_gpu_report *report, FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(report->trace);
	struct json json = { .out = out, .report = report };

	fputc('{', out);
	kt_print_heading_json(report->trace, out);
	new_line(&json, 1);
	put_count(&json, "start_raw_ns", info->raw_ns + info->begin_ns);
	put_bool(&json, "kernel_events", info->cpus);
	put_text(&json, "why_empty", kt_gpu_report_why_empty(report));
	for (int kind = 0; kind < KT_GPU_WORK_KINDS; kind++)
		put_works(&json, kt_work_words[kind].list, kind);
	put_calls(&json);
	put_exceptions(&json);
	put_latency(&json);
	put_processes(&json);
	put_devices(&json);
	put_streams(&json);
	begin_section(&json, "gaps", '[');
	for (size_t i = 0; i < report->gaps.count; i++)
		put_gap(&json, report->gaps.items[i]);
	end(&json, ']');
	begin_section(&json, "hangs", '[');
	for (size_t i = 0; i < report->gpu->hangs.count; i++)
		put_hang(&json, report->gpu->hangs.items[i]);
	end(&json, ']');
	new_line(&json, 1);
	put_key(&json, "drivers");
	if (!kt_drivers_print_json(report->drivers, out))
		return false;
	if (report->options.runs)
		put_runs(&json, &report->runs);
	fputs("}\n", out);
	return !report->runs.failed;
}
