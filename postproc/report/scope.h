/* SPDX-License-Identifier: BSD-3-Clause */
/* What offcpu, profile, latency and diff have in common: a trace, and the part that was selected. */
#ifndef KT_REPORT_SCOPE_H
#define KT_REPORT_SCOPE_H

#include "postproc/select/selection.h"
#include "postproc/stacks/stacks.h"

struct kt_offcpu;
struct kt_cpu_profile;
struct kt_latencies;

struct kt_scope {
	struct kt_sink sink;
	struct kt_trace *trace;
	struct kt_machine *m; /* a report that runs out of memory sets its flag */
	struct kt_selection *selection;
	struct kt_stacks *stacks; /* or NULL */

	/* The reports to make, in one play. Each enters itself here. */
	struct kt_offcpu *offcpu;
	struct kt_cpu_profile *profile;
	struct kt_latencies *latency;
};

/* These two return false having said why. Close the scope either way, after its reports. */
bool kt_scope_open(struct kt_scope *scope, const char *path, const struct kt_selectors *selectors,
		   bool with_stacks);
bool kt_scope_play(struct kt_scope *scope);
void kt_scope_close(struct kt_scope *scope);

/* The length of the selected time, after the play. */
uint64_t kt_scope_ns(const struct kt_scope *scope);

/* The trace's heading and the selection. In JSON they open an object, which the end closes. */
void kt_scope_print_heading(const struct kt_scope *scope, FILE *out);
void kt_scope_begin_json(const struct kt_scope *scope, struct kt_json *json);
void kt_scope_end_json(struct kt_json *json);

/* "redis-server (17)". Returns the columns used. */
int kt_put_thread(const struct kt_trace *trace, const struct kt_thread *thread, FILE *out);

/* The members "tid", "pid" and "name". */
void kt_json_thread(struct kt_json *json, const struct kt_trace *trace,
		    const struct kt_thread *thread);

/* The name of the idle threads too, for which NULL may stand. It may be built in @buffer. */
const char *kt_thread_name(const struct kt_trace *trace, const struct kt_thread *thread,
			   char buffer[KT_TASK_NAME_BYTES + 1]);
#define KT_THREAD_NAME(trace, thread) \
	kt_thread_name(trace, thread, (char[KT_TASK_NAME_BYTES + 1]){ 0 })

#define KT_FRAME_LABEL(trace, frame) \
	kt_trace_label(trace, (frame).kind, (frame).id, (char[KT_LABEL_BYTES]){ 0 })

/* Whether a wait's or a waker's frame says more than user mode or kernel. */
static inline bool kt_is_place(struct kt_frame frame)
{
	return frame.kind != KT_USER && frame.kind != KT_KERNEL;
}

/* A frame with nothing but what its label shows, so that it can be part of a key. */
static inline struct kt_frame kt_plain_frame(enum kt_kind kind, uint32_t id)
{
	bool has_id = (kind <= KT_SOFTIRQ && kind != KT_SWAPIN) || kind == KT_IOCTL ||
		      kind == KT_RECLAIM;

	return (struct kt_frame){ .id = has_id ? id : 0, .kind = kind };
}

#endif
