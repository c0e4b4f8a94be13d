// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/select/selection.h"

#include "base/message.h"
#include "base/text.h"
#include "postproc/select/choose.h"
#include "postproc/select/listing.h"
#include "postproc/select/stretch.h"

struct state {
	struct kt_selection public;
	struct kt_sink sink;
	const struct kt_selectors *selectors;
	struct kt_roster roster;
	bool *processes; /* by a process's first member: whether any of its threads is chosen */
	size_t process_count; /* of those */
};

static struct state *state_of(const struct kt_selection *selection)
{
	return container_of(selection, struct state, public);
}

static bool needs_survey(const struct kt_selectors *selectors)
{
	return kt_selectors_have_threads(selectors) || kt_selectors_have_time(selectors);
}

struct kt_trace *kt_open_to_select(const char *path, const struct kt_selectors *selectors)
{
	return needs_survey(selectors) ? kt_trace_open_replayable(path) : kt_trace_open(path);
}

struct kt_selection *kt_selection_new(const struct kt_selectors *selectors, struct kt_trace *trace)
{
	struct state *state = calloc(1, sizeof(*state));

	if (!state) {
		kt_say("out of memory");
		return NULL;
	}
	state->public = (struct kt_selection){
		.from_ns = kt_trace_info(trace)->begin_ns,
		.to_ns = UINT64_MAX,
		.has_time = kt_selectors_have_time(selectors),
		.has_threads = kt_selectors_have_threads(selectors),
	};
	state->selectors = selectors;
	state->roster.trace = trace;
	return &state->public;
}

void kt_selection_free(struct kt_selection *selection)
{
	if (!selection)
		return;
	kt_roster_free(&state_of(selection)->roster);
	free(state_of(selection)->processes);
	free(state_of(selection));
}

void kt_selection_span(struct kt_selection *selection, const struct kt_span *span)
{
	if (selection->has_threads)
		kt_roster_span(&state_of(selection)->roster, span);
}

static void take_span(struct kt_sink *sink, const struct kt_span *span)
{
	kt_roster_span(&container_of(sink, struct state, sink)->roster, span);
}

static bool enough_memory(bool enough)
{
	if (!enough)
		kt_say("out of memory");
	return enough;
}

/* Plays @trace, to fill the roster. */
static bool survey(struct state *state, struct kt_trace *trace)
{
	struct kt_gpu *gpu = kt_gpu_new(trace);
	bool done;

	kt_roster_free(&state->roster);
	state->roster = (struct kt_roster){ .trace = trace };
	state->sink.span = take_span;
	state->sink.trips = kt_trips_as_one_span;
	done = enough_memory(gpu) && !kt_trace_play(trace, &state->sink) &&
	       !kt_gpu_play(gpu, &(struct kt_gpu_sink){ 0 }) &&
	       enough_memory(kt_roster_finish(&state->roster, gpu));
	kt_gpu_free(gpu);
	return done;
}

static bool resolve(struct state *state)
{
	struct kt_selection *selection = &state->public;
	struct kt_roster *roster = &state->roster;

	if (selection->has_time &&
	    !kt_place_stretch(selection, state->selectors, kt_trace_info(roster->trace)))
		return false;
	if (!selection->has_threads)
		return true;
	if (!kt_choose(roster, state->selectors, selection))
		return false;
	state->processes = calloc(roster->count, sizeof(*state->processes));
	for (size_t i = 0; state->processes && i < roster->count; i++) {
		const struct kt_member *member = &roster->members[i];

		selection->thread_count += member->chosen;
		state->process_count += member->chosen && !state->processes[member->process];
		state->processes[member->process] |= member->chosen;
	}
	return enough_memory(state->processes);
}

bool kt_selection_settle(struct kt_selection *selection)
{
	struct state *state = state_of(selection);
	const struct kt_trace *trace = state->roster.trace;
	struct kt_trace *copy;
	bool done;

	if (!selection->has_threads)
		return resolve(state);
	if (!kt_trace_info(trace)->gpu_markers && !kt_trace_info(trace)->collectives)
		return enough_memory(kt_roster_finish(&state->roster, NULL)) && resolve(state);
	copy = kt_trace_reopen(trace);
	done = copy && survey(state, copy);
	state->roster.trace = trace;
	kt_trace_close(copy);
	return done && resolve(state);
}

struct kt_selection *kt_select(const struct kt_selectors *selectors, struct kt_trace **trace)
{
	struct kt_selection *selection = kt_selection_new(selectors, *trace);
	struct kt_trace *fresh = NULL;
	bool played;

	if (!selection || !needs_survey(selectors))
		return selection;
	played = selection->has_threads ? survey(state_of(selection), *trace) :
					  !kt_trace_play(*trace, NULL);
	if (played && resolve(state_of(selection)))
		fresh = kt_trace_reopen(*trace);
	if (!fresh) {
		kt_selection_free(selection);
		return NULL;
	}
	kt_trace_close(*trace);
	state_of(selection)->roster.trace = *trace = fresh;
	return selection;
}

bool kt_selects(const struct kt_selection *selection, const struct kt_thread *thread)
{
	const struct kt_roster *roster = &state_of(selection)->roster;

	if (!selection->has_threads)
		return true;
	return thread && thread->task.tid && thread->index < roster->count &&
	       roster->members[thread->index].chosen;
}

bool kt_selects_gpu_thread(const struct kt_selection *selection, const struct kt_gpu_thread *thread)
{
	const struct kt_roster *roster = &state_of(selection)->roster;

	if (!selection->has_threads)
		return true;
	return thread && thread->index < roster->gpu_thread_count &&
	       roster->members[roster->gpu_threads[thread->index]].chosen;
}

bool kt_selects_gpu_process(const struct kt_selection *selection,
			    const struct kt_gpu_process *process)
{
	const struct state *state = state_of(selection);

	if (!selection->has_threads)
		return true;
	return process && process->index < state->roster.gpu_process_count &&
	       state->processes[state->roster.gpu_processes[process->index]];
}

void kt_selection_list(const struct kt_selection *selection)
{
	kt_list_members(&(struct kt_listing){ &state_of(selection)->roster, kt_is_chosen }, false);
}

static void put_threads(const struct state *state, FILE *out)
{
	const struct kt_member *first = state->roster.members;
	size_t count = state->public.thread_count;

	while (!first->chosen)
		first++;
	if (count > 1)
		fprintf(out, "%s threads of ", KT_COUNT(count));
	if (state->process_count > 1)
		fprintf(out, "%s processes", KT_COUNT(state->process_count));
	else
		kt_put_member(&state->roster, first, count > 1, out);
}

void kt_print_selection(const struct kt_selection *selection, FILE *out)
{
	uint64_t begin_ns = kt_trace_info(state_of(selection)->roster.trace)->begin_ns;

	if (!selection->has_threads && !selection->has_time)
		return;
	fputs("Selected: ", out);
	if (selection->has_threads)
		put_threads(state_of(selection), out);
	if (selection->has_time)
		fprintf(out, "%s%s from %s on", selection->has_threads ? ", " : "",
			KT_DURATION(selection->to_ns - selection->from_ns),
			KT_OFFSET(selection->from_ns - begin_ns));
	fputc('\n', out);
}

void kt_print_selection_json(const struct kt_selection *selection, struct kt_json *json)
{
	const struct kt_trace_info *info = kt_trace_info(state_of(selection)->roster.trace);

	kt_json_begin_section(json, "selection", '{');
	kt_json_count(json, "from_ns", selection->from_ns - info->begin_ns);
	kt_json_count(json, "to_ns",
		      (selection->has_time ? selection->to_ns : info->end_ns) - info->begin_ns);
	kt_json_known(json, "threads", (int64_t)selection->thread_count, selection->has_threads);
	kt_json_end(json, '}');
}
