// SPDX-License-Identifier: BSD-3-Clause
/* kutrace html: the timeline of a trace, as one file. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/html/packer.h"
#include "postproc/html/page.h"

static const char help[] =
	"Usage: kutrace html TRACE [-o FILE]\n"
	"Write the timeline of TRACE as one HTML file that works offline, and print its path.\n"
	"TRACE may be - for standard input.\n"
	"\n"
	"  -o, --output FILE  where to write; by default TRACE, with .html in place of .trace,\n"
	"                     .json or .json.gz\n";

static bool is_stdin(const char *path)
{
	return !strcmp(path, "-");
}

static bool overwrites_input(const char *output, const char *input)
{
	struct stat st;

	if (is_stdin(input) ? fstat(STDIN_FILENO, &st) : stat(input, &st))
		return false;
	return kt_is_same_file(output, &st);
}

static int write_page(struct kt_trace *trace, const char *path)
{
	bool print_path = !kt_is_stdout(path);
	struct kt_outfile out;
	int err = kt_outfile_open(&out, path);

	if (!err && kt_page_write(out.stream, trace)) {
		kt_outfile_abort(&out);
		return KT_EXIT_FAILED;
	}
	if (!err)
		err = kt_outfile_commit(&out);
	if (err)
		return kt_say_cannot_write(path, err);
	if (!kt_packer_compresses())
		kt_say("this build has no zlib, so the page is not compressed; "
		       "install zlib (Debian: zlib1g-dev) and run make again");
	if (print_path)
		puts(path);
	return kt_finish_stdout(kt_trace_info(trace)->faults ? KT_EXIT_FAILED : KT_EXIT_DONE);
}

static int convert(const char *input, const char *output)
{
	struct kt_trace *trace;
	int status;

	if (overwrites_input(output, input))
		return kt_usage_error(help, "%s is the trace itself; name another file", output);
	if (!kt_page_has_viewer()) {
		kt_say("this build has no viewer, because esbuild was missing; "
		       "install it (Debian: apt install esbuild) and run make again");
		return KT_EXIT_FAILED;
	}
	trace = kt_trace_open(input);
	if (!trace)
		return KT_EXIT_FAILED;
	status = write_page(trace, output);
	kt_trace_close(trace);
	return status;
}

static int convert_beside(const char *input)
{
	char *output;
	int status;

	if (is_stdin(input))
		return kt_usage_error(help, "a trace on standard input needs -o FILE");
	if (asprintf(&output, "%.*s.html", kt_trace_stem_length(input), input) < 0) {
		kt_say("out of memory");
		return KT_EXIT_FAILED;
	}
	status = convert(input, output);
	free(output);
	return status;
}

int kt_cmd_html(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	const char *input, *output = NULL;
	int option;

	while ((option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1) {
		if (option != 'o')
			return kt_usage_option(help, option, argv);
		output = optarg;
	}
	input = kt_usage_operand(help, "TRACE", argc, argv);
	if (!input)
		return KT_EXIT_USAGE;
	return output ? convert(input, output) : convert_beside(input);
}
