// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/progress.h"
#include "base/usage.h"
#include "postproc/classic/either.h"
#include "postproc/classic/filters.h"

static const char help[] =
	"usage: rawtoevent [FILE [-v] [-h] [-maxblock N]] > EVENTS\n"
	"       rawtoevent --version\n"
	"\n"
	"Writes a .trace file, ours or KUtrace's, as KUtrace's event text, in time order.\n"
	"With no FILE, or with -, it reads standard input. A large trace spills to a file\n"
	"in $TMPDIR. These are for KUtrace's files:\n"
	"\n"
	"  -v           add comments on the file and its clock\n"
	"  -h           add each word of the file as a comment, in hexadecimal\n"
	"  -maxblock N  read only the first N blocks\n"
	"\n"
	"  rawtoevent run.trace | eventtospan \"My title\" > run.json\n";

static bool parse_count(const char *text, uint32_t *count)
{
	char *end;
	unsigned long long value = strtoull(text, &end, 10);

	*count = value < UINT32_MAX ? (uint32_t)value : UINT32_MAX;
	return *text >= '0' && *text <= '9' && !*end && value;
}

static int convert(const char *path, const struct kt_raw_options *options)
{
	int status = KT_EXIT_FAILED;
	struct kt_either input;

	if (!kt_either_open(&input, path))
		return KT_EXIT_FAILED;
	if (input.raw) {
		status = kt_raw_to_events(input.raw, options, stdout);
	} else if (kt_trace_info(input.trace)->cpus) {
		if (options->verbose || options->hex || options->max_blocks != UINT32_MAX)
			kt_say("-v, -h and -maxblock are for KUtrace's raw files, and do nothing to this one");
		status = kt_trace_to_events(input.trace, stdout);
	} else {
		kt_say("%s has GPU markers alone, and KUtrace's formats have no place for them; use 'kutrace gpu' or 'kutrace html'",
		       kt_trace_info(input.trace)->path);
	}
	kt_either_close(&input);
	return kt_finish_stdout(status);
}

int main(int argc, char **argv)
{
	static const struct option known[] = {
		{ "help", no_argument, NULL, 'H' },
		{ "maxblock", required_argument, NULL, 'm' },
		{ 0 },
	};
	struct kt_raw_options options = { .max_blocks = UINT32_MAX };
	const char *path;
	int option;

	/* A closed pipe ends the filter quietly, even if its parent ignores the signal. */
	signal(SIGPIPE, SIG_DFL);
	if (kt_asks_version(argc, argv))
		return kt_show_version("rawtoevent");
	kt_progress_allow();
	while ((option = getopt_long_only(argc, argv, ":vh", known, NULL)) != -1) {
		if (option == 'v')
			options.verbose = true;
		else if (option == 'h' && argc > 2)
			options.hex = true;
		else if (option != 'm')
			return kt_usage_option(help, option == 'H' ? 'h' : option, argv);
		else if (!parse_count(optarg, &options.max_blocks))
			return kt_usage_error(help, "-maxblock takes a number from 1, not '%s'",
					      optarg);
	}
	path = optind == argc ? "-" : kt_usage_operand(help, "trace file", argc, argv);
	if (!path)
		return KT_EXIT_USAGE;
	if (!strcmp(path, "-") && isatty(STDIN_FILENO))
		return kt_usage_error(help, "standard input is a terminal; name a trace file");
	return convert(path, &options);
}
