// SPDX-License-Identifier: BSD-3-Clause
/* The tables of what the GPUs ran, and of the calls that made them. */
#include <inttypes.h>

#include "postproc/export/rows.h"
#include "postproc/report/gpu_words.h"

static struct kt_rows *rows_of(struct kt_gpu_sink *sink)
{
	return container_of(sink, struct kt_rows, gpu_sink);
}

/* Without the kernel's side of @caller, which may be NULL, the markers say what they know. */
static struct kt_who who_of(const struct kt_rows *rows, const struct kt_gpu_process *process,
			    const struct kt_gpu_thread *caller)
{
	struct kt_who who = kt_rows_who(rows, caller ? caller->thread : NULL);

	if (caller && caller->thread)
		return who;
	who.tid = kt_known_cell(caller ? caller->ns_tid : 0, caller);
	who.pid = kt_number_cell(process->pid ?: process->ns_pid);
	who.name = kt_text_cell(process->name);
	return who;
}

static struct kt_cell rank_cell(const struct kt_gpu_process *process)
{
	return kt_known_cell(process->rank, process->rank != KT_GPU_NO_RANK);
}

static struct kt_cell bound_cell(int64_t error_ns)
{
	return kt_known_cell(error_ns, error_ns != KT_GPU_UNBOUNDED);
}

KT_TABLE(gpu_calls, "calls of the GPU's driver", KT_STRETCH_COLUMNS, KT_WHO_COLUMNS,
	 KT_INTEGER_COLUMN("rank"), KT_INTEGER_COLUMN("device"), KT_INTEGER_COLUMN("stream"),
	 KT_TEXT_COLUMN("name"), KT_TEXT_COLUMN("work"), KT_INTEGER_COLUMN("result"));

static void take_call(struct kt_gpu_sink *sink, const struct kt_gpu_call *call)
{
	struct kt_rows *rows = rows_of(sink);
	const struct kt_gpu_stream *stream = call->stream;
	struct kt_who who = who_of(rows, call->thread->process, call->thread);
	uint64_t start, end;

	if (!kt_selects_gpu_thread(rows->export->selection, call->thread) ||
	    !kt_export_clip_gpu(rows->export, call->enter_ns, call->return_ns, &start, &end))
		return;
	KT_PUT_ROW(rows, gpu_calls, KT_STRETCH_CELLS(rows, start, end), KT_WHO_CELLS(who),
		   rank_cell(call->thread->process),
		   kt_known_cell(stream ? stream->device->number : 0, stream),
		   kt_known_cell(stream ? stream->id : 0, stream), kt_text_cell(call->api),
		   kt_text_cell(call->work ? call->work->name : NULL),
		   kt_known_cell(call->result, !(call->flags & KT_GPU_CALL_UNFINISHED)));
}

static const char *timing_of(const struct kt_gpu_run *run)
{
	if (run->flags & (KT_RUN_GROUP | KT_RUN_NO_END))
		return "group";
	return run->flags & (KT_RUN_START_ESTIMATED | KT_RUN_END_ESTIMATED) ? "estimated" :
									      "measured";
}

KT_TABLE(gpu_runs, "kernels, copies and other work on the GPUs", KT_STRETCH_COLUMNS, KT_WHO_COLUMNS,
	 KT_INTEGER_COLUMN("rank"), KT_INTEGER_COLUMN("device"), KT_INTEGER_COLUMN("stream"),
	 KT_TEXT_COLUMN("kind"), KT_TEXT_COLUMN("name"), KT_TEXT_COLUMN("timing"),
	 KT_INTEGER_COLUMN("launches"), KT_INTEGER_COLUMN("launch_ns"),
	 KT_INTEGER_COLUMN("start_error_ns"), KT_INTEGER_COLUMN("end_error_ns"),
	 KT_INTEGER_COLUMN("bytes"), KT_INTEGER_COLUMN("unfinished"));

static void take_run(struct kt_gpu_sink *sink, const struct kt_gpu_run *run)
{
	struct kt_rows *rows = rows_of(sink);
	const struct kt_gpu_stream *stream = run->stream;
	struct kt_who who = who_of(rows, stream->process, run->call.thread);
	bool has_bytes = kt_run_is(run, KT_GPU_COPY) || kt_run_is(run, KT_GPU_MEMSET);
	uint64_t start, end;

	if (!kt_selects_gpu_process(rows->export->selection, stream->process) ||
	    !kt_export_clip_gpu(rows->export, run->start.ns, run->end.ns, &start, &end))
		return;
	KT_PUT_ROW(rows, gpu_runs, KT_STRETCH_CELLS(rows, start, end), KT_WHO_CELLS(who),
		   rank_cell(stream->process), kt_number_cell(stream->device->number),
		   kt_number_cell(stream->id),
		   kt_text_cell(run->work ? kt_work_words[run->work->kind].kind : NULL),
		   kt_text_cell(run->work ? run->work->name : NULL), kt_text_cell(timing_of(run)),
		   kt_number_cell(run->launches),
		   kt_known_cell((int64_t)(run->call.enter_ns - rows->begin_ns), run->call.thread),
		   bound_cell(run->start.error_ns), bound_cell(run->end.error_ns),
		   kt_known_cell((int64_t)run->detail.bytes, has_bytes && run->detail.bytes),
		   kt_flag_cell(run->flags & KT_RUN_NO_END));
}

static void take_mark(struct kt_gpu_sink *sink, const struct kt_gpu_mark *mark)
{
	struct kt_rows *rows = rows_of(sink);
	struct kt_who who = who_of(rows, mark->thread->process, mark->thread);
	uint64_t start, end;

	if (kt_selects_gpu_thread(rows->export->selection, mark->thread) &&
	    kt_export_clip_gpu(rows->export, mark->begin_ns, mark->end_ns, &start, &end))
		kt_rows_gpu_interval(rows, &who, "gpu_mark", mark->text, start, end);
}

KT_TABLE(collectives, "each rank's calls of NCCL and MPI", KT_STRETCH_COLUMNS, KT_WHO_COLUMNS,
	 KT_INTEGER_COLUMN("rank"), KT_TEXT_COLUMN("name"), KT_TEXT_COLUMN("communicator"),
	 KT_INTEGER_COLUMN("sequence"), KT_INTEGER_COLUMN("member"), KT_INTEGER_COLUMN("members"),
	 KT_INTEGER_COLUMN("peer"), KT_INTEGER_COLUMN("bytes"), KT_INTEGER_COLUMN("run_start_ns"),
	 KT_INTEGER_COLUMN("run_end_ns"), KT_INTEGER_COLUMN("end_error_ns"),
	 KT_INTEGER_COLUMN("unfinished"), KT_INTEGER_COLUMN("failed"));

static void take_collective(struct kt_gpu_sink *sink, const struct kt_gpu_collective *part)
{
	struct kt_rows *rows = rows_of(sink);
	struct kt_who who = who_of(rows, part->thread->process, part->thread);
	char communicator[sizeof("0123456789abcdef")];
	uint64_t start, end;

	if (!kt_selects_gpu_thread(rows->export->selection, part->thread) ||
	    !kt_export_clip_gpu(rows->export, part->enter_ns, part->return_ns, &start, &end))
		return;
	snprintf(communicator, sizeof(communicator), "%016" PRIx64, part->communicator);
	KT_PUT_ROW(rows, collectives, KT_STRETCH_CELLS(rows, start, end), KT_WHO_CELLS(who),
		   rank_cell(part->thread->process), kt_text_cell(part->name),
		   kt_text_cell(part->communicator ? communicator : NULL),
		   kt_known_cell((int64_t)part->sequence,
				 part->communicator && part->sequence <= INT64_MAX),
		   kt_known_cell(part->member, part->member < part->members),
		   kt_known_cell(part->members, part->members),
		   kt_known_cell(part->peer, part->peer != KT_COLLECTIVE_NO_PEER),
		   kt_known_cell((int64_t)part->bytes, part->bytes),
		   kt_known_cell((int64_t)(part->start.ns - rows->begin_ns), part->timed),
		   kt_known_cell((int64_t)(part->end.ns - rows->begin_ns), part->timed),
		   bound_cell(part->timed ? part->end.error_ns : KT_GPU_UNBOUNDED),
		   kt_flag_cell((part->flags & KT_COLLECTIVE_UNFINISHED) ||
				(part->run_flags & KT_RUN_NO_END)),
		   kt_flag_cell(part->flags & KT_COLLECTIVE_FAILED));
}

static void put_hang(struct kt_rows *rows, const struct kt_gpu_hang *hang)
{
	struct kt_who who = who_of(rows, hang->stream->process, NULL);
	uint64_t start, end;

	if (kt_selects_gpu_process(rows->export->selection, hang->stream->process) &&
	    kt_export_clip_gpu(rows->export, hang->since_ns, hang->noticed_ns, &start, &end))
		kt_rows_gpu_interval(rows, &who, "gpu_hang", hang->suspect, start, end);
}

bool kt_rows_play_gpu(struct kt_rows *rows)
{
	bool wants_intervals = kt_rows_want(rows, &kt_intervals_table);

	rows->gpu_sink = (struct kt_gpu_sink){
		.call = kt_rows_want(rows, &kt_gpu_calls_table) ? take_call : NULL,
		.run = kt_rows_want(rows, &kt_gpu_runs_table) ? take_run : NULL,
		.mark = wants_intervals ? take_mark : NULL,
		.collective = kt_rows_want(rows, &kt_collectives_table) ? take_collective : NULL,
	};
	if (kt_gpu_play(rows->gpu, &rows->gpu_sink))
		return false;
	for (size_t i = 0; wants_intervals && i < rows->gpu->hangs.count; i++)
		put_hang(rows, rows->gpu->hangs.items[i]);
	return true;
}
