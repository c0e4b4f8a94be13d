// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/filters.h"

#include <stdlib.h>

#include "base/message.h"
#include "base/text.h"
#include "postproc/classic/comments.h"
#include "postproc/classic/writer.h"

#define MINUTE_NS (KT_MINUTE_US * 1000LL)

static void put_machine_name(struct kt_writer *w, enum kt_name_type type, const char *text)
{
	struct kt_clean_name name;

	kt_name_set(&name, text);
	if (name.len)
		kt_writer_put_name(w, kt_writer_time(w, w->info->begin_ns), type, 0, &name, true);
}

static void put_fixed_names(struct kt_writer *w)
{
	put_machine_name(w, KT_TYPE_KERNEL, w->info->kernel);
	put_machine_name(w, KT_TYPE_CPU_MODEL, w->info->cpu_model);
	put_machine_name(w, KT_TYPE_HOST, w->info->host);
	put_machine_name(w, KT_TYPE_THREAD, KT_IDLE_NAME);
	for (uint32_t event = KT_EV_TRAP; event < KT_CL_EVENTS; event++) {
		enum kt_name_type type = kt_name_type_of(event);

		if (w->vocabulary.names[event].len)
			kt_writer_put_name(w, kt_writer_time(w, w->info->begin_ns), type,
					   event - (type << KT_TYPE_EVENT_SHIFT),
					   &w->vocabulary.names[event], true);
	}
}

static bool fits(const struct kt_writer *w)
{
	const char *remedy = "use 'kutrace html' or 'kutrace summary', which have no such limit, "
			     "or record for a shorter time";

	if (w->last_time >= KT_LIMIT_UNITS)
		kt_say("%s ends %llu s after the minute in which it starts, and event text cannot "
		       "reach %d s; %s",
		       w->info->path, w->last_time / KT_UNITS_PER_SECOND, KT_LIMIT_SECONDS, remedy);
	else if (w->out_of_pids)
		kt_say("%s has %s threads, and event text has ids for %d; %s", w->info->path,
		       KT_COUNT(w->machine->thread_count), KT_PIDS - 1, remedy);
	return w->last_time < KT_LIMIT_UNITS && !w->out_of_pids;
}

static unsigned int flags_of(const struct kt_writer *w)
{
	return w->counter_flags | KT_CLASSIC_VERSION;
}

static void put_header(const struct kt_writer *w, FILE *out)
{
	int64_t minute_ns =
		(int64_t)(w->info->wall_ns + w->info->begin_ns - w->begin_after_minute_ns);

	kt_comment_version(out);
	kt_comment_block(out, minute_ns / 1000 + (int64_t)(w->begin_after_minute_ns / 1000), 0,
			 flags_of(w), 0);
	fputs(KT_OWN_TEXT_COMMENT "\n", out);
	kt_writer_report_ids(w, out);
}

static int convert(struct kt_writer *w, struct kt_trace *trace, FILE *out)
{
	int64_t begin_wall_ns = (int64_t)(w->info->wall_ns + w->info->begin_ns);
	const char *note;

	w->sink.event = kt_writer_on_event;
	w->sink.counts = kt_writer_on_counts;
	w->counter_flags = (w->info->session_flags & KT_SESSION_IPC ? KT_CLASSIC_IPC : 0) |
			   (w->info->session_flags & KT_SESSION_LLC ? KT_CLASSIC_LLC : 0);
	w->machine = kt_trace_machine(trace);
	w->begin_after_minute_ns = (uint64_t)((begin_wall_ns % MINUTE_NS + MINUTE_NS) % MINUTE_NS);
	w->vocabulary.trace = trace;
	kt_vocabulary_load(&w->vocabulary);
	kt_name_with_pid(&w->idle.label, KT_IDLE_NAME, 0);
	for (uint32_t i = 0; i < w->info->cpus; i++)
		w->cpus[i].thread = &w->idle;

	if (kt_trace_play(trace, &w->sink))
		return KT_EXIT_FAILED;
	if (w->out_of_memory) {
		kt_say("out of memory");
		return KT_EXIT_FAILED;
	}
	kt_writer_end_events(w);
	put_fixed_names(w);
	if (!fits(w) || !kt_sorter_close(w->sorter))
		return KT_EXIT_FAILED;
	put_header(w, out);
	if (!kt_sorter_write(w->sorter, out))
		return KT_EXIT_FAILED;
	kt_comment_totals(out, flags_of(w), kt_writer_time(w, w->info->begin_ns), w->last_time - 1);
	for (unsigned int i = 0; (note = kt_trace_note(trace, i)); i++)
		kt_say("%s", note);
	kt_say("%s event lines", KT_COUNT(w->events));
	return w->info->faults ? KT_EXIT_FAILED : KT_EXIT_DONE;
}

int kt_trace_to_events(struct kt_trace *trace, FILE *out)
{
	const struct kt_trace_info *info = kt_trace_info(trace);
	struct kt_writer *w = calloc(1, sizeof(*w));
	struct kt_writer_cpu *cpus = calloc(info->cpus, sizeof(*cpus));
	struct kt_sorter *sorter = kt_sorter_new();
	struct kt_stacks *stacks = kt_stacks_new(trace);
	int status = KT_EXIT_FAILED;

	if (w && cpus && sorter && stacks) {
		w->stacks = stacks;
		w->info = info;
		w->cpus = cpus;
		w->sorter = sorter;
		status = convert(w, trace, out);
		free(w->samples);
	} else {
		kt_say("out of memory");
	}
	kt_sorter_free(sorter);
	kt_stacks_free(stacks);
	free(cpus);
	free(w);
	return status;
}
