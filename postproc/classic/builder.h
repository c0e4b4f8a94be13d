/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Event text on its way to span JSON. to_spans.c feeds the lines to the span builder,
 * and spans.c and derived.c write what comes of them. The builder's times are in classic units.
 */
#ifndef KT_CLASSIC_BUILDER_H
#define KT_CLASSIC_BUILDER_H

#include "base/map.h"
#include "format/machine.h"
#include "postproc/classic/catalog.h"
#include "postproc/classic/json.h"

/* A wakeup or an IPI whose target has not yet made a call or a return. */
struct kt_arc {
	uint64_t start;
	int32_t cpu;
	int32_t pid;
	int32_t rpc;
	bool open;
};

/* The time since a point, which a later one will make a span of. */
struct kt_stretch {
	uint64_t start;
	uint32_t arg;
	bool open;
};

struct kt_classic_thread {
	struct kt_clean_name name;
	struct kt_clean_name label; /* "name.pid"; empty until it has a name */
	struct kt_clean_name history; /* its timed names, joined by '+' */
	struct kt_arc wakeup;
	uint32_t rpc;
	uint32_t queue_event; /* since its last change of RPC, or 0 */
	uint32_t queue;
	bool renamed;
	bool seen; /* running or woken */
};

struct kt_classic_cpu {
	struct kt_arc ipi;
	struct kt_stretch frequency;
	struct kt_stretch sample;
	const struct kt_reason *stored_reason; /* of the latest mon_st aimed at it */
	uint64_t return_time; /* of a folded call that is still open */
	uint32_t return_value;
	uint32_t return_ipc;
	uint8_t return_kind;
	bool in_folded_call;
	bool low_power;
	bool seen;
};

/* Most of this is never touched, and so takes no memory. */
struct kt_builder {
	struct kt_sink sink;
	struct kt_machine *machine;
	struct kt_json json;
	uint64_t events;
	uint64_t first_time;
	uint64_t last_time;
	uint32_t sched_event;

	/* For the spans that the builder's current step ends. */
	uint32_t ipc;
	const struct kt_reason *reason;

	struct kt_catalog catalog;
	struct kt_classic_cpu cpus[KT_MAX_CPUS];
	struct kt_classic_thread threads[KT_PIDS];
	struct kt_stretch queued[KT_PIDS]; /* by RPC */
	struct kt_clean_name queues[KT_PIDS];
	struct kt_map locks; /* struct kt_stretch, by thread and lock */
};

/* The builder's sink. */
void kt_builder_put_span(struct kt_sink *sink, const struct kt_span *span);

void kt_builder_put_point(struct kt_builder *b, const struct kt_line *line);

/* Starts @arc at this line, unless it is open already. */
void kt_builder_open_arc(struct kt_builder *b, struct kt_arc *arc, const struct kt_line *line);

/* Ends the arcs that aim at the thread and the CPU of this call or return. */
void kt_builder_close_arcs(struct kt_builder *b, const struct kt_line *line);

void kt_builder_on_frequency(struct kt_builder *b, const struct kt_line *line);
void kt_builder_on_sample(struct kt_builder *b, const struct kt_line *line);
void kt_builder_on_lock(struct kt_builder *b, const struct kt_line *line);
void kt_builder_on_queue(struct kt_builder *b, const struct kt_line *line);
void kt_builder_change_rpc(struct kt_builder *b, const struct kt_line *line);

void kt_builder_name_thread(struct kt_builder *b, const struct kt_line *line);
void kt_builder_put_row_labels(struct kt_builder *b);

#endif
