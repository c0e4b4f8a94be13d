// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/builder.h"

#include "base/array.h"

#define SHORTEST_WAIT_UNITS 10
#define SHORTEST_EXIT_UNITS 10

static const struct kt_clean_name idle_name = KT_CLEAN_NAME(KT_IDLE_NAME);
static const struct kt_clean_name low_power_name = KT_CLEAN_NAME("-idlelp-");
static const struct kt_clean_name exit_name = KT_CLEAN_NAME("-c-exit-");
static const struct kt_clean_name sched_name = KT_CLEAN_NAME(KT_SCHED_NAME);
static const struct kt_clean_name lost_name = KT_CLEAN_NAME(KT_LOST_NAME);
static const struct kt_clean_name offline_name = KT_CLEAN_NAME(KT_OFFLINE_NAME);
static const struct kt_clean_name wakeup_name = KT_CLEAN_NAME("-wakeup-");
static const struct kt_clean_name ipi_name = KT_CLEAN_NAME("-ipi-");

static bool describe_wait(const struct kt_builder *b, const struct kt_span *span,
			  struct kt_json_span *out)
{
	const struct kt_reason *reason = span->kind == KT_BLOCKED ? b->reason : &kt_reason_cpu;

	if (span->kind == KT_UNKNOWN || !reason || !b->threads[out->pid].seen ||
	    out->duration < SHORTEST_WAIT_UNITS)
		return false;
	out->start++;
	out->duration--;
	out->ipc = 0;
	out->event = reason->event;
	out->name = &reason->name;
	return true;
}

static void describe_gap(const struct kt_span *span, struct kt_json_span *out)
{
	out->pid = out->rpc = KT_NO_ROW;
	out->ipc = 0;
	out->event = span->kind == KT_OFFLINE ? KT_CL_OFFLINE_SPAN : KT_CL_LOST_SPAN;
	out->name = span->kind == KT_OFFLINE ? &offline_name : &lost_name;
}

static void describe_execution(struct kt_builder *b, const struct kt_span *span,
			       struct kt_json_span *out)
{
	struct kt_classic_thread *thread = &b->threads[out->pid];

	if (span->kind == KT_SCHED) {
		out->event = (int32_t)b->sched_event;
		out->name = &sched_name;
	} else if (span->kind < KT_KERNEL) {
		out->event = (int32_t)b->catalog.entries[span->id].event;
		out->name = &b->catalog.entries[span->id].name;
		out->arg = span->flags & KT_SPAN_FIRST ? span->arg : 0;
		out->retval = (uint32_t)span->value;
	} else if (span->kind == KT_IDLE) {
		out->event = KT_CL_USER;
		out->arg = b->cpus[span->cpu].low_power;
		out->name = out->arg ? &low_power_name : &idle_name;
		out->ipc = out->arg ? 0 : out->ipc; /* the counters stood still */
	} else {
		if (!thread->label.len)
			kt_name_with_pid(&thread->label, KT_UNKNOWN_NAME, (uint32_t)out->pid);
		out->event = KT_CL_USER + out->pid;
		out->name = &thread->label;
	}
}

uint32_t kt_idle_exit_units(uint32_t hint)
{
	static const uint16_t by_state[] = { 20, 330, 1330, 1660, 3000, 6000 };
	static const uint16_t by_hint[] = { [0x01] = 100, [0xfe] = 20, [0xff] = 1330 };

	if (hint < ARRAY_SIZE(by_hint) && by_hint[hint])
		return by_hint[hint];
	return hint >> 4 < ARRAY_SIZE(by_state) ? by_state[hint >> 4] : 25000;
}

/* Cuts the estimated time of waking from the end of low-power idle. */
static void put_idle_exit(struct kt_builder *b, struct kt_json_span *idle)
{
	struct kt_json_span out = {
		.duration = kt_earlier(b->cpus[idle->cpu].exit_units, idle->duration),
		.cpu = idle->cpu,
		.event = KT_CL_IDLE_EXIT_SPAN,
		.name = &exit_name,
	};

	if (out.duration < SHORTEST_EXIT_UNITS)
		return;
	idle->duration -= out.duration;
	out.start = idle->start + idle->duration;
	kt_json_add(&b->json, &out);
}

void kt_builder_put_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct kt_builder *b = container_of(sink, struct kt_builder, sink);
	uint32_t pid = span->thread ? span->thread->task.tid : 0;
	struct kt_json_span out = {
		.start = span->start,
		.duration = span->end - span->start,
		.cpu = span->cpu,
		.pid = (int32_t)pid,
		.rpc = (int32_t)b->threads[pid].rpc,
		.ipc = b->ipc,
	};

	if (span->cpu == KT_NO_CPU) {
		if (!describe_wait(b, span, &out))
			return;
	} else if (span->thread) {
		out.start = kt_later(span->start, b->cpus[span->cpu].point_end);
		out.duration = span->end > out.start ? span->end - out.start : 0;
		describe_execution(b, span, &out);
		if (out.name == &low_power_name && !(span->flags & KT_SPAN_UNFINISHED))
			put_idle_exit(b, &out);
		if (!out.duration)
			return;
	} else if (b->cpus[span->cpu].seen) {
		describe_gap(span, &out);
	} else {
		return;
	}
	kt_json_add(&b->json, &out);
}

void kt_builder_put_point(struct kt_builder *b, const struct kt_line *line)
{
	struct kt_json_span out = {
		.start = line->time,
		.duration = 1,
		.cpu = (int32_t)line->cpu,
		.pid = (int32_t)line->pid,
		.rpc = (int32_t)b->threads[line->pid].rpc,
		.event = (int32_t)line->event,
		.arg = line->arg,
		.retval = line->retval,
		.ipc = b->ipc,
		.name = &line->name,
	};

	kt_json_add(&b->json, &out);
}

void kt_builder_open_arc(struct kt_builder *b, struct kt_arc *arc, const struct kt_line *line)
{
	bool between_threads = line->event == KT_EV_WAKEUP;

	if (arc->open)
		return;
	*arc = (struct kt_arc){
		.start = line->time,
		.cpu = (int32_t)line->cpu,
		.pid = between_threads ? (int32_t)line->pid : KT_NO_ROW,
		.rpc = between_threads ? (int32_t)b->threads[line->pid].rpc : KT_NO_ROW,
		.open = true,
	};
}

void kt_builder_close_arc(struct kt_builder *b, struct kt_arc *arc, int32_t event,
			  const struct kt_line *line)
{
	struct kt_json_span out = {
		.start = arc->start,
		.duration = line->time - arc->start,
		.cpu = arc->cpu,
		.pid = arc->pid,
		.rpc = arc->rpc,
		.event = event,
		.arg = line->cpu,
		.retval = event == KT_CL_WAKEUP_ARC ? line->pid : 0,
		.name = event == KT_CL_WAKEUP_ARC ? &wakeup_name : &ipi_name,
	};

	arc->open = false;
	kt_json_add(&b->json, &out);
}

static bool has_had_name(const struct kt_classic_thread *thread, const struct kt_clean_name *name)
{
	for (const char *at = thread->history.text; (at = strstr(at, name->text)) && *at; at++) {
		bool starts = at == thread->history.text || at[-1] == '+';

		if (starts && (at[name->len] == '+' || !at[name->len]))
			return true;
	}
	return false;
}

void kt_builder_name_thread(struct kt_builder *b, const struct kt_line *line)
{
	uint32_t pid = line->arg & KT_LOW_16;
	struct kt_classic_thread *thread = &b->threads[pid];

	if (!pid || (line->time == KT_TIMELESS && thread->label.len))
		return;
	thread->name = line->name;
	kt_name_with_pid(&thread->label, line->name.text, pid);
	if (line->time == KT_TIMELESS || !line->name.len || has_had_name(thread, &line->name))
		return;
	if (thread->history.len && !thread->renamed) {
		thread->renamed = true;
		thread->next_renamed = b->last_renamed;
		b->last_renamed = pid;
	}
	if (thread->renamed)
		kt_name_append(&thread->history, "+", 1, KT_NAME_LIMIT_BYTES);
	kt_name_append(&thread->history, line->name.text, line->name.len, KT_NAME_LIMIT_BYTES);
}

void kt_builder_put_row_labels(struct kt_builder *b)
{
	struct kt_clean_name label;
	struct kt_json_span out = {
		.start = b->first_time,
		.duration = 1,
		.event = KT_CL_ROW_LABEL,
		.name = &label,
	};

	for (uint32_t pid = b->last_renamed; pid; pid = b->threads[pid].next_renamed) {
		out.pid = (int32_t)pid;
		kt_name_with_pid(&label, b->threads[pid].history.text, pid);
		kt_json_add(&b->json, &out);
	}
}
