// SPDX-License-Identifier: BSD-3-Clause
/* The model's life, the order of its play, and what it adds to a trace's notes. */
#include "base/message.h"
#include "base/text.h"
#include "postproc/gpu/model.h"

static int compare_runs(const void *left, const void *right)
{
	const struct kt_gpu_run *a = left, *b = right;

	return kt_order(a->start.ns, b->start.ns)		    ?:
		       kt_order(a->stream->index, b->stream->index) ?:
								      kt_order(a->end.ns, b->end.ns);
}

struct kt_gpu *kt_gpu_new(struct kt_trace *trace)
{
	struct kt_model *model = calloc(1, sizeof(*model));

	if (!model)
		return NULL;
	model->trace = trace;
	model->runs = (struct kt_spool){ sizeof(struct kt_gpu_run), .compare = compare_runs };
	kt_gather_start(model);
	return &model->public;
}

void kt_gpu_free(struct kt_gpu *gpu)
{
	struct kt_model *model;

	if (!gpu)
		return;
	model = kt_model_of(gpu);
	kt_trace_take_packets(model->trace, NULL);
	for (size_t i = 0; i < gpu->streams.count; i++)
		kt_collectives_release(model, kt_stream_state(gpu->streams.items[i]), NULL);
	kt_spool_free(&model->work);
	kt_spool_free(&model->collectives);
	kt_spool_free(&model->notices);
	kt_spool_free(&model->runs);
	kt_map_clear(&model->objects, free);
	kt_map_clear(&model->owned, free);
	kt_map_clear(&model->texts, NULL);
	kt_map_clear(&model->device_numbers, NULL);
	kt_demangler_free(&model->demangler);
	free(gpu->processes.items);
	free(gpu->devices.items);
	free(gpu->streams.items);
	free(gpu->threads.items);
	free(gpu->works.items);
	free(gpu->hangs.items);
	free(model);
}

bool kt_model_touches_window(const struct kt_model *model, int64_t from_ns, int64_t to_ns)
{
	const struct kt_trace_info *info = kt_trace_info(model->trace);

	return kt_max_ns(from_ns, to_ns) >= (int64_t)info->begin_ns &&
	       kt_min_ns(from_ns, to_ns) <= (int64_t)info->end_ns;
}

static void give_mark(struct kt_model *model, uint32_t process,
		      const struct kt_gpu_mark_record *record)
{
	struct kt_gpu_mark mark = { .begin_ns = (int64_t)record->begin_ns,
				    .end_ns = (int64_t)record->end_ns };

	if (!model->sink->mark || !kt_model_touches_window(model, mark.begin_ns, mark.end_ns))
		return;
	mark.thread = kt_model_thread(model, process, record->tid, mark.begin_ns);
	mark.text = kt_model_text(model, process, record->head.name) ?: "";
	if (mark.thread)
		model->sink->mark(model->sink, &mark);
}

/* A hang is reported again for as long as it lasts, and the last report stands. */
static void keep_hang(struct kt_model *model, uint32_t process,
		      const struct kt_gpu_hang_record *record)
{
	int64_t since_ns = (int64_t)record->since_ns, noticed_ns = (int64_t)record->noticed_ns;
	struct kt_gpu_stream *stream = NULL;
	struct kt_gpu_hang *hang;

	if (kt_model_touches_window(model, since_ns, noticed_ns))
		stream = kt_model_stream(model, process, record->device, record->stream);
	hang = stream ? kt_model_hang(model, stream, since_ns) : NULL;
	if (!hang)
		return;
	*hang = (struct kt_gpu_hang){
		.stream = stream,
		.suspect = kt_model_text(model, process, record->head.name),
		.last_suspect = kt_model_text(model, process, record->last_suspect),
		.last_finished = kt_model_text(model, process, record->last_finished),
		.suspects = record->suspects,
		.started = !(record->head.flags & KT_GPU_HANG_NOT_STARTED),
		.since_ns = since_ns,
		.noticed_ns = kt_max_ns(since_ns, noticed_ns),
	};
}

static void give_member(struct kt_model *model, struct kt_gpu_member member)
{
	if (!model->sink->member)
		return;
	member.job_name = kt_model_text(model, member.sender->index, member.record.head.name);
	model->sink->member(model->sink, &member);
}

static void take_notice(void *context, const void *item)
{
	const struct kt_notice *notice = item;
	const struct kt_marker *marker = &notice->marker;
	struct kt_model *model = context;

	if (notice->type == KT_GPU_MARK)
		give_mark(model, marker->process, &marker->mark);
	else if (notice->type == KT_GPU_COLLECTIVE)
		model->sink->collective(model->sink, &notice->collective);
	else if (notice->type == KT_GPU_MEMBER)
		give_member(model, notice->member);
	else
		keep_hang(model, marker->process, &marker->hang);
}

static void find_hostbound(struct kt_model *model)
{
	for (size_t i = 0; i < model->public.processes.count; i++) {
		struct kt_model_process *process = kt_model_process(model, i);

		process->public.hostbound = process->has_told_of_job && !process->has_told_of_gpu;
		model->public.hostbound_processes += process->public.hostbound;
	}
}

static void give_run(void *context, const void *run)
{
	struct kt_gpu_sink *sink = context;

	if (sink->run)
		sink->run(sink, run);
}

/* One that writes to the kernel's buffer may simply outlive the trace. */
static uint64_t count_abrupt_ends(const struct kt_model *model)
{
	uint64_t count = 0;

	for (size_t i = 0; i < model->public.processes.count; i++) {
		const struct kt_model_process *process = kt_model_process(model, i);
		uint32_t pid = process->public.pid;

		count += !process->exited && !process->public.hostbound &&
			 (!process->through_kernel ||
			  (pid && !kt_machine_find(kt_trace_machine(model->trace), pid)));
	}
	return count;
}

static void add_notes(const struct kt_model *model)
{
	const struct kt_gpu *gpu = &model->public;
	const struct {
		const char *what;
		uint64_t count;
	} limits[] = {
		{ "Suspected GPU hangs", gpu->hangs.count },
		{ "GPU runs whose times are out of order with their launch or completion, beyond their bounds, and are shown as measured",
		  gpu->violations },
		{ "Launches not timed because the driver is too old",
		  gpu->losses[KT_GPU_LOST_TO_OLD_DRIVER] },
		{ "Device times lost to errors of the driver",
		  gpu->losses[KT_GPU_LOST_TO_DRIVER_ERROR] },
		{ "Device times lost with a destroyed context",
		  gpu->losses[KT_GPU_LOST_TO_CONTEXT] },
		{ "Device times lost because the process exited during the work",
		  gpu->losses[KT_GPU_LOST_TO_EXIT] },
		{ "Device times that CUPTI dropped or left incomplete",
		  gpu->losses[KT_GPU_LOST_TO_CUPTI] },
		{ "Driver functions that the shim could not wrap, so that calls to them are missing",
		  gpu->losses[KT_GPU_LOST_FUNCTIONS] },
		{ "Launches left out by FUNC_NAME_FILTER or KERNEL_ITER_BEGIN",
		  gpu->filtered_launches },
		{ "Processes that were killed, or were still running, and may lack their last 10 ms of GPU markers",
		  count_abrupt_ends(model) },
		{ "Names of kernels or calls that were lost", model->unnamed },
		{ "Malformed GPU markers that were skipped", model->malformed },
		{ "Syncs and threads left unmatched, past the limit on work for a file of this size",
		  model->unsearched },
	};

	for (size_t i = 0; i < ARRAY_SIZE(limits); i++)
		if (limits[i].count)
			kt_trace_add_note(model->trace, "%s: %s.", limits[i].what,
					  KT_COUNT(limits[i].count));
}

int kt_gpu_play(struct kt_gpu *gpu, struct kt_gpu_sink *sink)
{
	struct kt_model *model = kt_model_of(gpu);

	model->sink = sink;
	find_hostbound(model);
	if (!kt_collectives_settle(model) || !kt_join(model) ||
	    !kt_spool_drain(&model->notices, take_notice, model))
		return -1;
	if (model->out_of_memory) {
		kt_say("%s: out of memory", kt_trace_info(model->trace)->path);
		return -1;
	}
	if (!kt_spool_drain(&model->runs, give_run, sink))
		return -1;
	add_notes(model);
	kt_model_note_limits(model);
	return 0;
}
