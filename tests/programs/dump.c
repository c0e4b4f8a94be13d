// SPDX-License-Identifier: BSD-3-Clause
/* Usage: dump TRACE. Prints every event and span, one JSON array to a line; see spans.py. */
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "postproc/read/trace.h"

static struct kt_trace *trace;

static void put_label(enum kt_kind kind, uint32_t id)
{
	char buffer[KT_LABEL_BYTES];
	const char *label = kt_trace_label(trace, kind, id, buffer);

	kt_put_json_string(stdout, label, strlen(label));
}

static void put_thread(const struct kt_thread *thread)
{
	if (thread && thread->task.tid)
		printf("%u,%u,", thread->task.tid, thread->index);
	else
		printf("%s,null,", thread ? "0" : "null");
}

static void put_span(struct kt_sink *sink, const struct kt_span *span)
{
	printf("[0,%" PRIu64 ",%" PRIu64 ",%d,", span->start, span->end, span->cpu);
	put_thread(span->thread);
	put_label(span->kind, span->id);
	printf(",%u,%d,%u]\n", span->arg, span->value, span->flags);
}

static void put_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	static const char *const types[] = {
		[KT_ENTER] = "enter",	[KT_LEAVE] = "leave",	      [KT_SWITCH] = "switch",
		[KT_WAKEUP] = "wakeup", [KT_NEW_TID] = "new tid",     [KT_TASK] = "task",
		[KT_MARK] = "mark",	[KT_POINT] = "point",	      [KT_COUNTS] = "counts",
		[KT_CPU_LOST] = "lost", [KT_CPU_OFFLINE] = "offline", [KT_CPU_RESUME] = "resume",
	};
	uint64_t payload = 0;

	printf("[1,%" PRIu64 ",%u,", event->time, event->cpu);
	put_thread(thread);
	printf("\"%s\",", types[event->type]);
	if (event->type == KT_MARK)
		kt_put_json_string(stdout, event->payload, event->arg);
	else if (event->type == KT_ENTER)
		put_label(event->kind, event->id);
	else
		fputs("null", stdout);
	if (event->payload_words)
		memcpy(&payload, event->payload, sizeof(payload));
	printf(",%u,%d,%" PRIu64 ",\"", event->id, (int32_t)event->arg, payload);
	if (event->type == KT_POINT && (event->id == KT_EV_REQUEST || event->id == KT_EV_LOCK))
		for (size_t i = sizeof(payload); i < event->payload_words * sizeof(payload); i++)
			printf("%02x", ((const unsigned char *)event->payload)[i]);
	puts("\"]");
}

int main(int argc, char **argv)
{
	struct kt_sink sink = { .span = put_span, .event = put_event };
	bool failed;

	trace = argc == 2 ? kt_trace_open(argv[1]) : NULL;
	failed = !trace || kt_trace_play(trace, &sink);
	kt_trace_close(trace);
	return failed;
}
