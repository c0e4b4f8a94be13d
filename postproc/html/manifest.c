// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/manifest.h"

#include <inttypes.h>

#include "base/text.h"
#include "postproc/html/gpu_manifest.h"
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
	const char *note;

	put_string(out, "\"file\":", slash ? slash + 1 : info->path);
	put_string(out, ",\"host\":", info->host);
	put_string(out, ",\"kernel\":", info->kernel);
	put_string(out, ",\"cpuModel\":", info->cpu_model);
	if (info->wall_ns)
		fprintf(out, ",\"wallMs\":%" PRId64,
			info->wall_ns / NS_PER_MS + (int64_t)(info->begin_ns / NS_PER_MS));
	fprintf(out, ",\"durationNs\":%" PRIu64, info->end_ns - info->begin_ns);
	fprintf(out, ",\"events\":%" PRIu64 ",\"spans\":%" PRIu64, info->events, spans);
	if (info->lost_known)
		fprintf(out, ",\"lost\":%llu", info->lost.full + info->lost.nmi + info->lost.marks);
	else
		fputs(",\"lost\":null", out);
	fprintf(out, ",\"damaged\":%s", info->faults ? "true" : "false");
	fputs(",\n\"notes\":[", out);
	for (unsigned int i = first_note; (note = kt_trace_note(trace, i)); i++)
		put_string(out, i > first_note ? "," : "", note);
	fputc(']', out);
}

/* A tid can be reused, so its thread is the last one born by then. */
static void put_trigger(FILE *out, const struct kt_trace_info *info,
			const struct kt_timeline *timeline)
{
	const struct kt_machine *m = timeline->machine;
	const struct kt_trigger *trigger = info->trigger;
	const struct kt_thread *subject = NULL;

	for (size_t i = 0; trigger->tid && i < m->thread_count; i++) {
		const struct kt_task *task = &m->threads[i]->task;

		if (task->tid == trigger->tid &&
		    (!subject || task->start_ns <= info->monotonic_ns + trigger->end_ns))
			subject = m->threads[i];
	}
	put_string(out, ",\n\"trigger\":{\"text\":", trigger->text);
	fprintf(out, ",\"startNs\":%" PRId64 ",\"endNs\":%" PRId64,
		trigger->begin_ns - (int64_t)info->begin_ns,
		trigger->end_ns - (int64_t)info->begin_ns);
	if (subject)
		fprintf(out, ",\"thread\":%u", subject->index);
	if (timeline->trigger_cpu != KT_NO_CPU)
		fprintf(out, ",\"cpu\":%d", timeline->trigger_cpu);
	fputc('}', out);
}

static void put_categories(FILE *out)
{
	fputs(",\n\"categories\":[", out);
	for (int i = 0; i < KT_CATEGORIES; i++)
		fprintf(out, "%s{\"name\":\"%s\",\"busy\":%s}", i ? "," : "", kt_category_name(i),
			kt_category_is_busy(i) ? "true" : "false");
	fputc(']', out);
}

static void put_label(FILE *out, const struct kt_trace *trace, const struct kt_label *label)
{
	static const struct {
		unsigned int flag;
		const char *key;
	} flags[] = {
		{ KT_LABEL_ARGUMENT, "hasArgument" },
		{ KT_SPAN_LAST, "returns" },
		{ KT_SPAN_WIDE, "wide" },
		{ KT_SPAN_INFERRED, "inferred" },
		{ KT_SPAN_UNFINISHED, "unfinished" },
	};
	char buffer[KT_LABEL_BYTES];

	put_string(out, "{\"name\":", kt_trace_label(trace, label->kind, label->id, buffer));
	if (label->frame_kind != label->kind)
		put_string(out, ",\"inside\":",
			   kt_trace_label(trace, label->frame_kind, label->id, buffer));
	fprintf(out, ",\"category\":%u", label->category);
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		if (label->flags & flags[i].flag)
			fprintf(out, ",\"%s\":true", flags[i].key);
	fputc('}', out);
}

static void put_row_fields(FILE *out, const struct kt_row *row)
{
	fprintf(out, "\"busyNs\":%" PRIu64, row ? row->busy_ns : 0);
	if (row && row->top_tile != KT_NO_TILE)
		fprintf(out, ",\"tile\":%" PRIu64, row->top_tile);
}

static void put_thread(FILE *out, const struct kt_trace *trace, const struct kt_thread *thread)
{
	const struct kt_thread_row *seen = thread->data;
	const struct kt_task *task = &thread->task;

	fprintf(out, "{\"tid\":%u,", task->tid);
	if (thread->named) {
		const char *long_name = kt_trace_long_name(trace, task);

		fprintf(out, "\"pid\":%u,\"name\":", task->pid);
		if (long_name)
			put_string(out, "", long_name);
		else
			kt_put_json_string(out, task->name,
					   strnlen(task->name, sizeof(task->name)));
		fputc(',', out);
	}
	put_row_fields(out, seen ? &seen->row : NULL);
	fputc('}', out);
}

void kt_put_manifest(FILE *out, struct kt_trace *trace, const struct kt_timeline *timeline,
		     const struct kt_gpu_rows *gpu_rows)
{
	const struct kt_labels *labels = &timeline->output.labels;
	const struct kt_machine *machine = timeline->machine;

	fputc('{', out);
	put_facts(out, trace, timeline->spans + gpu_rows->spans);
	if (kt_trace_info(trace)->trigger)
		put_trigger(out, kt_trace_info(trace), timeline);
	put_categories(out);
	fputs(",\n\"labels\":[", out);
	for (size_t i = 0; i < labels->count; i++) {
		fputs(i ? ",\n" : "", out);
		if (kt_category_is_gpu(labels->items[i].category))
			kt_put_gpu_label(out, gpu_rows, &labels->items[i]);
		else
			put_label(out, trace, &labels->items[i]);
	}
	fputs("],\n\"cpus\":[", out);
	for (uint32_t i = 0; i < machine->cpu_count; i++) {
		fputs(i ? ",\n{" : "{", out);
		put_row_fields(out, &timeline->cpus[i]);
		fputc('}', out);
	}
	fputs("],\n\"threads\":[", out);
	for (size_t i = 0; i < machine->thread_count; i++) {
		fputs(i ? ",\n" : "", out);
		put_thread(out, trace, machine->threads[i]);
	}
	fputs("],\n\"tracks\":[],\"stalls\":[],\"findings\":[],\n\"lists\":", out);
	kt_tiles_put_lists(out, &timeline->output.tiles);
	fputs(",\n\"gpu\":", out);
	kt_put_gpu_manifest(out, gpu_rows);
	fputc('}', out);
}
