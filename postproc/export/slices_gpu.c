// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/export/slices_gpu.h"

#include <inttypes.h>

#define NAME_BYTES 96

struct writer {
	struct kt_gpu_sink sink;
	struct kt_tasks *tasks;
	struct kt_tracks *tracks;
	uint64_t *process_tracks; /* by index; 0 until it is needed */
	size_t process_count;
	size_t process_room;
};

static uint64_t make_process_track(struct writer *writer, const struct kt_gpu_process *process,
				   const struct kt_gpu_thread *caller)
{
	const struct kt_tasks_thread *known =
		caller ? kt_tasks_find(writer->tasks, caller->thread) : NULL;
	char name[NAME_BYTES];

	if (known)
		return known->process.track;
	if (process->rank == KT_GPU_NO_RANK)
		snprintf(name, sizeof(name), "%s", process->name);
	else
		snprintf(name, sizeof(name), "%s, rank %d", process->name, process->rank);
	return kt_tasks_add_process(writer->tasks, process->pid ?: process->ns_pid, name);
}

/* @caller, which may be NULL, ties the process to the kernel's side of it. */
static uint64_t process_track(struct writer *writer, const struct kt_gpu_process *process,
			      const struct kt_gpu_thread *caller)
{
	uint64_t *track;

	if (!kt_reserve(writer->process_tracks, writer->process_room, process->index + 1)) {
		writer->tracks->out_of_memory = true;
		return 0;
	}
	while (writer->process_count <= process->index)
		writer->process_tracks[writer->process_count++] = 0;
	track = &writer->process_tracks[process->index];
	if (!*track)
		*track = make_process_track(writer, process, caller);
	return *track;
}

struct stretch {
	uint64_t start;
	uint64_t end;
};

static bool clip(const struct writer *writer, int64_t start_ns, int64_t end_ns, struct stretch *to)
{
	return kt_export_clip_gpu(writer->tracks->export, start_ns, end_ns, &to->start, &to->end);
}

static void put_for_thread(struct writer *writer, const struct kt_gpu_thread *thread,
			   const char *title, struct kt_slice *slice, int64_t start_ns,
			   int64_t end_ns)
{
	char name[NAME_BYTES];
	struct stretch time;

	if (!kt_selects_gpu_thread(writer->tracks->export->selection, thread) ||
	    !clip(writer, start_ns, end_ns, &time))
		return;
	snprintf(name, sizeof(name), "%s of thread %u", title,
		 thread->thread ? thread->thread->task.tid : thread->ns_tid);
	slice->track = kt_track_free_for(writer->tracks,
					 process_track(writer, thread->process, thread), name,
					 time.start, time.end);
	kt_slice_put_whole(writer->tracks, slice, time.start, time.end);
}

static void put_for_stream(struct writer *writer, const struct kt_gpu_stream *stream,
			   struct kt_slice *slice, int64_t start_ns, int64_t end_ns)
{
	char name[NAME_BYTES];
	struct stretch time;

	if (!kt_selects_gpu_process(writer->tracks->export->selection, stream->process) ||
	    !clip(writer, start_ns, end_ns, &time))
		return;
	snprintf(name, sizeof(name), "GPU %u stream %u", stream->device->number, stream->id);
	slice->track = kt_track_free_for(writer->tracks,
					 process_track(writer, stream->process, NULL), name,
					 time.start, time.end);
	kt_slice_put_whole(writer->tracks, slice, time.start, time.end);
}

/* A run has its own copy of its call, so only their contents tie the two. */
static uint64_t flow_of(const struct kt_gpu_call *call)
{
	const uint64_t key[] = { call->thread->index, call->enter_ns, call->return_ns,
				 call->work ? call->work->index : UINT32_MAX };

	return kt_flow_of(key, ARRAY_SIZE(key));
}

static void take_call(struct kt_gpu_sink *sink, const struct kt_gpu_call *call)
{
	struct kt_slice slice = { .category = "cuda", .name = call->api ?: "" };

	if (call->kind < KT_GPU_WORK_KINDS && !call->result)
		slice.flow = flow_of(call);
	kt_slice_text(&slice, "work", call->work ? call->work->name : NULL);
	if (call->stream)
		kt_slice_number(&slice, "stream", call->stream->id);
	if (call->flags & KT_GPU_CALL_UNFINISHED)
		kt_slice_number(&slice, "unfinished", 1);
	else
		kt_slice_number(&slice, "result", call->result);
	put_for_thread(container_of(sink, struct writer, sink), call->thread, "CUDA calls", &slice,
		       call->enter_ns, call->return_ns);
}

static void take_mark(struct kt_gpu_sink *sink, const struct kt_gpu_mark *mark)
{
	struct kt_slice slice = { .category = "gpu_mark", .name = mark->text ?: "" };

	put_for_thread(container_of(sink, struct writer, sink), mark->thread, "GPU marks", &slice,
		       mark->begin_ns, mark->end_ns);
}

static void take_collective(struct kt_gpu_sink *sink, const struct kt_gpu_collective *collective)
{
	struct kt_slice slice = { .category = "collective", .name = collective->name };
	char communicator[NAME_BYTES];

	if (collective->communicator) {
		snprintf(communicator, sizeof(communicator), "%016" PRIx64,
			 collective->communicator);
		kt_slice_text(&slice, "communicator", communicator);
		if (collective->sequence <= INT64_MAX)
			kt_slice_number(&slice, "sequence", (int64_t)collective->sequence);
	}
	if (collective->bytes)
		kt_slice_number(&slice, "bytes", (int64_t)collective->bytes);
	if (collective->flags & KT_COLLECTIVE_UNFINISHED)
		kt_slice_number(&slice, "unfinished", 1);
	if (collective->flags & KT_COLLECTIVE_FAILED)
		kt_slice_number(&slice, "failed", 1);
	put_for_thread(container_of(sink, struct writer, sink), collective->thread, "Collectives",
		       &slice, collective->enter_ns, collective->return_ns);
}

static const char *category_of(const struct kt_gpu_run *run)
{
	if (run->flags & (KT_RUN_GROUP | KT_RUN_NO_END))
		return "gpu_group";
	return run->flags & (KT_RUN_START_ESTIMATED | KT_RUN_END_ESTIMATED) ? "gpu_estimate" :
									      "gpu";
}

static void take_run(struct kt_gpu_sink *sink, const struct kt_gpu_run *run)
{
	struct kt_slice slice = { .category = category_of(run), .name = "launches not timed" };
	enum kt_gpu_kind kind = run->work ? run->work->kind : KT_GPU_OTHER_CALL;
	const union kt_gpu_detail *detail = &run->detail;
	char grid[NAME_BYTES], block[NAME_BYTES];

	if (run->work)
		slice.name = run->work->name ?: "";
	if (run->call.thread && (run->flags & KT_RUN_FIRST))
		slice.last_flow = flow_of(&run->call);
	if (kind == KT_GPU_KERNEL && detail->grid[0]) {
		snprintf(grid, sizeof(grid), "%u x %u x %u", detail->grid[0], detail->grid[1],
			 detail->grid[2]);
		snprintf(block, sizeof(block), "%u x %u x %u", detail->block[0], detail->block[1],
			 detail->block[2]);
		kt_slice_text(&slice, "grid", grid);
		kt_slice_text(&slice, "block", block);
	} else if ((kind == KT_GPU_COPY || kind == KT_GPU_MEMSET) && detail->bytes) {
		kt_slice_number(&slice, "bytes", (int64_t)detail->bytes);
	}
	if (run->start.error_ns != KT_GPU_UNBOUNDED)
		kt_slice_number(&slice, "start_error_ns", run->start.error_ns);
	if (run->end.error_ns != KT_GPU_UNBOUNDED)
		kt_slice_number(&slice, "end_error_ns", run->end.error_ns);
	if (run->flags & KT_RUN_GROUP)
		kt_slice_number(&slice, "launches", run->launches);
	if (run->flags & KT_RUN_NO_END)
		kt_slice_number(&slice, "unfinished", 1);
	kt_slice_text(&slice, "remark", run->remark);
	put_for_stream(container_of(sink, struct writer, sink), run->stream, &slice, run->start.ns,
		       run->end.ns);
}

static void put_hang(struct writer *writer, const struct kt_gpu_hang *hang)
{
	struct kt_slice slice = { .category = "gpu_hang", .name = "suspected hang" };

	kt_slice_text(&slice, "suspect", hang->suspect);
	put_for_stream(writer, hang->stream, &slice, hang->since_ns, hang->noticed_ns);
}

bool kt_slices_put_gpu(struct kt_tasks *tasks, struct kt_gpu *gpu)
{
	struct writer writer = {
		.sink = { .call = take_call,
			  .mark = take_mark,
			  .run = take_run,
			  .collective = take_collective },
		.tasks = tasks,
		.tracks = tasks->tracks,
	};
	bool ok = !kt_gpu_play(gpu, &writer.sink);

	for (size_t i = 0; ok && i < gpu->hangs.count; i++)
		put_hang(&writer, gpu->hangs.items[i]);
	free(writer.process_tracks);
	return ok;
}
