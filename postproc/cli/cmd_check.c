// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>

#include "base/message.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/report/check.h"

static const char help[] =
	"Usage: kutrace check [--json] TRACE\n"
	"Verifies every checksum, that entries and returns match, and that spans tile\n"
	"every CPU and thread. Ends with PASS (status 0) or FAIL (status 1).\n";

int kt_cmd_check(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	bool json = false, passed;
	struct kt_trace *trace;
	const char *path;
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) == 'j')
		json = true;
	if (option != -1)
		return kt_usage_option(help, option, argv);
	path = kt_usage_operand(help, "TRACE", argc, argv);
	if (!path)
		return KT_EXIT_USAGE;
	trace = kt_trace_open(path);
	passed = trace && kt_check(trace, json, stdout);
	if (!trace && !json)
		printf("FAIL %s\n", path);
	kt_trace_close(trace);
	return kt_finish_stdout(passed ? KT_EXIT_DONE : KT_EXIT_FAILED);
}
