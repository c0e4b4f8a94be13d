// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/latency.h"

static void put_case(const struct kt_latencies *latency, const char *key, const struct kt_case *one,
		     struct kt_json *json)
{
	const struct kt_trace *trace = latency->scope->trace;
	const struct kt_trace_info *info = kt_trace_info(trace);
	const struct kt_gpu_process *process = one->process;

	kt_json_begin(json, key, '{');
	kt_json_count(json, "ns", one->ns);
	kt_json_known(json, "start_ns", one->start - (int64_t)info->begin_ns, true);
	kt_json_known(json, "start_unix_ns", info->wall_ns + one->start, true);
	if (one->thread) {
		kt_json_thread(json, trace, one->thread);
	} else {
		kt_json_text(json, "tid", NULL);
		kt_json_known(json, "pid", process ? process->pid : 0, process && process->pid);
		kt_json_text(json, "name", process ? process->name : NULL);
	}
	if (process && process->rank != KT_GPU_NO_RANK)
		kt_json_count(json, "rank", process->rank);
	if (one->request)
		kt_json_count(json, "request", one->request);
	kt_json_end(json, '}');
}

static void put_figure(struct kt_json *json, const char *key, const struct kt_distribution *times,
		       uint64_t ns)
{
	kt_json_known(json, key, (int64_t)ns, times->count);
}

static void put_histogram(const struct kt_distribution *times, struct kt_json *json)
{
	uint64_t counts[KT_OCTAVES];

	kt_count_octaves(times, counts);
	kt_json_begin(json, "histogram", '[');
	for (unsigned int i = 0; i < KT_OCTAVES; i++) {
		if (!counts[i])
			continue;
		kt_json_begin(json, NULL, '{');
		kt_json_count(json, "from_ns", kt_octave_start(i));
		kt_json_count(json, "to_ns", kt_octave_start(i + 1));
		kt_json_count(json, "count", counts[i]);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static void put_row(const struct kt_latencies *latency, const struct kt_latency_row *row,
		    struct kt_json *json)
{
	static const struct {
		const char *key;
		unsigned int per_mille;
	} percentiles[] = {
		{ "p50_ns", 500 }, { "p90_ns", 900 }, { "p99_ns", 990 }, { "p999_ns", 999 }
	};
	const struct kt_distribution *times = &row->times;

	kt_json_begin_row(json);
	kt_json_text(json, "name", row->name);
	kt_json_count(json, "count", times->count);
	kt_json_count(json, "total_ns", times->total_ns);
	put_figure(json, "min_ns", times, times->min_ns);
	for (size_t i = 0; i < ARRAY_SIZE(percentiles); i++)
		put_figure(json, percentiles[i].key, times,
			   times->count ? kt_percentile(times, percentiles[i].per_mille) : 0);
	put_figure(json, "max_ns", times, times->max_ns);
	kt_json_bool(json, "exact", times->count <= KT_EXACT_VALUES);
	put_histogram(times, json);
	kt_json_begin(json, "worst", '[');
	for (size_t i = 0; i < KT_WORST && i < times->count; i++)
		put_case(latency, NULL, &row->worst[i], json);
	kt_json_end(json, ']');
	kt_json_count(json, "partial", row->partial);
	if (row->partial)
		put_case(latency, "longest_partial", &row->longest_partial, json);
	else
		kt_json_text(json, "longest_partial", NULL);
	kt_json_end(json, '}');
}

void kt_latencies_print_json(const struct kt_latencies *latency, FILE *out)
{
	struct kt_json json = { .out = out };

	kt_scope_begin_json(latency->scope, &json);
	for (int kind = 0; kind < KT_LATENCY_KINDS; kind++) {
		const struct kt_latency_group *group = &latency->groups[kind];

		if (!group->named_count && !kt_latency_is_asked(latency, kind, NULL))
			continue;
		if (!kt_latency_was_recorded(latency, kind)) {
			kt_json_text(&json, kt_latency_words[kind].key, NULL);
			continue;
		}
		kt_json_begin_section(&json, kt_latency_words[kind].key, '[');
		for (size_t i = 0; i < group->count; i++)
			if (kt_latency_is_asked(latency, kind, group->rows[i]))
				put_row(latency, group->rows[i], &json);
		kt_json_end(&json, ']');
	}
	kt_scope_end_json(&json);
}
