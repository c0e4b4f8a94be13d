// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/scope.h"

#include "base/message.h"
#include "base/text.h"
#include "postproc/report/cpu_profile.h"
#include "postproc/report/heading.h"
#include "postproc/report/latency.h"
#include "postproc/report/offcpu.h"
#include "postproc/select/task_name.h"

bool kt_scope_open(struct kt_scope *scope, const char *path, const struct kt_selectors *selectors,
		   bool with_stacks)
{
	*scope = (struct kt_scope){ .trace = kt_open_to_select(path, selectors) };
	scope->selection = scope->trace ? kt_select(selectors, &scope->trace) : NULL;
	if (!scope->selection)
		return false;
	scope->m = kt_trace_machine(scope->trace);
	if (with_stacks) {
		scope->stacks = kt_stacks_new(scope->trace);
		scope->m->out_of_memory |= !scope->stacks;
	}
	return true;
}

void kt_scope_close(struct kt_scope *scope)
{
	if (scope->stacks)
		kt_stacks_free(scope->stacks);
	kt_selection_free(scope->selection);
	kt_trace_close(scope->trace);
}

static void take_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct kt_scope *scope = container_of(sink, struct kt_scope, sink);

	if (scope->offcpu && span->cpu == KT_NO_CPU)
		kt_waits_span(scope->offcpu->waits, span);
	if (scope->profile && span->cpu != KT_NO_CPU)
		kt_cpu_profile_span(scope->profile, span);
	if (scope->latency && span->kind == KT_RUNNABLE)
		kt_latencies_runnable(scope->latency, span);
}

static void take_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *thread)
{
	struct kt_scope *scope = container_of(sink, struct kt_scope, sink);
	uint32_t sample = scope->stacks ? kt_stacks_event(scope->stacks, event, thread) : 0;

	if (scope->offcpu)
		kt_waits_event(scope->offcpu->waits, event, thread);
	if (scope->profile && sample)
		kt_cpu_profile_sample(scope->profile, event, thread, sample);
	if (scope->latency)
		kt_latencies_event(scope->latency, event, thread);
}

static bool has_memory(const struct kt_scope *scope)
{
	if (scope->m->out_of_memory)
		kt_say("out of memory");
	return !scope->m->out_of_memory;
}

bool kt_scope_play(struct kt_scope *scope)
{
	scope->sink = (struct kt_sink){ .span = take_span, .event = take_event };
	if (!scope->profile && !scope->latency)
		scope->sink.trips = kt_trips_as_one_span;
	if (!has_memory(scope) || kt_trace_play(scope->trace, &scope->sink))
		return false;
	if (scope->offcpu)
		kt_offcpu_finish(scope->offcpu);
	if (scope->profile)
		kt_cpu_profile_finish(scope->profile);
	return (!scope->latency || kt_latencies_finish(scope->latency)) && has_memory(scope);
}

uint64_t kt_scope_ns(const struct kt_scope *scope)
{
	return kt_selected_ns(scope->selection, 0, kt_trace_info(scope->trace)->end_ns);
}

void kt_scope_print_heading(const struct kt_scope *scope, FILE *out)
{
	kt_print_heading(scope->trace, out);
	kt_print_selection(scope->selection, out);
}

void kt_scope_begin_json(const struct kt_scope *scope, struct kt_json *json)
{
	fputc('{', json->out);
	kt_print_heading_json(scope->trace, json->out);
	json->first = false;
	kt_print_selection_json(scope->selection, json);
}

void kt_scope_end_json(struct kt_json *json)
{
	fputs("}\n", json->out);
}

const char *kt_thread_name(const struct kt_trace *trace, const struct kt_thread *thread,
			   char buffer[KT_TASK_NAME_BYTES + 1])
{
	return thread && thread->task.tid ? kt_task_name(trace, &thread->task, buffer) : "(idle)";
}

int kt_put_thread(const struct kt_trace *trace, const struct kt_thread *thread, FILE *out)
{
	const char *name = KT_THREAD_NAME(trace, thread);
	int columns = kt_put_printable(out, name, strlen(name));

	return columns + (thread && thread->task.tid ? fprintf(out, " (%u)", thread->task.tid) : 0);
}

void kt_json_thread(struct kt_json *json, const struct kt_trace *trace,
		    const struct kt_thread *thread)
{
	bool idle = !thread || !thread->task.tid;

	kt_json_count(json, "tid", idle ? 0 : thread->task.tid);
	kt_json_known(json, "pid", idle ? 0 : thread->task.pid, idle || thread->task.pid);
	kt_json_text(json, "name", idle || thread->named ? KT_THREAD_NAME(trace, thread) : NULL);
}
