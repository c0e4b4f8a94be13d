// SPDX-License-Identifier: BSD-3-Clause
/* The spans that lie between two points: frequencies, samples, locks and queues. */
#include "postproc/classic/builder.h"

#include <stdlib.h>

#define SHORTEST_LOCK_UNITS 25
#define RASPBERRY_CPUS 4
#define LOCK_PREFIX_BYTES (sizeof("try_") - 1)

static const struct kt_clean_name frequency_name = KT_CLEAN_NAME(KT_FREQUENCY_NAME);

/* Starts the next at this line. Returns false if that ends none, being the first. */
static bool end_stretch(struct kt_stretch *stretch, const struct kt_line *line,
			struct kt_json_span *out)
{
	bool was_open = stretch->open;

	out->start = stretch->start;
	out->duration = line->time - stretch->start;
	*stretch = (struct kt_stretch){ line->time, line->arg, true };
	return was_open && out->duration;
}

static void set_frequency(struct kt_builder *b, uint32_t cpu, const struct kt_line *line)
{
	struct kt_stretch *stretch = &b->cpus[cpu].frequency;
	struct kt_json_span out = {
		.cpu = (int32_t)cpu,
		.event = KT_EV_FREQUENCY,
		.arg = line->event == KT_CL_NEW_FREQUENCY ? stretch->arg : line->arg,
		.name = &frequency_name,
	};

	b->cpus[cpu].new_frequency = line->event == KT_CL_NEW_FREQUENCY;
	if (end_stretch(stretch, line, &out))
		kt_json_add(&b->json, &out);
}

void kt_builder_on_frequency(struct kt_builder *b, const struct kt_line *line)
{
	if (line->event != KT_CL_NEW_FREQUENCY || !strstr(b->json.cpu_model.text, "Raspberry")) {
		set_frequency(b, line->cpu, line);
		return;
	}
	/* Its CPUs share one clock. */
	for (uint32_t cpu = 0; cpu < RASPBERRY_CPUS; cpu++) {
		if (b->cpus[cpu].seen)
			set_frequency(b, cpu, line);
	}
}

void kt_builder_end_frequencies(struct kt_builder *b)
{
	const struct kt_line end = { .time = b->last_time, .event = KT_CL_NEW_FREQUENCY };

	for (uint32_t cpu = 0; cpu < KT_MAX_CPUS; cpu++) {
		if (b->cpus[cpu].new_frequency)
			set_frequency(b, cpu, &end);
	}
}

void kt_builder_on_sample(struct kt_builder *b, const struct kt_line *line)
{
	struct kt_json_span out = {
		.cpu = (int32_t)line->cpu,
		.pid = (int32_t)line->pid,
		.rpc = (int32_t)b->threads[line->pid].rpc,
		.event = (int32_t)line->event,
		.arg = line->arg,
		.name = &line->name,
	};

	if (end_stretch(&b->cpus[line->cpu].sample, line, &out))
		kt_json_add(&b->json, &out);
}

static void put_lock_span(struct kt_builder *b, const struct kt_line *line, struct kt_json_span out)
{
	bool waited = line->event == KT_CL_LOCK_ACQUIRE;
	size_t prefix = line->name.len < LOCK_PREFIX_BYTES ? 0 : LOCK_PREFIX_BYTES;
	struct kt_clean_name name;

	if (out.duration < SHORTEST_LOCK_UNITS)
		return;
	kt_name_set(&name, waited ? "~" : "=");
	kt_name_append(&name, line->name.text + prefix, line->name.len - prefix,
		       KT_NAME_LIMIT_BYTES);
	out.duration--;
	out.event = waited ? KT_CL_LOCK_WAIT_SPAN : KT_CL_LOCK_HELD_SPAN;
	out.name = &name;
	kt_json_add(&b->json, &out);
}

/* A try and an acquisition each open a stretch, which only the next event in that order ends. */
void kt_builder_on_lock(struct kt_builder *b, const struct kt_line *line)
{
	uint32_t id = line->arg & KT_LOW_16, key = line->pid << 16 | id;
	struct kt_json_span out = {
		.cpu = KT_NO_ROW, .pid = (int32_t)line->pid, .rpc = KT_NO_ROW, .arg = id
	};
	void **slot = kt_map_slot(&b->locks, &key, sizeof(key));
	struct kt_stretch *stretch = slot ? *slot ?: calloc(1, sizeof(*stretch)) : NULL;
	bool follows;

	if (!stretch) {
		b->machine->out_of_memory = true;
		return;
	}
	*slot = stretch;
	follows = stretch->arg + 1 == line->event;
	if (end_stretch(stretch, line, &out) && follows)
		put_lock_span(b, line, out);
	stretch->arg = line->event;
}

void kt_builder_on_queue(struct kt_builder *b, const struct kt_line *line)
{
	struct kt_line point = *line;

	kt_name_printf(&point.name, "%s(%u)", line->event == KT_CL_ENQUEUE ? "enq" : "deq",
		       line->arg);
	if (!b->queues[line->arg & KT_LOW_16].len)
		kt_name_printf(&b->queues[line->arg & KT_LOW_16], "queue(%u)",
			       line->arg & KT_LOW_16);
	kt_builder_put_point(b, &point);
	b->threads[line->pid].queue_event = line->event;
	b->threads[line->pid].queue = line->arg & KT_LOW_16;
}

void kt_builder_change_rpc(struct kt_builder *b, const struct kt_line *line)
{
	struct kt_classic_thread *thread = &b->threads[line->pid];
	uint32_t rpc = line->arg & KT_LOW_16;
	struct kt_stretch *stay = &b->queued[rpc];

	if (thread->queue_event == KT_CL_ENQUEUE && thread->rpc)
		b->queued[thread->rpc] = (struct kt_stretch){ line->time, thread->queue, true };
	if (thread->queue_event == KT_CL_DEQUEUE && stay->open && stay->start < line->time) {
		kt_json_add(&b->json, &(struct kt_json_span){
					      .start = stay->start,
					      .duration = line->time - stay->start,
					      .cpu = KT_NO_ROW,
					      .pid = KT_NO_ROW,
					      .rpc = (int32_t)rpc,
					      .event = KT_CL_ENQUEUE,
					      .arg = stay->arg,
					      .name = &b->queues[stay->arg],
				      });
		stay->open = false;
	}
	thread->queue_event = 0;
	thread->rpc = rpc;
}
