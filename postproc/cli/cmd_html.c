// SPDX-License-Identifier: BSD-3-Clause
/* kutrace html: the timeline of a trace, as one file. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "base/outfile.h"
#include "base/tempfile.h"
#include "base/text.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/edit/cut.h"
#include "postproc/html/packer.h"
#include "postproc/html/page.h"

static const char help[] =
	"Usage: kutrace html TRACE [-o FILE] [--from T] [--to T] [--around-trigger]\n"
	"Write the timeline of TRACE as one HTML file that works offline, and print its path.\n"
	"TRACE may be - for standard input, and with --from or --to, a stream's folder.\n"
	"\n"
	"  -o, --output FILE     where to write; by default TRACE, with .html in place of .trace,\n"
	"                        .json or .json.gz\n"
	"      --from T, --to T  show only this stretch of time\n"
	"      --around-trigger  show only as much around a snapshot's trigger as opens quickly\n"
	"\n" KT_MOMENT_HELP;

struct request {
	const char *input;
	struct kt_moment from;
	struct kt_moment to;
	bool around_trigger;
};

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

static void note_cut(struct kt_trace *trace, const struct kt_range *range, const char *input)
{
	const struct kt_trace_info *info = kt_trace_info(trace);
	const struct kt_part *last = &range->parts[range->part_count - 1];
	const struct kt_basis *basis = kt_survey_basis(&range->parts->survey);
	uint64_t ns = kt_ticks_to_ns(basis, last->to) - kt_ticks_to_ns(basis, range->parts->from);
	char *whole = strcmp(input, "-") == 0 ? NULL : realpath(input, NULL);

	if (range->skipped_ns || last != &range->files[range->file_count - 1] ||
	    last->to < last->survey.end)
		kt_trace_add_note(
			trace,
			"This page is a cut: it shows %s of %s, from %s on. The whole trace is %s; 'kutrace html --from T --to T' shows any other part.",
			KT_DURATION(ns), KT_DURATION(range->whole_ns),
			KT_DURATION(range->skipped_ns), whole ?: info->path);
	free(whole);
}

static struct kt_trace *open_range(const struct kt_range *range, const char *input)
{
	struct kt_cut_plan plan = { .out = kt_tempfile() };
	struct kt_trace *trace = NULL;

	if (!plan.out) {
		kt_say_tempfile_failed("create");
		return NULL;
	}
	if (kt_cut(range, &plan)) {
		errno = -plan.write_error;
		if (plan.write_error || fflush(plan.out))
			kt_say_tempfile_failed("write");
		else
			trace = kt_trace_open_copy(fileno(plan.out), strcmp(input, "-") == 0 ?
									     "standard input" :
									     input);
	}
	fclose(plan.out);
	if (trace)
		note_cut(trace, range, input);
	return trace;
}

static struct kt_trace *open_cut(const struct request *request, const char *output)
{
	struct kt_inputs inputs = { .replayable = true };
	struct kt_range range = { 0 };
	struct kt_trace *trace = NULL;

	if (kt_inputs_add(&inputs, request->input, output) && kt_range_open(&range, &inputs) &&
	    (request->around_trigger ? kt_range_choose_trigger(&range) :
				       kt_range_choose(&range, request->from, request->to)))
		trace = open_range(&range, request->input);
	kt_range_free(&range);
	kt_inputs_free(&inputs);
	return trace;
}

static int convert(const struct request *request, const char *output)
{
	bool is_cut = request->from.kind || request->to.kind || request->around_trigger;
	struct kt_trace *trace;
	int status;

	if (kt_overwrites_input(output, request->input))
		return kt_usage_error(help, "%s is the trace itself; name another file", output);
	if (!kt_page_has_viewer()) {
		kt_say("this build has no viewer, because esbuild was missing; "
		       "install it (Debian: apt install esbuild) and run make again");
		return KT_EXIT_FAILED;
	}
	trace = is_cut ? open_cut(request, output) : kt_trace_open(request->input);
	if (!trace)
		return KT_EXIT_FAILED;
	status = write_page(trace, output);
	kt_trace_close(trace);
	return status;
}

static int convert_beside(const struct request *request)
{
	const char *input = request->input;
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
		{ "from", required_argument, NULL, 'f' },
		{ "to", required_argument, NULL, 't' },
		{ "around-trigger", no_argument, NULL, 'a' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct request request = { 0 };
	const char *output = NULL;
	char *input;
	int option;

	while ((option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1) {
		if (option == 'o')
			output = optarg;
		else if (option == 'a')
			request.around_trigger = true;
		else if (option != 'f' && option != 't')
			return kt_usage_option(help, option, argv);
		else if (!kt_usage_moment(help, option == 'f' ? "--from" : "--to", optarg,
					  option == 'f' ? &request.from : &request.to))
			return KT_EXIT_USAGE;
	}
	if (request.around_trigger && (request.from.kind || request.to.kind))
		return kt_usage_error(help, "--around-trigger chooses its own --from and --to");
	request.input = kt_usage_operand(help, "TRACE", argc, argv);
	if (!request.input)
		return KT_EXIT_USAGE;
	/* A folder's page goes beside it, however the shell completed its name. */
	input = argv[optind];
	for (size_t len = strlen(input); len > 1 && input[len - 1] == '/'; len--)
		input[len - 1] = '\0';
	return output ? convert(&request, output) : convert_beside(&request);
}
