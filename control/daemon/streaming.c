// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/streaming.h"

#include <signal.h>

#include "base/message.h"
#include "codec/codec.h"
#include "control/cli/recording.h"
#include "format/event.h"

#define RETRY_NS (10 * KT_SECOND)

static int stream(struct kt_daemon *daemon)
{
	static const struct timespec poll = { 0, KT_STREAM_POLL_NS };
	const struct kt_stream_config *config = &daemon->config.stream;
	struct kutrace_session *session = kutrace_session_open();
	struct kt_stream_plan plan = {
		.folder = config->folder,
		.rotate_bytes = config->rotate_bytes,
		.rotate_ns = config->rotate_ns,
		.quota_bytes = config->quota_bytes,
		.totals = &daemon->stream_news->totals,
	};
	struct kt_streamer *streamer;
	sigset_t signals;

	if (!session)
		return kt_report_failure();
	plan.encoder = kt_encoder_new_or_say();
	kt_make_folder(config->folder, 0700);
	streamer = kt_streamer_start(session, &plan);
	if (!streamer)
		return KT_EXIT_FAILED;
	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	while (sigtimedwait(&signals, NULL, &poll) < 0 && kt_streamer_step(streamer))
		daemon->stream_news->alive_ns = kt_read_clock(CLOCK_MONOTONIC);
	/* It is no failure of the stream if somebody stopped the ring. */
	if (kt_streamer_finish(streamer) || kt_session_attach(session) ||
	    session->status.session != daemon->ring.id)
		return KT_EXIT_DONE;
	return KT_EXIT_FAILED;
}

static void fail(struct kt_daemon *daemon)
{
	daemon->failures[KT_FAILED_STREAM]++;
	daemon->stream_retry_ns = daemon->now_ns + RETRY_NS;
}

bool kt_streaming_poll(struct kt_daemon *daemon)
{
	struct kt_child *child = &daemon->streamer;
	int status;

	child->alive_ns = kt_later(child->alive_ns, daemon->stream_news->alive_ns);
	if (kt_child_reap(daemon, child, &status) && status)
		fail(daemon);
	if (!child->pid && daemon->config.stream.folder[0] && daemon->ring.id &&
	    !daemon->is_ending && daemon->now_ns >= daemon->stream_retry_ns &&
	    !kt_child_start(daemon, child, "writing the stream", stream, SIGTERM))
		fail(daemon);
	return child->pid;
}

void kt_streaming_interrupt(struct kt_daemon *daemon)
{
	if (daemon->streamer.pid)
		kill(daemon->streamer.pid, SIGTERM);
	daemon->stream_retry_ns = 0;
}
