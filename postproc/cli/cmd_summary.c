// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>

#include "base/message.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/report/summary.h"

static const char help[] = "Usage: kutrace summary [--json] [--all] TRACE\n"
			   "Says where the time of each CPU and thread went.\n\n"
			   "  -a, --all   list every thread and call, not just the top ones\n"
			   "      --json  print everything, as JSON\n";

static bool summarize(struct kt_trace *trace, bool json, bool all)
{
	struct kt_summary summary;
	bool done = kt_summary_make(&summary, trace);

	if (done) {
		done = json ? kt_summary_print_json(&summary, stdout) :
			      kt_summary_print_text(&summary, all, stdout);
		if (!done)
			kt_say("out of memory");
	}
	kt_summary_free(&summary);
	return done && !kt_trace_info(trace)->faults;
}

int kt_cmd_summary(int argc, char **argv)
{
	static const struct option options[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	bool json = false, all = false, done;
	struct kt_trace *trace;
	const char *path;
	int option;

	while ((option = getopt_long(argc, argv, ":ah", options, NULL)) != -1) {
		if (option != 'a' && option != 'j')
			return kt_usage_option(help, option, argv);
		all |= option == 'a';
		json |= option == 'j';
	}
	path = kt_usage_operand(help, "TRACE", argc, argv);
	if (!path)
		return KT_EXIT_USAGE;
	trace = kt_trace_open(path);
	done = trace && summarize(trace, json, all);
	kt_trace_close(trace);
	return kt_finish_stdout(done ? KT_EXIT_DONE : KT_EXIT_FAILED);
}
