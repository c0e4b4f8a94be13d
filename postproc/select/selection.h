/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What selectors come to in one trace. Ids, names and the end are known only after a play, so
 * a command that plays the trace once has it played beforehand, if the selectors need that:
 *
 *	trace = kt_open_to_select(path, &selectors);
 *	selection = kt_select(&selectors, &trace);
 *
 * A command that plays it twice anyway lets the selection watch the first play:
 *
 *	selection = kt_selection_new(&selectors, trace);
 *	kt_trace_play(trace, ...);	its sink calls kt_selection_span()
 *	kt_selection_settle(selection);
 *
 * Either way the selection then holds for every play of that trace, and for its threads.
 */
#ifndef KT_SELECT_SELECTION_H
#define KT_SELECT_SELECTION_H

#include "base/json.h"
#include "postproc/gpu/gpu.h"
#include "postproc/select/selectors.h"

struct kt_selection {
	/* On the trace's axis. Without a selector of time, @to_ns is UINT64_MAX. */
	uint64_t from_ns;
	uint64_t to_ns;
	uint64_t at_ns; /* if @has_at; it lies between those two */
	bool has_at;
	bool has_time;
	bool has_threads;
	size_t thread_count; /* if @has_threads: at least 1 */
};

/* Like kt_trace_open(), but replayable if the selectors need that. */
struct kt_trace *kt_open_to_select(const char *path, const struct kt_selectors *selectors);

/*
 * Leaves *@trace ready to be played, which may take opening it anew. Returns NULL, having said
 * why and what the trace has instead; close *@trace either way. @selectors must outlive it.
 */
struct kt_selection *kt_select(const struct kt_selectors *selectors, struct kt_trace **trace);
void kt_selection_free(struct kt_selection *selection);

/* The first returns NULL and the last false, having said why. Settle before reopening. */
struct kt_selection *kt_selection_new(const struct kt_selectors *selectors, struct kt_trace *trace);
void kt_selection_span(struct kt_selection *selection, const struct kt_span *span);
bool kt_selection_settle(struct kt_selection *selection);

/* Without a selector of threads these are always true, even for NULL and for an idle thread. */
bool kt_selects(const struct kt_selection *selection, const struct kt_thread *thread);
bool kt_selects_gpu_thread(const struct kt_selection *selection,
			   const struct kt_gpu_thread *thread);
bool kt_selects_gpu_process(const struct kt_selection *selection,
			    const struct kt_gpu_process *process);

static inline bool kt_selects_time(const struct kt_selection *selection, uint64_t ns)
{
	return ns >= selection->from_ns && ns < selection->to_ns;
}

/* How much of a stretch lies in the selected time. */
static inline uint64_t kt_selected_ns(const struct kt_selection *selection, uint64_t start,
				      uint64_t end)
{
	start = kt_later(start, selection->from_ns);
	end = kt_earlier(end, selection->to_ns);
	return start < end ? end - start : 0;
}

/* Lists the selected threads on stderr, for a command that wanted fewer and has said so. */
void kt_selection_list(const struct kt_selection *selection);

/* "Selected: 3 threads of redis-server (17), 1.00 s from 2.000000s on", or nothing if all is. */
void kt_print_selection(const struct kt_selection *selection, FILE *out);

/* The member "selection", after the play. Its times count from the start of the window. */
void kt_print_selection_json(const struct kt_selection *selection, struct kt_json *json);

#endif
