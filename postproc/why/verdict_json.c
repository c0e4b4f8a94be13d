// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/heading.h"
#include "postproc/select/task_name.h"
#include "postproc/why/verdict.h"

struct writer {
	struct kt_json json;
	struct kt_trace *trace;
	uint64_t begin_ns;
};

static void put_thread(struct writer *w, const char *name_key, const char *tid_key,
		       const struct kt_thread *thread)
{
	kt_json_text(&w->json, name_key,
		     thread && thread->named ? KT_TASK_NAME(w->trace, &thread->task) : NULL);
	kt_json_known(&w->json, tid_key, thread ? thread->task.tid : 0, thread);
}

static void put_share(struct writer *w, const struct kt_share *share)
{
	put_thread(w, "thread", "tid", share->thread);
	kt_json_text(&w->json, "kind", kt_cause_name(share->cause));
	put_thread(w, "by", "by_tid", share->by);
	kt_json_text(&w->json, "sentence", share->sentence);
}

static void put_answer(struct writer *w, const struct kt_answer *answer)
{
	const struct kt_interval *interval = &answer->interval;
	struct kt_json *json = &w->json;

	kt_json_count(json, "duration_ns", kt_length_of(interval));
	kt_json_count(json, "start_ns", interval->start - w->begin_ns);
	kt_json_known(json, "start_unix_ns",
		      kt_trace_info(w->trace)->wall_ns + (int64_t)interval->start, true);
	kt_json_text(json, "label", interval->label);
	if (interval->kind == KT_INTERVAL_REQUEST)
		kt_json_count(json, "request", interval->id);
	else
		kt_json_known(json, "request", 0, false);
	put_thread(w, "thread", "tid", interval->thread);
	kt_json_bool(json, "whole", !interval->flags);
	kt_json_begin_section(json, "causes", '[');
	for (size_t i = 0; i < answer->share_count; i++) {
		kt_json_begin_row(json);
		put_share(w, &answer->shares[i]);
		kt_json_count(json, "ns", answer->shares[i].ns);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static void put_contrast(struct writer *w, const struct kt_verdict *verdict)
{
	struct kt_json *json = &w->json;

	if (verdict->median) {
		kt_json_begin_section(json, "median", '{');
		put_answer(w, verdict->median);
		kt_json_end(json, '}');
	} else {
		kt_json_text(json, "median", NULL);
	}
	kt_json_begin_section(json, "contrast", '[');
	for (size_t i = 0; i < verdict->contrast_count; i++) {
		kt_json_begin_row(json);
		put_share(w, verdict->contrasts[i].share);
		kt_json_count(json, "slowest_ns", verdict->contrasts[i].slowest_ns);
		kt_json_count(json, "median_ns", verdict->contrasts[i].median_ns);
		kt_json_end(json, '}');
	}
	kt_json_end(json, ']');
}

static void put_path(struct writer *w, const struct kt_answer *answer)
{
	kt_json_begin_section(&w->json, "path", '[');
	for (size_t i = 0; i < answer->step_count; i++) {
		const struct kt_step *step = &answer->steps[i];

		kt_json_begin_row(&w->json);
		kt_json_count(&w->json, "start_ns", step->start - w->begin_ns);
		kt_json_count(&w->json, "ns", step->end - step->start);
		kt_json_count(&w->json, "cause", step->share);
		kt_json_end(&w->json, '}');
	}
	kt_json_end(&w->json, ']');
}

void kt_verdict_print_json(const struct kt_verdict *verdict, bool path, FILE *out)
{
	struct kt_trace *trace = verdict->question->trace;
	struct writer w = { { out, true }, trace, kt_trace_info(trace)->begin_ns };

	kt_json_begin(&w.json, NULL, '{');
	put_answer(&w, verdict->slowest);
	kt_json_known(&w.json, "blamed",
		      verdict->blamed ? verdict->blamed - verdict->slowest->shares : 0,
		      verdict->blamed);
	kt_json_count(&w.json, "intervals", verdict->question->found.count);
	put_contrast(&w, verdict);
	if (path)
		put_path(&w, verdict->slowest);
	kt_print_selection_json(verdict->question->selection, &w.json);
	kt_json_begin_section(&w.json, "trace", '{');
	kt_print_heading_json(trace, out);
	kt_json_end(&w.json, '}');
	kt_json_end(&w.json, '}');
	fputc('\n', out);
}
