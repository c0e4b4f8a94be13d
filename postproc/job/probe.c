// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/job/probe.h"

#include "postproc/gpu/gpu.h"
#include "postproc/select/task_name.h"
#include "postproc/why/why.h"

/* Of one stretch, largest first. The rest are crumbs. */
#define MOST_SHARES 32

static bool is_same_text(const char *a, const char *b)
{
	return !strcmp(a ?: "", b ?: "");
}

bool kt_findings_agree(const struct kt_finding *a, const struct kt_finding *b)
{
	return a->cause == b->cause && a->own == b->own && is_same_text(a->by, b->by) &&
	       (a->own || is_same_text(a->thread, b->thread));
}

static char *name_of(const struct kt_trace *trace, const struct kt_thread *thread)
{
	return thread ? strdup(KT_TASK_NAME(trace, &thread->task)) : NULL;
}

static void clear_finding(struct kt_finding *finding)
{
	free(finding->thread);
	free(finding->by);
	free(finding->sentence);
}

static void add_share(struct kt_probe *probe, const struct kt_trace *trace, uint32_t topic,
		      const struct kt_share *share)
{
	struct kt_finding found = {
		.topic = topic,
		.cause = share->cause,
		.own = share->own,
		.thread = name_of(trace, share->thread),
		.by = name_of(trace, share->by),
		.sentence = strdup(share->sentence),
		.ns = (int64_t)share->ns,
	};

	kt_each(finding, probe->findings) {
		if (finding->topic == topic && kt_findings_agree(finding, &found)) {
			finding->ns += found.ns;
			clear_finding(&found);
			return;
		}
	}
	if (!kt_append(probe->findings, found))
		clear_finding(&found);
}

/* Keeps the stretches that the trace has, and returns them as intervals. */
static struct kt_interval *intervals_of(struct kt_probe *probe, const struct kt_trace *trace)
{
	struct kt_interval *intervals = calloc(probe->stretches.count + 1, sizeof(*intervals));
	const struct kt_trace_info *info = kt_trace_info(trace);
	const struct kt_machine *m = kt_trace_machine(trace);
	size_t kept = 0;

	if (!intervals)
		return NULL;
	kt_each(stretch, probe->stretches) {
		int64_t begin_ns = kt_max_ns(stretch->begin_ns, (int64_t)info->begin_ns);
		int64_t end_ns = kt_min_ns(stretch->end_ns, (int64_t)info->end_ns);

		if (begin_ns >= end_ns || stretch->thread >= m->thread_count)
			continue;
		intervals[kept] =
			(struct kt_interval){ begin_ns,
					      end_ns,
					      .label = "",
					      .flags = stretch->is_stuck ? KT_INTERVAL_STUCK : 0,
					      .opener = m->threads[stretch->thread],
					      .thread = m->threads[stretch->thread] };
		probe->stretches.items[kept++] = *stretch;
	}
	probe->stretches.count = kept;
	return intervals;
}

void kt_probe_answer(struct kt_probe *probe, const char *path)
{
	struct kt_sink sink = { .trips = kt_trips_as_one_span };
	struct kt_trace *trace = kt_trace_open_replayable(path);
	struct kt_interval *intervals = NULL;
	struct kt_answer *answers = NULL;

	if (trace && !kt_trace_play(trace, &sink))
		intervals = intervals_of(probe, trace);
	if (intervals && probe->stretches.count)
		answers = kt_why(trace, intervals, probe->stretches.count);
	for (size_t i = 0; answers && i < probe->stretches.count; i++)
		for (size_t share = 0; share < answers[i].share_count && share < MOST_SHARES;
		     share++)
			add_share(probe, trace, probe->stretches.items[i].topic,
				  &answers[i].shares[share]);
	kt_answers_free(answers, probe->stretches.count);
	free(intervals);
	kt_trace_close(trace);
}

void kt_probe_wire_stretches(struct kt_wire *wire, struct kt_probe *probe)
{
	int64_t ns = 0;

	kt_wire_list(wire, probe->stretches);
	kt_each(stretch, probe->stretches) {
		KT_WIRE(wire, stretch->topic);
		KT_WIRE(wire, stretch->thread);
		KT_WIRE(wire, stretch->is_stuck);
		kt_wire_time(wire, &stretch->begin_ns, &ns);
		kt_wire_time(wire, &stretch->end_ns, &ns);
	}
}

void kt_probe_wire_findings(struct kt_wire *wire, struct kt_probe *probe)
{
	kt_wire_list(wire, probe->findings);
	kt_each(finding, probe->findings) {
		KT_WIRE(wire, finding->topic);
		finding->cause = kt_wire_below(wire, finding->cause, KT_CAUSES);
		KT_WIRE(wire, finding->own);
		kt_wire_text(wire, &finding->thread);
		kt_wire_text(wire, &finding->by);
		kt_wire_text(wire, &finding->sentence);
		wire->failed |= !finding->sentence;
		kt_wire_time(wire, &finding->ns, &(int64_t){ 0 });
	}
}

void kt_probe_clear(struct kt_probe *probe)
{
	kt_each(finding, probe->findings)
		clear_finding(finding);
	free(probe->findings.items);
	free(probe->stretches.items);
	*probe = (struct kt_probe){ 0 };
}
