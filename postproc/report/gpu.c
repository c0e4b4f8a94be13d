// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/gpu.h"

#include "base/array.h"
#include "base/message.h"
#include "format/file.h"
#include "postproc/report/gpu_causes.h"

/* Makes @rows at least @needed long. New rows are zero. */
#define extend(report, rows, needed)                                            \
	extend_rows(report, &(rows).items, &(rows).count, &(rows).room, needed, \
		    sizeof(__typeof__(*(rows).items)))

static bool extend_rows(struct kt_gpu_report *report, void *items_pointer, size_t *count,
			size_t *room, size_t needed, size_t row_bytes)
{
	char *items;

	if (needed <= *count)
		return true;
	if (needed > *room && !kt_grow(items_pointer, room, needed, row_bytes)) {
		report->out_of_memory = true;
		return false;
	}
	memcpy(&items, items_pointer, sizeof(items));
	memset(items + *count * row_bytes, 0, (needed - *count) * row_bytes);
	*count = needed;
	return true;
}

static void add_kernel_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct kt_gpu_report *report = container_of(sink, struct kt_gpu_report, kernel_sink);
	struct kt_sink *drivers = kt_drivers_sink(report->drivers);

	if (drivers->span)
		drivers->span(drivers, span);
}

static void note_start(struct kt_gpu_report *report, const struct kt_event *event)
{
	struct kt_task task;
	void **slot;

	memcpy(&task, event->payload, sizeof(task));
	if (event->id != KT_TASK_EXEC && (event->id != KT_TASK_BIRTH || task.tid != task.pid))
		return;
	slot = kt_map_slot(&report->started, &task.pid, sizeof(task.pid));
	if (slot)
		*slot = report;
	else
		report->out_of_memory = true;
}

static void add_kernel_event(struct kt_sink *sink, const struct kt_event *event,
			     struct kt_thread *running)
{
	struct kt_gpu_report *report = container_of(sink, struct kt_gpu_report, kernel_sink);
	struct kt_sink *drivers = kt_drivers_sink(report->drivers);

	if (event->type == KT_TASK)
		note_start(report, event);
	if (drivers->event)
		drivers->event(drivers, event, running);
}

static struct kt_api_total *total_of(struct kt_gpu_report *report, const char *api)
{
	void **slot = kt_map_slot(&report->api_totals, &api, sizeof(api));

	if (slot && !*slot && extend(report, report->apis, report->apis.count + 1)) {
		*slot = calloc(1, sizeof(struct kt_api_total));
		report->apis.items[report->apis.count - 1] = *slot;
	}
	return slot ? *slot : NULL;
}

static bool has_latency(const struct kt_gpu_call *call)
{
	return call->kind == KT_GPU_KERNEL || call->kind == KT_GPU_GRAPH;
}

/* Launches from before the window have a latency if they ran in it, but are never missed. */
static bool awaits_latency(const struct kt_gpu_report *report, const struct kt_gpu_call *call)
{
	return has_latency(call) && !call->result && call->enter_ns >= report->window.start &&
	       call->enter_ns <= report->window.end &&
	       !(call->flags & (KT_GPU_CALL_CAPTURED | KT_GPU_CALL_FILTERED));
}

static void keep_call(struct kt_gpu_report *report, const struct kt_host_interval *call)
{
	struct kt_call_range *range;

	if (!report->options.gaps || !extend(report, report->call_ranges, call->thread->index + 1))
		return;
	range = &report->call_ranges.items[call->thread->index];
	if (!range->end)
		range->first = report->calls.count;
	kt_tape_add(&report->calls, call);
	range->end = report->calls.count;
}

static void add_call(struct kt_gpu_sink *sink, const struct kt_gpu_call *call)
{
	struct kt_gpu_report *report = container_of(sink, struct kt_gpu_report, gpu_sink);
	struct kt_gpu_stretch when = { call->enter_ns, call->return_ns };
	struct kt_api_total *total = total_of(report, call->api);

	if (!total) {
		report->out_of_memory = true;
		return;
	}
	total->name = call->api;
	total->count++;
	total->failed += call->result != 0;
	total->total_ns += kt_length_ns(when);
	total->longest_ns = kt_later(total->longest_ns, kt_length_ns(when));
	report->unknown_latencies += awaits_latency(report, call);
	keep_call(report, &(struct kt_host_interval){ when, call->thread, call->api });
}

static void add_mark(struct kt_gpu_sink *sink, const struct kt_gpu_mark *mark)
{
	struct kt_gpu_report *report = container_of(sink, struct kt_gpu_report, gpu_sink);
	struct kt_host_interval kept = { { mark->begin_ns, mark->end_ns },
					 mark->thread,
					 mark->text };

	if (report->options.gaps)
		kt_tape_add(&report->marks, &kept);
}

static void add_latency(struct kt_gpu_report *report, const struct kt_gpu_run *run)
{
	if ((run->flags & (KT_RUN_FIRST | KT_RUN_GROUP)) != KT_RUN_FIRST || !run->call.thread ||
	    !has_latency(&run->call))
		return;
	kt_latency_add(&report->latency, run->start.ns - run->call.enter_ns,
		       run->flags & KT_RUN_START_ESTIMATED);
	report->latency_error_ns = kt_max_ns(report->latency_error_ns, run->start.error_ns);
	if (report->unknown_latencies && awaits_latency(report, &run->call))
		report->unknown_latencies--;
}

static void add_to_device(struct kt_gpu_report *report, struct kt_device_report *device,
			  const struct kt_gpu_run *run)
{
	bool estimated = device->use.last_estimated || run->flags & KT_RUN_START_ESTIMATED;
	struct kt_gpu_stretch gap = kt_use_add(&device->use, run, report->window);

	if (!kt_length_ns(gap))
		return;
	device->gap_count++;
	device->gap_ns += kt_length_ns(gap);
	if (!kt_gaps_offer(&device->largest,
			   &(struct kt_gap){ .when = gap, .estimated = estimated, .next = *run },
			   report->options.gaps))
		report->out_of_memory = true;
}

static bool extend_to_model(struct kt_gpu_report *report)
{
	return extend(report, report->devices, report->gpu->devices.count) &&
	       extend(report, report->streams, report->gpu->streams.count) &&
	       extend(report, report->call_ranges, report->gpu->threads.count);
}

static void add_run(struct kt_gpu_sink *sink, const struct kt_gpu_run *run)
{
	struct kt_gpu_report *report = container_of(sink, struct kt_gpu_report, gpu_sink);

	if (!extend_to_model(report))
		return;
	add_latency(report, run);
	add_to_device(report, &report->devices.items[run->stream->device->index], run);
	kt_use_add(&report->streams.items[run->stream->index].use, run, report->window);
	if (report->options.runs)
		kt_tape_add(&report->runs, run);
}

/* If so, its devices may have begun with work that was launched unseen. */
static bool began_before_trace(const struct kt_gpu_report *report,
			       const struct kt_gpu_process *process)
{
	const struct kt_trace_info *info = kt_trace_info(report->trace);

	if (!info->cpus)
		return info->session_flags & KT_SESSION_IMPORTED || report->gpu->runs_without_call;
	return !kt_map_get(&report->started, &process->pid, sizeof(process->pid));
}

static void finish_use(struct kt_gpu_report *report)
{
	const struct kt_gpu *gpu = report->gpu;

	for (size_t i = 0; i < gpu->streams.count; i++) {
		const struct kt_gpu_stream *stream = gpu->streams.items[i];
		struct kt_device_report *own = &report->devices.items[stream->device->index];

		if (began_before_trace(report, stream->process))
			own->use.unseen_ns =
				(own->use.runs ? own->use.first_ns : report->window.end) -
				report->window.start;
	}
	for (size_t i = 0; i < gpu->streams.count; i++) {
		struct kt_stream_report *own = &report->streams.items[i];

		own->stream = gpu->streams.items[i];
		own->use.unseen_ns =
			report->devices.items[own->stream->device->index].use.unseen_ns;
		kt_use_finish(&own->use, report->window);
	}
	for (size_t i = 0; i < gpu->devices.count; i++) {
		struct kt_device_report *own = &report->devices.items[i];

		own->device = gpu->devices.items[i];
		kt_use_finish(&own->use, report->window);
	}
}

static void arrange(struct kt_gpu_report *report)
{
	for (size_t i = 0; i < report->gpu->works.count; i++) {
		const struct kt_gpu_work *work = report->gpu->works.items[i];

		if (work->count && extend(report, report->works, report->works.count + 1))
			report->works.items[report->works.count - 1] = work;
	}
	for (size_t i = 0; i < report->devices.count; i++) {
		struct kt_gaps *largest = &report->devices.items[i].largest;

		for (size_t k = 0; k < largest->count; k++)
			if (extend(report, report->gaps, report->gaps.count + 1))
				report->gaps.items[report->gaps.count - 1] = &largest->items[k];
	}
	kt_gpu_report_sort(report);
}

/* Returns false if it has said why, or if memory ran out. */
static bool fold(struct kt_gpu_report *report)
{
	const struct kt_trace_info *info = kt_trace_info(report->trace);

	if (kt_trace_play(report->trace, &report->kernel_sink))
		return false;
	report->window = (struct kt_gpu_stretch){ (int64_t)info->begin_ns, (int64_t)info->end_ns };
	if (kt_gpu_play(report->gpu, &report->gpu_sink) || report->out_of_memory ||
	    !extend_to_model(report) || !kt_tape_flush(&report->calls) ||
	    !kt_tape_flush(&report->marks) || !kt_tape_flush(&report->runs))
		return false;
	finish_use(report);
	arrange(report);
	return !report->out_of_memory && kt_gpu_find_causes(report);
}

bool kt_gpu_report_make(struct kt_gpu_report *report, struct kt_trace *trace,
			const struct kt_gpu_options *options)
{
	bool done;

	*report = (struct kt_gpu_report){
		.options = *options,
		.trace = trace,
		.gpu = kt_gpu_new(trace),
		.drivers = kt_drivers_new(trace),
		.kernel_sink = { .span = add_kernel_span, .event = add_kernel_event },
		.gpu_sink = { .call = add_call, .mark = add_mark, .run = add_run },
		.runs.record_bytes = sizeof(struct kt_gpu_run),
		.calls.record_bytes = sizeof(struct kt_host_interval),
		.marks.record_bytes = sizeof(struct kt_host_interval),
	};
	report->out_of_memory = !kt_latency_init(&report->latency) || !report->gpu ||
				!report->drivers;
	done = !report->out_of_memory && fold(report);
	if (report->out_of_memory)
		kt_say("out of memory");
	return done && !report->out_of_memory;
}

void kt_gpu_report_free(struct kt_gpu_report *report)
{
	for (size_t i = 0; i < report->devices.count; i++)
		kt_gaps_free(&report->devices.items[i].largest);
	free(report->works.items);
	free(report->apis.items);
	free(report->devices.items);
	free(report->streams.items);
	free(report->gaps.items);
	free(report->call_ranges.items);
	kt_map_clear(&report->started, NULL);
	kt_map_clear(&report->api_totals, free);
	kt_tape_free(&report->runs);
	kt_tape_free(&report->calls);
	kt_tape_free(&report->marks);
	kt_latency_free(&report->latency);
	kt_drivers_free(report->drivers);
	kt_gpu_free(report->gpu);
}

bool kt_gpu_report_may_miss_work(const struct kt_gpu_report *report)
{
	const struct kt_trace_info *info = kt_trace_info(report->trace);
	const uint64_t *losses = report->gpu->losses;

	return info->faults || info->lost.marks || losses[KT_GPU_LOST_MARKERS] ||
	       losses[KT_GPU_LOST_TO_CUPTI] || losses[KT_GPU_LOST_FUNCTIONS];
}

const char *kt_gpu_report_why_empty(const struct kt_gpu_report *report)
{
	if (report->apis.count || report->devices.count || report->gpu->hangs.count)
		return NULL;
	if (kt_gpu_report_may_miss_work(report))
		return "This trace has no GPU markers, but it has lost or damaged parts, which may have held some.";
	if (kt_gpu_users(report->gpu))
		return "The shim was loaded, but its processes made no CUDA call that it follows while the trace ran.";
	return "This trace has no GPU markers: no program used CUDA while it ran, or none had the shim loaded.\n"
	       "To get them, use \"kutrace record --gpu -o FILE -- COMMAND\", or start the program with\n"
	       "LD_PRELOAD=libkutrace_cuda.so. \"kutrace merge\" adds markers that went to files of their own.";
}
