// SPDX-License-Identifier: BSD-3-Clause
#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>

#include "base/message.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/report/gpu.h"

#define DEFAULT_GAPS 10

static const char help[] =
	"Usage: kutrace gpu [--json] [--all] [--runs] [--gaps N] TRACE\n"
	"Says what the GPUs ran, how long launches took to start, and why the GPUs sat idle.\n\n"
	"  -a, --all     list every row and cause, not just the top ones, and give names whole\n"
	"      --gaps N  explain the N largest idle gaps of each device\n"
	"      --runs    also list every run on a device, in order of start\n"
	"      --json    print everything, as JSON\n";

static bool report_on(struct kt_trace *trace, const struct kt_gpu_options *options, bool json)
{
	struct kt_gpu_report report;
	bool done = kt_gpu_report_make(&report, trace, options);

	if (done) {
		done = json ? kt_gpu_report_print_json(&report, stdout) :
			      kt_gpu_report_print_text(&report, stdout);
		if (!done && !report.runs.failed)
			kt_say("out of memory");
	}
	kt_gpu_report_free(&report);
	return done && !kt_trace_info(trace)->faults;
}

static bool parse_count(const char *text, size_t *count)
{
	char *end;

	*count = strtoul(text, &end, 10);
	return isdigit((unsigned char)*text) && !*end;
}

int kt_cmd_gpu(int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "all", no_argument, NULL, 'a' },  { "gaps", required_argument, NULL, 'g' },
		{ "runs", no_argument, NULL, 'r' }, { "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' }, { 0 },
	};
	struct kt_gpu_options options = { .gaps = DEFAULT_GAPS };
	bool json = false, done;
	struct kt_trace *trace;
	const char *path;
	int option;

	while ((option = getopt_long(argc, argv, ":ah", long_options, NULL)) != -1) {
		if (option != 'a' && option != 'g' && option != 'r' && option != 'j')
			return kt_usage_option(help, option, argv);
		if (option == 'g' && !parse_count(optarg, &options.gaps))
			return kt_usage_error(help, "--gaps takes a whole number, not '%s'",
					      optarg);
		options.all |= option == 'a';
		options.all_gaps |= option == 'a' || option == 'g';
		options.runs |= option == 'r';
		json |= option == 'j';
	}
	path = kt_usage_operand(help, "TRACE", argc, argv);
	if (!path)
		return KT_EXIT_USAGE;
	trace = kt_trace_open_replayable(path);
	done = trace && report_on(trace, &options, json);
	kt_trace_close(trace);
	return kt_finish_stdout(done ? KT_EXIT_DONE : KT_EXIT_FAILED);
}
