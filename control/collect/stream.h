/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Follows the running trace to disk, from the present on. The ring waits for nobody, so a disk
 * that is slow or full costs a gap, whose events are counted. Failures are said here.
 */
#ifndef KT_COLLECT_STREAM_H
#define KT_COLLECT_STREAM_H

#include "base/clock.h"
#include "control/collect/reel.h"

/* How often kt_streamer_step() wants to be called. */
#define KT_STREAM_POLL_NS (20 * KT_MS)

#define KT_STREAM_PREFIX "stream"

struct kt_stream_totals {
	uint64_t events; /* written */
	uint64_t lost; /* in gaps */
	uint64_t bytes;
	uint64_t files;
};

struct kt_stream_plan {
	const char *file; /* one file, or else NULL and the next four */
	const char *folder; /* which is made if need be */
	uint64_t rotate_bytes; /* these three are 0 for their defaults */
	uint64_t rotate_ns;
	uint64_t quota_bytes;
	const struct kt_leader *leader; /* if @file is open already, or NULL */
	struct kt_encoder *encoder; /* or NULL */
	struct kt_stream_totals *totals; /* added to; it may be in shared memory */
};

struct kt_streamer;

/* Returns NULL unless a trace is running and the place can be written. */
struct kt_streamer *kt_streamer_start(struct kutrace_session *session,
				      const struct kt_stream_plan *plan);

/* Writes what is due, if anything. Returns false once the stream cannot go on. */
bool kt_streamer_step(struct kt_streamer *streamer);

/* The same, and all up to the present is due. */
bool kt_streamer_catch_up(struct kt_streamer *streamer);

/* The open file, for what else goes into it. */
struct kt_reel *kt_streamer_reel(struct kt_streamer *streamer);

/* Writes the rest, and frees it. Returns false if the stream had ended early, or its end is missing. */
bool kt_streamer_finish(struct kt_streamer *streamer);

/* Frees it, or NULL, without writing the rest. */
void kt_streamer_free(struct kt_streamer *streamer);

#endif
