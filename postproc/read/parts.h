/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Plays runs of slices at the same time, each into a sink of its own, for a sink that only
 * adds things up. A span that crosses from one part to the next comes in two pieces.
 */
#ifndef KT_READ_PARTS_H
#define KT_READ_PARTS_H

#include "format/splice.h"
#include "postproc/read/trace.h"

struct kt_part_ops {
	/* A sink for @part, which another thread will feed. NULL if memory runs out. */
	struct kt_sink *(*make)(struct kt_trace *part);
	/* For each thread that lived across the cut, and then once for all the rest. */
	kt_succeed_fn *succeed;
	void (*add)(struct kt_sink *sink, struct kt_sink *later);
	void (*free)(struct kt_sink *later);
};

/*
 * As kt_trace_play(), but the machine's anomalies are not counted. A part is used only if it
 * met no fault and began in the very state that the one before it reached. If not, or if the
 * trace is short or a pipe, @sink itself is fed those slices.
 */
int kt_trace_play_in_parts(struct kt_trace *trace, struct kt_sink *sink,
			   const struct kt_part_ops *ops);

#endif
