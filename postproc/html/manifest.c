// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/manifest.h"

#include <inttypes.h>

#include "base/text.h"
#include "postproc/html/gpu_manifest.h"
#include "postproc/html/stack_tiles.h"
#include "postproc/read/names.h"

#define NS_PER_MS 1000000

static void put_string(FILE *out, const char *before, const char *text)
{
	fputs(before, out);
	kt_put_json_string(out, text, strlen(text));
}

static void put_facts(FILE *out, struct kt_trace *trace, uint64_t spans)
{
	const struct kt_trace_info *info = kt_trace_info(trace);
	const char *slash = strrchr(info->path, '/');
	unsigned int first_note = info->trigger ? 1 : 0; /* that has a banner instead */
	int64_t wall_ns = (int64_t)(info->wall_ns + info->begin_ns);
	const char *note;

	put_string(out, "\"file\":", slash ? slash + 1 : info->path);
	put_string(out, ",\"host\":", info->host);
	put_string(out, ",\"kernel\":", info->kernel);
	put_string(out, ",\"cpuModel\":", info->cpu_model);
	if (info->wall_ns)
		fprintf(out, ",\"wallMs\":%" PRId64 ",\"wallNs\":%" PRId64, wall_ns / NS_PER_MS,
			wall_ns % NS_PER_MS);
	fprintf(out, ",\"durationNs\":%" PRIu64, info->end_ns - info->begin_ns);
	fprintf(out, ",\"events\":%" PRIu64 ",\"spans\":%" PRIu64, info->events, spans);
	if (info->lost_known)
		fprintf(out, ",\"lost\":%llu", info->lost.full + info->lost.nmi + info->lost.marks);
	else
		fputs(",\"lost\":null", out);
	fprintf(out, ",\"damaged\":%s", info->faults ? "true" : "false");
	if (info->session_flags & KT_SESSION_TRACEPOINTS)
		fputs(",\"fromTracepoints\":true", out);
	fputs(",\n\"notes\":[", out);
	for (unsigned int i = first_note; (note = kt_trace_note(trace, i)); i++)
		put_string(out, i > first_note ? "," : "", note);
	fputc(']', out);
}

static void put_trigger(FILE *out, const struct kt_timeline *timeline)
{
	const struct kt_trigger *trigger = timeline->trigger;
	const struct kt_thread *subject = timeline->trigger_thread;

	put_string(out, ",\n\"trigger\":{\"text\":", trigger->text);
	fprintf(out, ",\"startNs\":%" PRId64 ",\"endNs\":%" PRId64,
		trigger->begin_ns - (int64_t)timeline->begin_ns,
		trigger->end_ns - (int64_t)timeline->begin_ns);
	if (subject)
		fprintf(out, ",\"thread\":%u", subject->index);
	if (timeline->trigger_cpu != KT_NO_CPU)
		fprintf(out, ",\"cpu\":%d", timeline->trigger_cpu);
	fputc('}', out);
}

static void put_categories(FILE *out)
{
	fputs(",\n\"categories\":[", out);
	for (int i = 0; i < KT_CATEGORIES; i++) {
		fprintf(out, "%s{\"name\":\"%s\",\"busy\":%s", i ? "," : "", kt_category_name(i),
			kt_category_is_busy(i) ? "true" : "false");
		if (kt_category_is_gauge(i))
			put_string(out, ",\"gauge\":", i == KT_CATEGORY_DEPTH ? "most" : "mean");
		fputc('}', out);
	}
	fputc(']', out);
}

static const char *name_of(const struct kt_timeline *timeline, const struct kt_label *label,
			   char buffer[KT_LABEL_BYTES])
{
	if (kt_category_is_interval(label->category))
		return kt_work_tracks_name(timeline->work_tracks, label->id);
	if (label->category == KT_CATEGORY_LIGHT_IDLE || label->category == KT_CATEGORY_DEEP_IDLE) {
		snprintf(buffer, KT_LABEL_BYTES, "state %u", label->id);
		return kt_trace_idle_state(timeline->trace, label->id) ?: buffer;
	}
	if (label->category > KT_CATEGORY_BLANK)
		return kt_category_name(label->category);
	return kt_trace_label(timeline->trace, label->kind, label->id, buffer);
}

static void put_label(FILE *out, const struct kt_timeline *timeline, const struct kt_label *label)
{
	static const struct {
		unsigned int flag;
		const char *key;
	} flags[] = {
		{ KT_LABEL_ARGUMENT, "hasArgument" },
		{ KT_LABEL_UNBEGUN, "unbegun" },
		{ KT_SPAN_FIRST, "first" },
		{ KT_SPAN_LAST, "returns" },
		{ KT_SPAN_WIDE, "wide" },
		{ KT_SPAN_INFERRED, "inferred" },
		{ KT_SPAN_UNFINISHED, "unfinished" },
		{ KT_SPAN_MAJOR, "major" },
	};
	char buffer[KT_LABEL_BYTES];

	put_string(out, "{\"name\":", name_of(timeline, label, buffer));
	if (label->cause)
		put_string(out, ",\"cause\":", kt_cause_name(label->cause - 1));
	if (label->cause && label->frame_kind != label->kind)
		put_string(out, ",\"inside\":",
			   kt_trace_label(timeline->trace, label->frame_kind, label->id, buffer));
	if (kt_category_is_interval(label->category))
		put_string(out, ",\"interval\":", kt_category_name(label->category));
	fprintf(out, ",\"category\":%u", label->category);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (label->flags & flags[i].flag)
			fprintf(out, ",\"%s\":true", flags[i].key);
	fputc('}', out);
}

static void put_labels(FILE *out, const struct kt_timeline *timeline,
		       const struct kt_gpu_rows *gpu_rows)
{
	const struct kt_labels *labels = &timeline->output.labels;

	fputs(",\n\"labels\":[", out);
	for (size_t i = 0; i < labels->count; i++) {
		fputs(i ? ",\n" : "", out);
		if (kt_category_is_gpu(labels->items[i].category))
			kt_put_gpu_label(out, gpu_rows, &labels->items[i]);
		else
			put_label(out, timeline, &labels->items[i]);
	}
	fputc(']', out);
}

static void put_row_fields(FILE *out, const struct kt_row *row)
{
	fprintf(out, "\"busyNs\":%" PRIu64, row ? row->busy_ns : 0);
	if (row && row->top_tile != KT_NO_TILE)
		fprintf(out, ",\"tile\":%" PRIu64, row->top_tile);
}

static void put_identity(FILE *out, const struct kt_trace *trace, const struct kt_task *task)
{
	const char *long_name = kt_trace_long_name(trace, task);
	const char *cgroup = kt_trace_cgroup_path(trace, task->cgroup);

	if (task->pid)
		fprintf(out, ",\"pid\":%u", task->pid);
	fputs(",\"name\":", out);
	if (long_name)
		put_string(out, "", long_name);
	else
		kt_put_json_string(out, task->name, strnlen(task->name, sizeof(task->name)));
	if (task->ns_tid && task->ns_tid != task->tid)
		fprintf(out, ",\"nsTid\":%u,\"nsPid\":%u", task->ns_tid, task->ns_pid);
	if (cgroup && strcmp(cgroup, "/") != 0)
		put_string(out, ",\"cgroup\":", cgroup);
	if (task->flags & KT_TASK_KTHREAD)
		fputs(",\"kthread\":true", out);
}

static void put_rows(FILE *out, const struct kt_timeline *timeline)
{
	const struct kt_machine *machine = timeline->machine;
	struct kt_track_list tracks = { out, 0 };

	fputs(",\n\"cpus\":[", out);
	for (uint32_t i = 0; i < machine->cpu_count; i++) {
		fputs(i ? ",\n{" : "{", out);
		put_row_fields(out, &timeline->cpus[i]);
		fputc('}', out);
	}
	fputs("],\n\"threads\":[", out);
	for (size_t i = 0; i < machine->thread_count; i++) {
		const struct kt_thread *thread = machine->threads[i];
		const struct kt_thread_row *seen = thread->data;

		fprintf(out, "%s{\"tid\":%u,", i ? ",\n" : "", thread->task.tid);
		put_row_fields(out, seen ? &seen->row : NULL);
		if (thread->named)
			put_identity(out, timeline->trace, &thread->task);
		fputc('}', out);
	}
	fputs("],\n\"tracks\":[", out);
	kt_cpu_tracks_list(timeline->cpu_tracks, &tracks);
	kt_work_tracks_list(timeline->work_tracks, &tracks);
	fputc(']', out);
}

int kt_put_manifest(FILE *out, struct kt_timeline *timeline, const struct kt_gpu_rows *gpu_rows)
{
	struct kt_tiles *tiles = &timeline->output.tiles;

	fputs("{\"stacks\":", out);
	kt_put_stacks(out, timeline->stacks, tiles);
	fputs(",\n\"findings\":", out);
	if (kt_findings_put(out, &timeline->findings, timeline->trace, tiles))
		return -1;
	fputs(",\n\"stalls\":", out);
	kt_stalls_put(out, &timeline->stalls);
	fputs(",\n", out);
	put_facts(out, timeline->trace, timeline->spans + gpu_rows->spans);
	if (timeline->trigger)
		put_trigger(out, timeline);
	put_categories(out);
	put_labels(out, timeline, gpu_rows);
	put_rows(out, timeline);
	fputs(",\n\"lists\":", out);
	kt_tiles_put_lists(out, tiles);
	fputs(",\n\"gpu\":", out);
	kt_put_gpu_manifest(out, gpu_rows);
	fputc('}', out);
	return 0;
}
