// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/gpu_manifest.h"

#include <inttypes.h>

#include "base/text.h"

/* More than a tooltip shows, so the page can tell that a name is cut. */
#define MOST_NAME_BYTES 4096

/* Writes an array with an object for each item of one of the model's lists. */
#define put_list(out, key, list, put_fields, ...)                         \
	do {                                                              \
		fputs(",\n\"" key "\":[", out);                           \
		for (size_t i_ = 0; i_ < (list).count; i_++) {            \
			fputs(i_ ? ",\n{" : "{", out);                    \
			put_fields(out, ##__VA_ARGS__, (list).items[i_]); \
			fputc('}', out);                                  \
		}                                                         \
		fputc(']', out);                                          \
	} while (0)

static const char *kind_name(enum kt_gpu_kind kind)
{
	static const char *const names[KT_GPU_KINDS] = {
		[KT_GPU_KERNEL] = "kernel",
		[KT_GPU_GRAPH] = "graph",
		[KT_GPU_COPY] = "copy",
		[KT_GPU_MEMSET] = "memset",
		[KT_GPU_HOST_FUNCTION] = "hostFunction",
		[KT_GPU_MEMORY] = "memory",
	};

	return kind < KT_GPU_KINDS && names[kind] ? names[kind] : "other";
}

static void put_name(FILE *out, const char *before, const char *name)
{
	size_t len = name ? strlen(name) : 0;

	fputs(before, out);
	if (name)
		kt_put_json_string(out, name, len < MOST_NAME_BYTES ? len : MOST_NAME_BYTES);
	else
		fputs("null", out);
}

void kt_put_gpu_label(FILE *out, const struct kt_gpu_rows *rows, const struct kt_label *label)
{
	static const struct {
		enum kt_gpu_span span;
		unsigned int flag;
		const char *key;
	} flags[] = {
		{ KT_GPU_SPAN_CALL, KT_GPU_CALL_UNFINISHED, "unfinished" },
		{ KT_GPU_SPAN_CALL, KT_GPU_CALL_CAPTURED, "captured" },
		{ KT_GPU_SPAN_CALL, KT_GPU_CALL_FILTERED, "filtered" },
		{ KT_GPU_SPAN_RUN, KT_RUN_START_ESTIMATED, "startEstimated" },
		{ KT_GPU_SPAN_RUN, KT_RUN_END_ESTIMATED, "endEstimated" },
		{ KT_GPU_SPAN_RUN, KT_RUN_GROUP, "group" },
		{ KT_GPU_SPAN_RUN, KT_RUN_NO_END, "unfinished" },
		{ KT_GPU_SPAN_RUN, KT_RUN_VIOLATION, "violation" },
	};

	put_name(out, "{\"name\":", label->id ? rows->texts.items[label->id - 1] : "");
	fprintf(out, ",\"category\":%u", label->category);
	if (label->frame_kind != KT_GPU_SPAN_GAP)
		fprintf(out, ",\"gpu\":\"%s\",\"kind\":\"%s\"",
			label->frame_kind == KT_GPU_SPAN_RUN ? "run" : "call",
			kind_name(label->kind));
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (label->frame_kind == flags[i].span && (label->flags & flags[i].flag))
			fprintf(out, ",\"%s\":true", flags[i].key);
	fputc('}', out);
}

static void put_process(FILE *out, const struct kt_gpu_process *process)
{
	put_name(out, "\"name\":", process->name);
	fprintf(out, ",\"pid\":%u", process->pid ? process->pid : process->ns_pid);
	if (process->rank != KT_GPU_NO_RANK)
		fprintf(out, ",\"rank\":%d", process->rank);
	if (process->hostbound)
		fputs(",\"hostbound\":true", out);
}

static void put_device(FILE *out, const struct kt_gpu_device *device)
{
	put_name(out, "\"model\":", device->model);
	fprintf(out, ",\"number\":%u", device->number);
}

static void put_work(FILE *out, const struct kt_gpu_work *work)
{
	put_name(out, "\"name\":", work->name ? work->name : "");
	fprintf(out, ",\"kind\":\"%s\",\"measuredNs\":%" PRId64, kind_name(work->kind),
		work->measured_ns);
}

static void put_row(FILE *out, const struct kt_gpu_row_list *list, size_t index)
{
	static const struct kt_gpu_row empty;
	const struct kt_gpu_row *row = index < list->count ? &list->items[index] : &empty;

	fprintf(out, ",\"busyNs\":%" PRIu64 ",\"measuredNs\":%" PRIu64, row->busy.ns,
		row->measured.ns);
	fprintf(out, ",\"unfinished\":%s,", row->unfinished ? "true" : "false");
	kt_lanes_put_tiles(out, &row->lanes);
}

static void put_stream(FILE *out, const struct kt_gpu_rows *rows,
		       const struct kt_gpu_stream *stream)
{
	fprintf(out, "\"id\":%u,\"process\":%u,\"device\":%u", stream->id, stream->process->index,
		stream->device->index);
	put_row(out, &rows->streams, stream->index);
}

static void put_caller(FILE *out, const struct kt_gpu_row_list *list,
		       const struct kt_gpu_thread *caller)
{
	const struct kt_thread *thread = caller->thread;

	fprintf(out, "\"tid\":%u,\"process\":%u,\"who\":%u",
		thread ? thread->task.tid : caller->ns_tid, caller->process->index,
		thread ? thread->index + 1 : 0);
	put_row(out, list, caller->index);
}

/* A thread's collectives are a caller of their own, after all the others. */
static void put_callers(FILE *out, const struct kt_gpu_rows *rows)
{
	const struct kt_gpu *gpu = rows->gpu;

	fputs(",\n\"callers\":[", out);
	for (size_t i = 0; i < gpu->threads.count; i++) {
		fputs(i ? ",\n{" : "{", out);
		put_caller(out, &rows->threads, gpu->threads.items[i]);
		fputc('}', out);
	}
	for (size_t i = 0; i < rows->collectives.count; i++) {
		fputs(",\n{\"collectives\":true,", out);
		put_caller(out, &rows->collectives, gpu->threads.items[i]);
		fputc('}', out);
	}
	fputc(']', out);
}

static void put_hang(FILE *out, const struct kt_gpu_rows *rows, const struct kt_gpu_hang *hang)
{
	fprintf(out, "\"stream\":%u,\"suspects\":%u,\"started\":%s", hang->stream->index,
		hang->suspects, hang->started ? "true" : "false");
	fprintf(out, ",\"sinceNs\":%" PRId64 ",\"noticedNs\":%" PRId64,
		kt_gpu_rows_time(rows, hang->since_ns), kt_gpu_rows_time(rows, hang->noticed_ns));
	put_name(out, ",\"suspect\":", hang->suspect);
	put_name(out, ",\"lastSuspect\":", hang->last_suspect);
	put_name(out, ",\"lastFinished\":", hang->last_finished);
}

void kt_put_gpu_manifest(FILE *out, const struct kt_gpu_rows *rows)
{
	const struct kt_gpu *gpu = rows->gpu;

	fprintf(out, "{\"hiddenSpans\":%" PRIu64 ",\"texts\":[\"\"", rows->hidden_spans);
	for (size_t i = 0; i < rows->texts.count; i++)
		put_name(out, ",\n", rows->texts.items[i]);
	fputc(']', out);
	put_list(out, "processes", gpu->processes, put_process);
	put_list(out, "devices", gpu->devices, put_device);
	put_list(out, "works", gpu->works, put_work);
	put_list(out, "streams", gpu->streams, put_stream, rows);
	put_callers(out, rows);
	put_list(out, "hangs", gpu->hangs, put_hang, rows);
	fputc('}', out);
}
