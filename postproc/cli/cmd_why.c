// SPDX-License-Identifier: BSD-3-Clause
#include "base/message.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/why/verdict.h"

static const char help[] =
	"Usage: kutrace why [--mark LABEL | --request ID] [OPTION...] [SELECTOR...] TRACE\n"
	"Follows the critical path of an interval, and ranks the causes that add up to it. Of many\n"
	"intervals, it explains the slowest and contrasts that with the median. With neither option\n"
	"it explains the one selected thread, or else a snapshot's trigger.\n\n"
	"      --mark LABEL      from a mark LABEL to /LABEL; * and ? are wild\n"
	"      --request ID      a request, by its id or its name\n"
	"      --path            also list the path's steps, in order of time\n"
	"  -a, --all             list every cause, not just the top ones\n"
	"      --json            print everything, as JSON\n\n" KT_SELECTORS_HELP;

struct manner {
	bool json, all, path;
};

static bool answer(struct kt_question *question, struct kt_trace *trace, struct manner manner)
{
	struct kt_verdict verdict = { 0 };
	bool done = kt_question_ask(question, trace) && kt_verdict_reach(&verdict, question);

	if (done && manner.json)
		kt_verdict_print_json(&verdict, manner.path, stdout);
	else if (done)
		kt_verdict_print_text(&verdict, manner.all, manner.path, stdout);
	kt_verdict_free(&verdict);
	kt_question_free(question);
	return done && !kt_trace_info(trace)->faults;
}

int kt_cmd_why(int argc, char **argv)
{
	static const struct option options[] = {
		{ "mark", required_argument, NULL, 'm' },
		{ "request", required_argument, NULL, 'r' },
		{ "path", no_argument, NULL, 'P' },
		{ "all", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		KT_SELECTOR_OPTIONS,
		{ 0 },
	};
	struct kt_selectors selectors = { 0 };
	struct kt_question question = { .selectors = &selectors };
	struct manner manner = { 0 };
	struct kt_trace *trace;
	const char *path;
	int option;
	bool done;

	while ((option = getopt_long(argc, argv, ":ah" KT_SELECTOR_LETTERS, options, NULL)) != -1) {
		if (kt_is_selector(option)) {
			if (!kt_selectors_take(&selectors, help, option, optarg))
				return KT_EXIT_USAGE;
		} else if (option == 'm' || option == 'r') {
			if (question.mark || question.request)
				return kt_usage_error(help, "give one --mark or one --request");
			*(option == 'm' ? &question.mark : &question.request) = optarg;
		} else if (option != 'a' && option != 'j' && option != 'P') {
			return kt_usage_option(help, option, argv);
		}
		manner.all |= option == 'a';
		manner.json |= option == 'j';
		manner.path |= option == 'P';
	}
	path = kt_usage_operand(help, "TRACE", argc, argv);
	if (!path)
		return KT_EXIT_USAGE;
	trace = kt_trace_open_replayable(path);
	done = trace && answer(&question, trace, manner);
	kt_trace_close(trace);
	return kt_finish_stdout(done ? KT_EXIT_DONE : KT_EXIT_FAILED);
}
