// SPDX-License-Identifier: BSD-3-Clause
/* Prints a trace's samples and waits with their stacks, as JSON. */
#include <inttypes.h>

#include "base/array.h"
#include "base/text.h"
#include "postproc/stacks/stacks.h"

static struct kt_stacks *stacks;
static const char *comma = "";

static void put_text(const char *text)
{
	kt_put_json_string(stdout, text, strlen(text));
}

static void put_use(const char *kind, const struct kt_thread *thread, uint64_t time, uint32_t id)
{
	printf("%s[\"%s\",", comma, kind);
	kt_put_json_string(stdout, thread->task.name,
			   strnlen(thread->task.name, KT_TASK_NAME_BYTES));
	printf(",%u,%" PRIu64 ",%u]", thread->task.tid, time, id);
	comma = ",\n";
}

static void on_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	uint32_t id = kt_stacks_event(stacks, event, thread);

	if (id && thread)
		put_use("sample", thread, event->time, id);
}

static void on_span(struct kt_sink *sink, const struct kt_span *span)
{
	if (span->kind == KT_BLOCKED || span->kind == KT_RUNNABLE)
		put_use(span->kind == KT_BLOCKED ? "blocked" : "runnable", span->thread,
			span->start, kt_stacks_of_wait(stacks, span->thread));
}

static void put_stack(uint32_t id)
{
	const struct kt_stack_frame *frames;
	size_t depth = kt_stacks_frames(stacks, id, &frames);

	printf(",\n[");
	for (size_t i = depth; i--;) {
		printf("[");
		put_text(frames[i].name);
		printf(",");
		put_text(frames[i].file ?: "");
		printf(",%d]%s", frames[i].kernel, i ? "," : "");
	}
	printf("]");
}

int main(int argc, char **argv)
{
	struct kt_sink sink = { .span = on_span, .event = on_event };
	struct kt_trace *trace = argc == 2 ? kt_trace_open(argv[1]) : NULL;
	const char *note;
	int status;

	stacks = trace ? kt_stacks_new(trace) : NULL;
	printf("{\"uses\":[");
	if (!stacks || kt_trace_play(trace, &sink))
		return 1;
	printf("],\"stacks\":[[]");
	for (uint32_t id = 1; id <= kt_stacks_count(stacks); id++)
		put_stack(id);
	printf("],\"notes\":[");
	for (unsigned int i = 0; (note = kt_trace_note(trace, i)); i++) {
		printf("%s", i ? "," : "");
		put_text(note);
	}
	printf("],\"sample_ns\":%" PRIu64 ",\"recorded\":%d}\n", kt_stacks_sample_ns(stacks),
	       kt_stacks_recorded(stacks));
	status = kt_trace_info(trace)->faults != 0;
	kt_stacks_free(stacks);
	kt_trace_close(trace);
	return status;
}
