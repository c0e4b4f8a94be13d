// SPDX-License-Identifier: BSD-3-Clause
/* What limits a trace, in sentences that every report shows. */
#include "postproc/read/internal.h"

#include <stdarg.h>

#include "base/array.h"
#include "base/text.h"

struct search {
	struct kt_trace *trace;
	unsigned int wanted;
	unsigned int seen;
};

static __attribute__((format(printf, 2, 3))) void note(struct search *search, const char *format,
						       ...)
{
	va_list args;

	if (search->seen++ != search->wanted)
		return;
	va_start(args, format);
	vsnprintf(search->trace->note, sizeof(search->trace->note), format, args);
	va_end(args);
}

void kt_notes_take_xid(struct kt_trace *trace, const struct kt_event *event)
{
	if (trace->xid_count++)
		return;
	trace->first_xid_ns = event->time - trace->info.begin_ns;
	kt_xid_text(event, trace->first_xid);
}

const char *kt_trace_note(struct kt_trace *trace, unsigned int index)
{
	const struct kt_trace_info *info = &trace->info;
	struct search search = { .trace = trace, .wanted = index };

	if (info->faults)
		note(&search, "The file is cut or damaged, and what it lacks reads unknown: %s.",
		     info->first_fault);
	if (trace->xid_count == 1)
		note(&search, "NVIDIA's driver reported a GPU error at %s: %s",
		     KT_DURATION(trace->first_xid_ns), trace->first_xid);
	else if (trace->xid_count)
		note(&search, "NVIDIA's driver reported %s GPU errors, the first at %s: %s",
		     KT_COUNT(trace->xid_count), KT_DURATION(trace->first_xid_ns),
		     trace->first_xid);
	if (info->session_flags & KT_SESSION_FILLED)
		note(&search,
		     "The buffer filled up, which ended the trace; %s later events were lost. Use a larger --buffer, or a ring.",
		     info->lost_known ? KT_COUNT(info->lost.full) : "an unknown number of");
	if (info->session_flags & KT_SESSION_WRAPPED)
		note(&search, "The ring wrapped: this is the last %s of %s.",
		     KT_DURATION(info->end_ns - info->begin_ns), KT_DURATION(info->end_ns));
	if (info->lost.nmi)
		note(&search, "%s events were lost inside nested NMIs.", KT_COUNT(info->lost.nmi));
	if (info->lost.marks)
		note(&search,
		     info->gpu_markers ?
			     "%s marks or GPU markers were lost to the rate limit or a full disk." :
			     "%s marks were lost to the rate limit.",
		     KT_COUNT(info->lost.marks));
	if (info->session_flags & KT_SESSION_KERNEL_CLOCK)
		note(&search,
		     "The CPUs' counters were not stable, so times come from the kernel's clock, which costs more.");
	if (info->session_flags & KT_SESSION_UNSTABLE_CLOCK)
		note(&search,
		     "The kernel stopped trusting the CPUs' counters during this trace, so times on different CPUs may disagree.");
	if (info->session_flags & KT_SESSION_SUSPENDED)
		note(&search, "The trace ended when the machine went to sleep.");
	if (info->session_flags & KT_SESSION_IMPORTED)
		note(&search,
		     "This is a PyTorch profile, with no kernel events and no stated error for its times.");
	else if (!info->cpus)
		note(&search,
		     "This trace has no kernel events; 'kutrace merge' joins it with a kernel trace of the same time.");
	for (size_t i = 0; i < trace->added_count; i++)
		note(&search, "%s", trace->added_notes[i]);
	return search.seen > index ? trace->note : NULL;
}

void kt_trace_add_note(struct kt_trace *trace, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	if (kt_reserve(trace->added_notes, trace->added_room, trace->added_count + 1) &&
	    vasprintf(&trace->added_notes[trace->added_count], format, args) >= 0)
		trace->added_count++;
	va_end(args);
}
