// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/check.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/message.h"
#include "base/text.h"
#include "postproc/report/heading.h"

#define NOT_SEEN UINT64_MAX

struct tiling {
	struct kt_sink sink;
	uint64_t *cpu_ends;
	uint64_t *thread_ends; /* by index */
	size_t thread_count;
	size_t thread_room;
	uint64_t spans;
	uint64_t seams; /* gaps and overlaps */
	uint64_t unknown_cpu_ns;
	uint32_t cpus;
	uint64_t strays; /* events about a CPU that the trace lacks */
	bool out_of_memory;
};

struct finding {
	const char *key;
	const char *meaning;
	uint64_t count;
};

static void extend(struct tiling *tiling, uint64_t *row_end, const struct kt_span *span)
{
	if (span->end <= span->start || (*row_end != NOT_SEEN && *row_end != span->start))
		tiling->seams++;
	*row_end = span->end;
}

static void see_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct tiling *tiling = container_of(sink, struct tiling, sink);
	const struct kt_thread *thread = span->thread;

	tiling->spans++;
	if (span->cpu != KT_NO_CPU)
		extend(tiling, &tiling->cpu_ends[span->cpu], span);
	if (span->cpu != KT_NO_CPU && span->kind == KT_UNKNOWN)
		tiling->unknown_cpu_ns += span->end - span->start;
	if (!thread || !thread->task.tid)
		return;
	if (!kt_reserve(tiling->thread_ends, tiling->thread_room, thread->index + 1UL)) {
		tiling->out_of_memory = true;
		return;
	}
	while (tiling->thread_count <= thread->index)
		tiling->thread_ends[tiling->thread_count++] = NOT_SEEN;
	extend(tiling, &tiling->thread_ends[thread->index], span);
}

static uint32_t highest_cpu_named(const struct kt_event *event)
{
	const struct kt_migration *move = event->payload;

	switch (event->id) {
	case KT_EV_FREQUENCY:
		return kt_frequency_cpu(event);
	case KT_EV_THROTTLE:
	case KT_EV_UNTHROTTLE:
		return event->arg;
	case KT_EV_MIGRATE:
		return kt_later(move->from_cpu, move->to_cpu);
	default:
		return 0;
	}
}

static void see_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *running)
{
	struct tiling *tiling = container_of(sink, struct tiling, sink);

	(void)running;
	tiling->strays += event->type == KT_POINT && highest_cpu_named(event) >= tiling->cpus;
}

static void check_row_ends(struct tiling *tiling, const struct kt_machine *m, uint64_t end_ns)
{
	for (uint32_t i = 0; i < m->cpu_count; i++)
		tiling->seams += tiling->cpu_ends[i] != end_ns;
	for (size_t i = 0; i < tiling->thread_count; i++)
		if (!m->threads[i]->dead && tiling->thread_ends[i] != NOT_SEEN)
			tiling->seams += tiling->thread_ends[i] != end_ns;
}

static bool report(struct kt_trace *trace, const struct tiling *tiling, bool json, FILE *out)
{
	const struct kt_machine *m = kt_trace_machine(trace);
	const struct kt_anomalies *anomalies = &m->anomalies;
	const struct kt_trace_info *info = kt_trace_info(trace);
	/* In KUtrace's files, each CPU's row begins and ends at a time of its own. */
	uint64_t excused_ns = kt_is_classic(info) ? tiling->unknown_cpu_ns :
						    info->gap_ns * info->cpus;
	const struct finding findings[] = {
		{ "damaged_places", "places where the file is cut or damaged", info->faults },
		{ "unknown_cpu_ns", "ns of CPU time that nothing accounts for",
		  kt_later(tiling->unknown_cpu_ns, excused_ns) - excused_ns },
		{ "gaps_and_overlaps", "gaps or overlaps between spans", tiling->seams },
		{ "backward_times", "events earlier than the one before",
		  anomalies->backward_times },
		{ "unmatched_returns", "returns with no entry",
		  m->classes_changed ? 0 : anomalies->unmatched_leaves },
		{ "missing_returns", "entries with no return",
		  m->classes_changed ? 0 : anomalies->missing_leaves },
		{ "double_runs", "times that a thread ran on two CPUs", anomalies->double_runs },
		{ "stray_cpus", "events about a CPU that the trace does not have", tiling->strays },
	};
	bool passed = true;

	if (json) {
		fputc('{', out);
		kt_print_heading_json(trace, out);
		fprintf(out, ",\n \"slices\": %" PRIu64 ", \"spans\": %" PRIu64, info->slices,
			tiling->spans);
	} else {
		kt_print_heading(trace, out);
		fprintf(out, "%s spans in %s slice%s\n", KT_COUNT(tiling->spans),
			KT_COUNT(info->slices), info->slices == 1 ? "" : "s");
	}
	for (size_t i = 0; i < ARRAY_SIZE(findings); i++) {
		passed &= !findings[i].count;
		if (json)
			fprintf(out, ", \"%s\": %" PRIu64, findings[i].key, findings[i].count);
		else if (findings[i].count)
			fprintf(out, "%s: %s\n", findings[i].meaning, KT_COUNT(findings[i].count));
	}
	if (json)
		fprintf(out, ", \"passed\": %s}\n", passed ? "true" : "false");
	else
		fprintf(out, "%s %s\n", passed ? "PASS" : "FAIL", info->path);
	return passed;
}

bool kt_check(struct kt_trace *trace, bool json, FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(trace);
	struct tiling tiling = { .sink = { .span = see_span, .event = see_event },
				 .cpus = info->cpus };
	bool passed = false;

	tiling.cpu_ends = calloc(info->cpus + 1, sizeof(*tiling.cpu_ends));
	tiling.out_of_memory = !tiling.cpu_ends;
	for (uint32_t i = 0; tiling.cpu_ends && i < info->cpus; i++)
		tiling.cpu_ends[i] = info->begin_ns;
	if (tiling.cpu_ends && !kt_trace_play(trace, &tiling.sink) && !tiling.out_of_memory) {
		check_row_ends(&tiling, kt_trace_machine(trace), info->end_ns);
		passed = report(trace, &tiling, json, out);
	}
	if (tiling.out_of_memory)
		kt_say("out of memory");
	free(tiling.cpu_ends);
	free(tiling.thread_ends);
	return passed;
}
