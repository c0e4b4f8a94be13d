// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>
#include <signal.h>
#include <unistd.h>

#include "base/message.h"
#include "base/usage.h"
#include "postproc/classic/filters.h"

static const char help[] =
	"usage: eventtospan [TITLE] < EVENTS > JSON\n"
	"       eventtospan --version\n"
	"\n"
	"Turns KUtrace's event text into its span JSON, in time order. Text from KUtrace's\n"
	"own rawtoevent must pass through 'LC_ALL=C sort -n' first. A large input spills\n"
	"to a file in $TMPDIR.\n"
	"\n"
	"  rawtoevent run.trace | eventtospan \"My title\" > run.json\n";

int main(int argc, char **argv)
{
	static const struct option options[] = { { "help", no_argument, NULL, 'h' }, { 0 } };
	const char *title;
	int option;

	/* A closed pipe ends the filter quietly, even if its parent ignores the signal. */
	signal(SIGPIPE, SIG_DFL);
	if (kt_asks_version(argc, argv))
		return kt_show_version("eventtospan");
	option = getopt_long(argc, argv, ":h", options, NULL);
	if (option != -1)
		return kt_usage_option(help, option, argv);
	title = optind == argc ? "" : kt_usage_operand(help, "title", argc, argv);
	if (!title)
		return KT_EXIT_USAGE;
	if (isatty(STDIN_FILENO))
		return kt_usage_error(help,
				      "standard input is a terminal; pipe event text in, as in "
				      "'rawtoevent FILE | eventtospan'");
	return kt_finish_stdout(kt_events_to_spans(STDIN_FILENO, title, stdout));
}
