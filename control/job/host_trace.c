// SPDX-License-Identifier: BSD-3-Clause
#include "control/job/host_trace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "base/text.h"
#include "codec/codec.h"
#include "control/cli/recording.h"

#define COLLECT_NS (250 * KT_MS)

/*
 * Packets are on the raw clock and events on the counter, so an error in the rate between them
 * grows all through a job. It is measured over this time, and again while slices are few.
 */
#define CALIBRATION_NS (50 * KT_MS)
#define RECALIBRATION_FACTOR 8
#define MOST_RECALIBRATED_SLICES 128

/* An ending has an entry for each slice, so it grows too dear to write every second. */
#define MOST_SEALED_SLICES 4096

/* Each job's keeper holds a shared lock, so that the one that started the session outlasts them. */
static bool take_session(struct kt_host_trace *trace, const struct kutrace_options *options)
{
	trace->session = kutrace_session_open();
	if (!trace->session) {
		kt_say("recording the job with no kernel events, so without causes: %s",
		       kutrace_error());
		return false;
	}
	flock(trace->session->fd, LOCK_SH);
	if (kt_start_or_join(trace->session, options, true)) {
		if (trace->session->own)
			nanosleep(&(struct timespec){ 0, CALIBRATION_NS }, NULL);
		return !kt_session_refresh(trace->session);
	}
	kt_say("so the job is recorded with no kernel events");
	kutrace_session_close(trace->session);
	trace->session = NULL;
	return false;
}

static bool start_stream(struct kt_host_trace *trace)
{
	struct kt_stream_plan plan = { .file = trace->claim.path,
				       .leader = &trace->claim.leader,
				       .totals = &trace->totals };

	plan.encoder = trace->encoder = kt_encoder_new();
	trace->streamer = kt_streamer_start(trace->session, &plan);
	if (!trace->streamer)
		return false;
	/* Packets can only follow a slice. */
	kt_streamer_catch_up(trace->streamer);
	trace->calibrated_slices = 1;
	return kt_streamer_reel(trace->streamer)->slices;
}

static bool start_packets_alone(struct kt_host_trace *trace)
{
	const struct kt_leader *leader = &trace->claim.leader;
	int err = kt_gpu_file_adopt(&trace->packets_alone, leader->path, leader->fd,
				    (off_t)leader->bytes);

	/* An empty chunk gives a resumed file its end again. */
	if (!err && leader->bytes)
		err = kt_gpu_file_append(&trace->packets_alone, "", 0);
	if (err)
		kt_say("cannot write %s: %s; give --job another folder", leader->path,
		       strerror(err));
	return !err;
}

static void close_file(struct kt_host_trace *trace)
{
	kt_streamer_free(trace->streamer);
	trace->streamer = NULL;
	kt_encoder_free(trace->encoder);
	free(trace->packets_alone.path);
	if (!trace->has_members)
		unlink(trace->claim.path);
	kt_claim_release(&trace->claim);
	kt_inbox_close(&trace->inbox);
}

bool kt_host_trace_open(struct kt_host_trace *trace, const char *folder,
			const struct kt_job_place *place, const struct kutrace_options *options)
{
	bool has_kernel;

	*trace = (struct kt_host_trace){ 0 };
	if (!kt_inbox_open(&trace->inbox))
		return false;
	has_kernel = take_session(trace, options);
	if (!kt_claim_file(&trace->claim, folder, place,
			   has_kernel ? &trace->session->status : NULL)) {
		kt_inbox_close(&trace->inbox);
		return false;
	}
	trace->has_members = trace->claim.leader.bytes;
	if (has_kernel ? start_stream(trace) : start_packets_alone(trace))
		return true;
	close_file(trace);
	return false;
}

static bool write_chunk(struct kt_host_trace *trace, const void *packets, size_t bytes)
{
	int err = trace->streamer ?
			  -kt_reel_add_packets(kt_streamer_reel(trace->streamer), packets, bytes) :
			  kt_gpu_file_append(&trace->packets_alone, packets, bytes);

	if (err && err != trace->write_error)
		kt_say("cannot write %s: %s; the ranks' records wait in %s until that works again",
		       trace->claim.path, strerror(err), trace->inbox.path);
	trace->write_error = err;
	return !err;
}

/* How many of @bytes of packets fit one chunk. */
static size_t chunk_bytes(const char *packets, size_t bytes)
{
	size_t taken = 0;

	while (taken < bytes && taken + KT_PACKET_MAX_BYTES <= KT_CHUNK_MAX_BYTES)
		taken += ((const struct kt_gpu_packet *)(const void *)(packets + taken))->bytes;
	return taken;
}

static void write_inbox(struct kt_host_trace *trace)
{
	struct kt_inbox *inbox = &trace->inbox;
	size_t done = 0;

	while (done < inbox->bytes) {
		size_t bytes = chunk_bytes(inbox->packets + done, inbox->bytes - done);

		if (!write_chunk(trace, inbox->packets + done, bytes))
			break;
		done += bytes;
	}
	inbox->bytes -= done;
	if (done)
		memmove(inbox->packets, inbox->packets + done, inbox->bytes);
}

static void seal(struct kt_host_trace *trace)
{
	struct kt_reel *reel = trace->streamer ? kt_streamer_reel(trace->streamer) : NULL;

	if (reel && (trace->is_threatened || reel->slices <= MOST_SEALED_SLICES))
		kt_reel_seal(reel);
}

static void recalibrate(struct kt_host_trace *trace, size_t least_slices)
{
	struct kt_reel *reel = kt_streamer_reel(trace->streamer);

	if (reel->slices < least_slices || reel->slices > MOST_RECALIBRATED_SLICES)
		return;
	trace->calibrated_slices = reel->slices;
	if (kt_reel_recalibrate(reel, &trace->session->status.stop))
		kt_say("cannot write to the first slices of %s; 'kutrace check' says whether it is damaged",
		       trace->claim.path);
}

/* A reader counts the packets that it meets within the time of the slices before them. */
static void write_all(struct kt_host_trace *trace)
{
	bool is_empty;

	do {
		is_empty = kt_inbox_collect(&trace->inbox);
		if (trace->streamer)
			kt_streamer_catch_up(trace->streamer);
		write_inbox(trace);
	} while (!is_empty && !trace->write_error);
}

void kt_host_trace_step(struct kt_host_trace *trace)
{
	uint64_t now_ns = kt_read_clock(CLOCK_MONOTONIC), written = trace->totals.bytes;

	if (now_ns - trace->collected_ns >= COLLECT_NS) {
		trace->collected_ns = now_ns;
		if (!kt_inbox_collect(&trace->inbox) && !trace->write_error)
			write_all(trace);
	}
	if (trace->streamer && kt_streamer_step(trace->streamer)) {
		if (trace->totals.bytes == written)
			return;
		recalibrate(trace, trace->calibrated_slices * RECALIBRATION_FACTOR);
	}
	write_inbox(trace);
	seal(trace);
}

void kt_host_trace_brace(struct kt_host_trace *trace)
{
	trace->is_threatened = true;
	write_all(trace);
	seal(trace);
}

void kt_host_trace_add_member(struct kt_host_trace *trace, const struct kt_gpu_packet *packet)
{
	trace->has_members |= write_chunk(trace, packet, packet->bytes);
	seal(trace);
}

bool kt_host_trace_close(struct kt_host_trace *trace)
{
	write_all(trace);
	if (trace->streamer) {
		recalibrate(trace, 0);
		kt_streamer_finish(trace->streamer);
		trace->streamer = NULL;
	}
	if (trace->totals.lost)
		kt_say("%s events were lost, because the ring went round before they could be written; use a faster disk or a larger --buffer",
		       KT_COUNT(trace->totals.lost));
	if (trace->write_error)
		kt_say("%s lacks the last of the ranks' records; make room there before the next job",
		       trace->claim.path);
	close_file(trace);
	return trace->has_members;
}

bool kt_host_trace_release(struct kt_host_trace *trace, bool waits)
{
	struct kutrace_session *session = trace->session;

	if (session && session->own) {
		if (flock(session->fd, LOCK_EX | (waits ? 0 : LOCK_NB)) && errno == EWOULDBLOCK)
			return false;
		kutrace_session_discard(session);
	}
	kutrace_session_close(session);
	trace->session = NULL;
	return true;
}
