// SPDX-License-Identifier: BSD-3-Clause
/* What a trace that was imported from one of KUtrace's files says of that. */
#include "base/array.h"
#include "base/text.h"
#include "postproc/read/internal.h"

void kt_provenance_take(struct kt_trace *trace)
{
	if (trace->machine || trace->chunks.header.bytes < sizeof(trace->provenance))
		return;
	memcpy(&trace->provenance, trace->chunks.payload, sizeof(trace->provenance));
	kt_terminate(trace->provenance.title);
	trace->has_provenance = true;
}

static void note_source(struct kt_trace *trace)
{
	const struct kt_provenance_chunk *told = &trace->provenance;
	bool from_spans = trace->info.session_flags & KT_SESSION_FROM_SPANS;
	const char *form = from_spans ? "KUtrace's span JSON" : "a raw KUtrace file";
	char title[4 * sizeof(told->title)] = "";
	FILE *stream;

	if (!trace->has_provenance) {
		kt_trace_add_note(trace, "This is part of what was imported from %s.", form);
		return;
	}
	stream = *told->title ? fmemopen(title, sizeof(title) - 1, "w") : NULL;
	if (stream) {
		fputs(" \"", stream);
		kt_put_printable(stream, told->title, strlen(told->title));
		fputc('"', stream);
		fclose(stream);
	}
	kt_trace_add_note(trace, "This was imported from %s%s, which has %s %s.", form, title,
			  KT_COUNT(told->entries),
			  from_spans ? "spans; the events here are rebuilt from those" :
				       "events by KUtrace's count, where a folded call is one");
}

void kt_provenance_add_notes(struct kt_trace *trace)
{
	uint32_t flags = trace->info.session_flags;

	note_source(trace);
	if (flags & KT_SESSION_TOTALS) {
		kt_trace_add_note(
			trace,
			"It is a profile, whose spans are sums laid end to end. Only the time on its CPU rows is read: order, counts and waits mean nothing, and kernel time has no thread.");
		return;
	}
	kt_trace_add_note(
		trace,
		"KUtrace records no process ids, stacks, major faults or losses, and 16 bits of a thread id or return value. A kernel thread's own time reads as user time. Whether a thread blocked, and why, is inferred from wakeups and calls, and so are births, deaths and the ends of requests.");
	if (flags & KT_SESSION_COUNTERS)
		kt_trace_add_note(
			trace,
			"KUtrace keeps four bits of the counters for a span, so IPC and misses are lower bounds.");
}
