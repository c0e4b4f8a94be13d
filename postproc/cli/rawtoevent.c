// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/usage.h"
#include "postproc/classic/filters.h"
#include "postproc/read/trace.h"

static const char help[] =
	"usage: rawtoevent [FILE] > EVENTS\n"
	"       rawtoevent --version\n"
	"\n"
	"Writes a .trace file as KUtrace's event text, in time order. With no FILE, or\n"
	"with -, it reads standard input. A large trace spills to a file in $TMPDIR.\n"
	"\n"
	"  rawtoevent run.trace | eventtospan \"My title\" > run.json\n";

int main(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	const char *path;
	struct kt_trace *trace;
	int status = KT_EXIT_FAILED;
	int option;

	if (kt_asks_version(argc, argv))
		return kt_show_version("rawtoevent");
	option = getopt_long(argc, argv, ":h", options, NULL);
	if (option != -1)
		return kt_usage_option(help, option, argv);
	path = optind == argc ? "-" : kt_usage_operand(help, "trace file", argc, argv);
	if (!path)
		return KT_EXIT_USAGE;
	if (!strcmp(path, "-") && isatty(STDIN_FILENO))
		return kt_usage_error(help, "standard input is a terminal; name a trace file");
	trace = kt_trace_open(path);
	if (!trace)
		return KT_EXIT_FAILED;
	if (kt_trace_info(trace)->cpus)
		status = kt_trace_to_events(trace, stdout);
	else
		kt_say("%s has GPU markers alone, and KUtrace's formats have no place for them; use 'kutrace gpu' or 'kutrace html'",
		       kt_trace_info(trace)->path);
	kt_trace_close(trace);
	return kt_finish_stdout(status);
}
