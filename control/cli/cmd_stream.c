// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>
#include <signal.h>

#include "base/message.h"
#include "base/text.h"
#include "base/usage.h"
#include "codec/codec.h"
#include "control/cli/command.h"
#include "control/cli/recording.h"
#include "control/collect/stream.h"

static const char help[] =
	"Usage: kutrace stream -o FOLDER [OPTION...]\n"
	"Writes the trace to compressed files in FOLDER, until a signal such as Ctrl-C ends it.\n"
	"It follows the running trace, or else starts a ring of its own.\n\n"
	"  -o, --output FOLDER\n"
	"      --for TIME          end after this long, such as 8h\n"
	"      --rotate-size SIZE  begin a new file after this much (default: 256M)\n"
	"      --rotate-time TIME  or after this long (default: 1h)\n"
	"      --quota SIZE        remove the oldest files to stay within this (default: 4G)\n\n"
	"For a ring of its own:\n" KT_START_HELP;

struct request {
	struct kutrace_options options;
	struct kt_stream_plan plan;
	uint64_t duration_ns;
};

static bool follow(struct kutrace_session *session, const struct request *request,
		   const sigset_t *signals)
{
	static const struct timespec poll = { 0, KT_STREAM_POLL_NS };
	uint64_t until = kt_read_clock(CLOCK_MONOTONIC) + request->duration_ns;
	struct kt_streamer *streamer = kt_streamer_start(session, &request->plan);
	const struct kt_stream_totals *totals = request->plan.totals;
	bool whole;

	if (!streamer)
		return false;
	while (sigtimedwait(signals, NULL, &poll) < 0 && kt_streamer_step(streamer))
		if (request->duration_ns && kt_read_clock(CLOCK_MONOTONIC) >= until)
			break;
	whole = kt_streamer_finish(streamer);
	kt_say("wrote %s events as %s in %s file%s; %s lost", KT_COUNT(totals->events),
	       KT_SIZE(totals->bytes), KT_COUNT(totals->files), totals->files == 1 ? "" : "s",
	       KT_COUNT(totals->lost));
	return whole;
}

static int stream(const struct request *request)
{
	struct kutrace_session *session = kutrace_session_open();
	int status = KT_EXIT_FAILED;
	sigset_t signals;

	kt_hold_signals(&signals, NULL);
	sigdelset(&signals, SIGCHLD);
	if (!session)
		return kt_report_failure();
	if (kt_start_or_join(session, &request->options, false)) {
		status = follow(session, request, &signals) ? KT_EXIT_DONE : KT_EXIT_FAILED;
		if (session->own)
			kutrace_session_discard(session);
	}
	kutrace_session_close(session);
	return status;
}

static int take_option(struct request *request, int option, char **argv)
{
	struct kt_stream_plan *plan = &request->plan;
	bool good = true;

	if (option == 'o')
		plan->folder = optarg;
	else if (option == 'f')
		good = kt_usage_duration(help, "--for", optarg, &request->duration_ns);
	else if (option == 't')
		good = kt_usage_duration(help, "--rotate-time", optarg, &plan->rotate_ns);
	else if (option == 's')
		good = kt_usage_size(help, "--rotate-size", optarg, &plan->rotate_bytes);
	else if (option == 'q')
		good = kt_usage_size(help, "--quota", optarg, &plan->quota_bytes);
	else
		return kt_take_start_option(help, option, argv, &request->options);
	return good ? KT_GO_ON : KT_EXIT_USAGE;
}

int kt_cmd_stream(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "for", required_argument, NULL, 'f' },
		{ "rotate-size", required_argument, NULL, 's' },
		{ "rotate-time", required_argument, NULL, 't' },
		{ "quota", required_argument, NULL, 'q' },
		KT_START_OPTIONS,
		{ 0 },
	};
	struct kt_stream_totals totals = { 0 };
	struct request request = { { sizeof(request.options), .ring = true },
				   .plan.totals = &totals };
	int option, status;

	while ((option = getopt_long(argc, argv, ":o:b:h", options, NULL)) != -1) {
		status = take_option(&request, option, argv);
		if (status != KT_GO_ON)
			return status;
	}
	if (optind < argc)
		return kt_usage_error(help, "unexpected '%s'", argv[optind]);
	if (!request.plan.folder)
		return kt_usage_error(help, "missing -o FOLDER");
	request.plan.encoder = kt_encoder_new_or_say();
	status = stream(&request);
	kt_encoder_free(request.plan.encoder);
	return status;
}
