// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>
#include <signal.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/text.h"
#include "base/usage.h"
#include "control/cli/command.h"
#include "control/cli/recording.h"
#include "symbols/namer.h"

static const char help[] =
	"Usage: kutrace snapshot [-o FILE] [--last TIME] [--html]\n"
	"Saves what the running trace holds, and prints the path. The trace goes on, with no gap.\n\n"
	"  -o, --output FILE  where it goes (default: ku_DATE_TIME_HOST_PID.trace)\n"
	"      --last TIME    only this much of it, such as 5s or 200ms\n"
	"      --html         make the timeline too\n";

static int save(const char *path, struct kt_snapshot *snapshot, bool html)
{
	struct kutrace_session *session = kutrace_session_open();
	int status = KT_EXIT_DONE;

	signal(SIGXFSZ, SIG_IGN);
	if (session)
		session->namer = kt_namer();
	if (!session || kt_session_snapshot(session, path, snapshot))
		status = kt_report_failure();
	else if (snapshot->saved_ns < snapshot->last_ns - snapshot->last_ns / 100)
		kt_say("the trace held only %s%s", KT_DURATION(snapshot->saved_ns),
		       session->status.flags & KT_SESSION_WRAPPED ?
			       "; for more, start its ring with --history or a larger --buffer" :
			       "");
	kutrace_session_close(session);
	return status ?: kt_finish_stdout(kt_announce_trace(path, html, stdout));
}

int kt_cmd_snapshot(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "last", required_argument, NULL, 'l' },
		{ "html", no_argument, NULL, 'H' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *output = kt_default_trace_name();
	struct kt_snapshot snapshot = { 0 };
	bool html = false;
	int option;

	while ((option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1) {
		if (option == 'o')
			output = optarg;
		else if (option == 'H')
			html = true;
		else if (option != 'l')
			return kt_usage_option(help, option, argv);
		else if (!kt_usage_duration(help, "--last", optarg, &snapshot.last_ns))
			return KT_EXIT_USAGE;
	}
	if (optind < argc)
		return kt_usage_error(help, "unexpected '%s'; name the file with -o", argv[optind]);
	return save(output, &snapshot, html);
}
