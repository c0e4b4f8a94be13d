// SPDX-License-Identifier: BSD-3-Clause
/* kutrace html: the timeline of a trace, as one file. */
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/units.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/edit/inputs.h"
#include "postproc/html/embed.h"
#include "postproc/html/packer.h"
#include "postproc/html/subject.h"

#define DEFAULT_MOST_BYTES (400ULL << 20)

static const char help[] =
	"Usage: kutrace html TRACE [-o FILE] [--from T] [--to T] [--around-trigger] [--max-size SIZE]\n"
	"Write the timeline of TRACE as one HTML file that works offline, and print its path.\n"
	"TRACE may be - for standard input, and with --from or --to, a stream's folder.\n"
	"\n"
	"  -o, --output FILE     where to write; by default TRACE, with .html in place of .trace,\n"
	"                        .json or .json.gz\n" KT_SUBJECT_HELP
	"      --max-size SIZE   refuse to write a larger page; by default 400M, which opens\n"
	"                        within 1 GiB of memory\n"
	"\n" KT_MOMENT_HELP;

struct request {
	struct kt_subject subject;
	uint64_t most_bytes;
};

static int write_page(struct kt_trace *trace, const char *path, uint64_t most_bytes)
{
	bool print_path = !kt_is_stdout(path);
	struct kt_outfile out;
	int err = kt_outfile_open(&out, path);

	if (!err && kt_embed_page(out.stream, trace, most_bytes)) {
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

static int convert(const struct request *request, const char *output)
{
	struct kt_trace *trace;
	int status;

	if (kt_overwrites_input(output, request->subject.input))
		return kt_usage_error(help, "%s is the trace itself; name another file", output);
	trace = kt_subject_open(&request->subject, output);
	if (!trace)
		return KT_EXIT_FAILED;
	status = write_page(trace, output, request->most_bytes);
	kt_trace_close(trace);
	return status;
}

static int convert_beside(const struct request *request)
{
	const char *input = request->subject.input;
	char *output;
	int status;

	if (!strcmp(input, "-"))
		return kt_usage_error(help, "a trace on standard input needs -o FILE");
	if (asprintf(&output, "%.*s.html", kt_trace_stem_length(input), input) < 0) {
		kt_say("out of memory");
		return KT_EXIT_FAILED;
	}
	status = convert(request, output);
	free(output);
	return status;
}

int kt_cmd_html(int argc, char **argv)
{
	static const struct option options[] = {
		{ "output", required_argument, NULL, 'o' },
		KT_SUBJECT_OPTIONS,
		{ "max-size", required_argument, NULL, 'm' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct request request = { .most_bytes = DEFAULT_MOST_BYTES };
	const char *output = NULL;
	int option, status;

	while ((option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1) {
		switch (option) {
		case 'o':
			output = optarg;
			break;
		case 'm':
			if (!kt_parse_size(optarg, &request.most_bytes))
				return kt_usage_error(
					help, "--max-size takes a size such as 800M, not '%s'",
					optarg);
			break;
		default:
			if (!kt_subject_option(&request.subject, help, option, argv, &status))
				return status;
		}
	}
	if (!kt_subject_operand(&request.subject, help, argc, argv))
		return KT_EXIT_USAGE;
	return output ? convert(&request, output) : convert_beside(&request);
}
