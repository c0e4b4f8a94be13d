/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Event text on its way to span JSON. to_spans.c feeds the lines to the span builder,
 * and spans.c, derived.c and messages.c write what comes of them. Its times are in classic units.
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

struct kt_rpc_point {
	struct kt_clean_name name;
	uint32_t arg;
};

/* A packet that one side has seen, and that waits for the other to see the same hash. */
struct kt_packet_note {
	struct kt_rpc_point rpc; /* of one that is being sent */
	uint64_t time; /* of one that has arrived */
	uint32_t hash;
	bool open;
};

#define KT_PACKET_NOTES 4096

struct kt_classic_thread {
	struct kt_clean_name name;
	struct kt_clean_name label; /* "name.pid"; empty until it has a name */
	struct kt_clean_name history; /* its timed names, joined by '+' */
	struct kt_arc wakeup;
	struct kt_stretch arrival; /* of a message that no RPC point has claimed */
	struct kt_rpc_point latest_rpc; /* with an id */
	uint32_t rpc;
	uint32_t queue_event; /* since its last change of RPC, or 0 */
	uint32_t queue;
	uint32_t next_renamed;
	bool renamed;
	bool seen; /* running or woken */
};

struct kt_classic_cpu {
	struct kt_arc ipi;
	struct kt_stretch frequency;
	struct kt_stretch sample;
	const struct kt_reason *stored_reason; /* of the latest mon_st aimed at it */
	uint64_t return_time; /* of a folded call that is still open */
	uint64_t point_end; /* no span starts before the point that split it has ended */
	struct kt_stretch held_switch; /* until the scheduler returns; its arg is the pid */
	uint32_t exit_units; /* from its low-power state */
	uint32_t return_value;
	uint32_t return_ipc;
	uint8_t return_kind;
	bool in_folded_call;
	bool low_power;
	bool new_frequency; /* the open stretch has its MHz already */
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
	uint32_t last_renamed; /* heads a list of pids, which 0 ends */
	bool as_kutrace; /* the text is from its recorder, and gets the spans of its eventtospan3 */

	/* For the spans that the builder's current step ends. */
	uint32_t ipc;
	const struct kt_reason *reason;

	struct kt_catalog catalog;
	struct kt_classic_cpu cpus[KT_MAX_CPUS];
	struct kt_classic_thread threads[KT_PIDS];
	struct kt_stretch queued[KT_PIDS]; /* by RPC */
	struct kt_clean_name queues[KT_PIDS];
	struct kt_packet_note packets_in[KT_PACKET_NOTES]; /* these two by hash */
	struct kt_packet_note packets_out[KT_PACKET_NOTES];
	struct kt_map locks; /* struct kt_stretch, by thread and lock */
};

/* The builder's sink. */
void kt_builder_put_span(struct kt_sink *sink, const struct kt_span *span);

void kt_builder_put_point(struct kt_builder *b, const struct kt_line *line);

/* Starts @arc at this line, unless it is open already. */
void kt_builder_open_arc(struct kt_builder *b, struct kt_arc *arc, const struct kt_line *line);

void kt_builder_close_arc(struct kt_builder *b, struct kt_arc *arc, int32_t event,
			  const struct kt_line *line);

/* Ends the arcs that aim at the thread and the CPU of this call or return. */
static inline void kt_builder_close_arcs(struct kt_builder *b, const struct kt_line *line)
{
	if (b->threads[line->pid].wakeup.open)
		kt_builder_close_arc(b, &b->threads[line->pid].wakeup, KT_CL_WAKEUP_ARC, line);
	if (b->cpus[line->cpu].ipi.open)
		kt_builder_close_arc(b, &b->cpus[line->cpu].ipi, KT_CL_IPI_ARC, line);
}

/* KUtrace's estimate of how long a CPU takes to wake from the state of this MWAIT hint. */
uint32_t kt_idle_exit_units(uint32_t hint);

void kt_builder_on_frequency(struct kt_builder *b, const struct kt_line *line);
void kt_builder_end_frequencies(struct kt_builder *b);
void kt_builder_on_sample(struct kt_builder *b, const struct kt_line *line);
void kt_builder_on_lock(struct kt_builder *b, const struct kt_line *line);
void kt_builder_on_queue(struct kt_builder *b, const struct kt_line *line);
void kt_builder_change_rpc(struct kt_builder *b, const struct kt_line *line);

void kt_builder_on_packet(struct kt_builder *b, const struct kt_line *line);
void kt_builder_note_rpc(struct kt_builder *b, const struct kt_line *line);

void kt_builder_name_thread(struct kt_builder *b, const struct kt_line *line);
void kt_builder_put_row_labels(struct kt_builder *b);

#endif
