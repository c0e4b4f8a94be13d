// SPDX-License-Identifier: BSD-3-Clause
/* What limits a trace, in sentences that every report shows. */
#include "postproc/read/internal.h"

#include <stdarg.h>

#include "base/array.h"
#include "base/text.h"
#include "format/classes.h"
#include "format/unseen.h"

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

static void count_incident(struct kt_trace *trace, struct kt_incidents *incidents,
			   const struct kt_event *event)
{
	if (incidents->count++)
		return;
	incidents->first_ns = event->time - trace->info.begin_ns;
	kt_incident_text(trace->machine, event, incidents->first);
}

void kt_notes_take_point(struct kt_trace *trace, const struct kt_event *event)
{
	if (event->id == KT_EV_XID) {
		count_incident(trace, &trace->xids, event);
	} else if (event->id == KT_EV_OOM_KILL) {
		count_incident(trace, &trace->oom_kills, event);
	} else if (event->id == KT_EV_CLASSES) {
		trace->info.classes_off |= event->arg & KT_ALL_CLASSES;
		trace->info.classes_on |= ~event->arg & KT_ALL_CLASSES;
	}
}

void kt_notes_take_clocks(struct kt_trace *trace, const struct kt_clocks *clocks)
{
	struct kt_wall_steps *steps = &trace->wall_steps;
	const struct kt_clocks *before = steps->latest.ticks ? &steps->latest :
							       &trace->basis.origin;
	int64_t step_ns = before->ticks ? kt_wall_step_ns(before, clocks) : 0;

	steps->latest = *clocks;
	if (!step_ns || steps->count++)
		return;
	steps->first_ns = step_ns;
	/* A stream looks every second, and any other trace only as it stops. */
	steps->first_seen_ticks = clocks == &trace->session.stop ? 0 : clocks->ticks;
}

static void note_trigger(struct search *search, const struct kt_trace_info *info)
{
	const struct kt_trigger *trigger = info->trigger;
	int64_t at_ns = trigger->begin_ns - (int64_t)info->begin_ns;
	char text[4 * sizeof(trigger->text)] = "";
	FILE *stream = fmemopen(text, sizeof(text) - 1, "w");

	if (stream) {
		kt_put_printable(stream, trigger->text, strlen(trigger->text));
		fclose(stream);
	}
	note(search,
	     at_ns < 0 ? "The trigger began %s before this trace: %s" : "The trigger is at %s: %s",
	     KT_DURATION(llabs(at_ns)), text);
}

static void note_incidents(struct search *search, const struct kt_incidents *incidents,
			   const char *reporter, const char *one, const char *many)
{
	if (incidents->count == 1)
		note(search, "%s %s at %s: %s", reporter, one, KT_DURATION(incidents->first_ns),
		     incidents->first);
	else if (incidents->count)
		note(search, "%s %s %s, the first at %s: %s", reporter, KT_COUNT(incidents->count),
		     many, KT_DURATION(incidents->first_ns), incidents->first);
}

static void note_wall_steps(struct search *search, const struct kt_trace *trace)
{
	const struct kt_wall_steps *steps = &trace->wall_steps;
	uint64_t seen_ns = kt_ticks_to_ns(&trace->basis, steps->first_seen_ticks);
	uint64_t size_ns = steps->first_ns < 0 ? -(uint64_t)steps->first_ns :
						 (uint64_t)steps->first_ns;
	char when[64] = "at some time while tracing was on", more[64] = "";

	if (steps->first_seen_ticks >= trace->basis.origin.ticks && steps->first_seen_ticks)
		snprintf(when, sizeof(when), "at about %s",
			 KT_DURATION(kt_later(seen_ns, trace->info.begin_ns) -
				     trace->info.begin_ns));
	if (steps->count > 1)
		snprintf(more, sizeof(more), ", the first of %s steps", KT_COUNT(steps->count));
	note(search,
	     "The wall clock was stepped %s by %s %s%s. Durations are right, and times of day follow the clock as it was before.",
	     steps->first_ns < 0 ? "back" : "forward", KT_DURATION(size_ns), when, more);
}

static void note_classes(struct search *search, const struct kt_trace_info *info)
{
	static const struct {
		uint32_t class;
		const char *effect;
	} effects[] = {
		{ KT_CLASS_SYSCALLS, "calls are not counted, and time in them reads as user time" },
		{ KT_CLASS_FAULTS, "faults are not counted, and their time goes to what faulted" },
		{ KT_CLASS_INTERRUPTS,
		  "interrupts are not counted, and their time goes to what they interrupted" },
		{ KT_CLASS_IDLE, "idle CPUs do not say how deeply they slept" },
		{ KT_CLASS_FENCES, "GPU drivers' fences, jobs and errors are missing" },
		{ KT_CLASS_MARKS, "marks, and GPU markers sent through the kernel, are missing" },
		{ KT_CLASS_SAMPLES, "ticks do not say which code was running" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(effects); i++)
		if (info->classes_off & effects[i].class)
			note(search, "The event class '%s' was off%s %s.",
			     kt_class_name(effects[i].class),
			     kt_class_was_on(info, effects[i].class) ?
				     " for part of the time, when" :
				     ", so",
			     effects[i].effect);
}

const char *kt_trace_note(struct kt_trace *trace, unsigned int index)
{
	const struct kt_trace_info *info = &trace->info;
	struct search search = { .trace = trace, .wanted = index };

	if (info->trigger)
		note_trigger(&search, info);
	if (info->faults)
		note(&search, "The file is cut or damaged, and what it lacks reads unknown: %s.",
		     info->first_fault);
	note_incidents(&search, &trace->xids, "NVIDIA's driver reported", "a GPU error",
		       "GPU errors");
	note_incidents(&search, &trace->oom_kills, "Memory ran out", "once", "times");
	if (info->session_flags & KT_SESSION_FILLED)
		note(&search,
		     "The buffer filled up, which ended the trace; %s later events were lost. Use a larger --buffer, or a ring.",
		     info->lost_known ? KT_COUNT(info->lost.full) : "an unknown number of");
	else if (info->gap_ns && !info->lost.full && !info->faults)
		note(&search, "Recording paused while no rank ran here, so %s reads unknown.",
		     KT_DURATION(info->gap_ns));
	else if (info->gap_ns && info->lost.full)
		note(&search, "A slow or full disk cost %s events, so %s reads unknown.",
		     KT_COUNT(info->lost.full), KT_DURATION(info->gap_ns));
	else if (info->lost.full)
		note(&search, "A slow or full disk cost %s events at the edge of this trace.",
		     KT_COUNT(info->lost.full));
	if (info->session_flags & KT_SESSION_TRACEPOINTS)
		note(&search,
		     "This was recorded from tracepoints, on a kernel without the kutrace patch. It cannot see %s.",
		     KT_UNSEEN_LIST());
	if (info->session_flags & KT_SESSION_NO_IPI_SENDS)
		note(&search, "This kernel shows where an IPI arrives, but not who sent it.");
	if (!kt_is_classic(info))
		note_classes(&search, info);
	if (trace->wall_steps.count)
		note_wall_steps(&search, trace);
	if (info->session_flags & KT_SESSION_WRAPPED)
		note(&search, "The ring wrapped: this is the last %s of %s.",
		     KT_DURATION(info->end_ns - info->begin_ns), KT_DURATION(info->end_ns));
	if (info->lost.nmi)
		note(&search, "%s events were lost inside nested NMIs.", KT_COUNT(info->lost.nmi));
	if (info->lost.marks)
		note(&search,
		     info->collectives ?
			     "%s marks, GPU markers or collectives were lost to the rate limit or a full disk." :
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
