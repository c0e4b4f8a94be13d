// SPDX-License-Identifier: BSD-3-Clause
#include "base/message.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/report/latency.h"

static const char help[] =
	"Usage: kutrace latency [--json] [--all] [--of WHAT,...] [SELECTOR...] TRACE\n"
	"Gives percentiles and histograms of how long things took, and when the worst were.\n\n"
	"      --of WHAT,...     only these, each with its histogram: a name such as fsync or\n"
	"                        'send*', or one of calls, faults, interrupts, runqueue, marks,\n"
	"                        periods, requests, queues, locks, holds, ioctls, gpu_calls and\n"
	"                        gpu_work\n"
	"  -a, --all             list every row, not just the top ones\n"
	"      --json            print everything, as JSON\n\n" KT_SELECTORS_HELP;

static bool take_word(struct kt_latency_filter *filter, const char *word)
{
	for (int kind = 0; kind < KT_LATENCY_KINDS; kind++) {
		if (!strcmp(word, kt_latency_words[kind].key)) {
			filter->kinds |= 1U << kind;
			return true;
		}
	}
	if (!*word || filter->name_count == KT_MAX_LATENCY_NAMES) {
		kt_usage_error(help, "--of takes up to %d names, none of them empty",
			       KT_MAX_LATENCY_NAMES);
		return false;
	}
	filter->names[filter->name_count++] = word;
	return true;
}

static bool take_words(struct kt_latency_filter *filter, char *list)
{
	while (list)
		if (!take_word(filter, strsep(&list, ",")))
			return false;
	return true;
}

static bool report(struct kt_scope *scope, const struct kt_latency_filter *filter, bool json,
		   bool all)
{
	struct kt_latencies latency;
	bool done;

	kt_latencies_init(&latency, scope, filter);
	done = kt_scope_play(scope) && kt_latencies_have_all_asked(&latency);
	if (done && json)
		kt_latencies_print_json(&latency, stdout);
	else if (done)
		kt_latencies_print_text(&latency, all, stdout);
	kt_latencies_free(&latency);
	return done && !kt_trace_info(scope->trace)->faults;
}

int kt_cmd_latency(int argc, char **argv)
{
	static const struct option options[] = {
		{ "of", required_argument, NULL, 'o' },
		{ "all", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		KT_SELECTOR_OPTIONS,
		{ 0 },
	};
	struct kt_latency_filter filter = { 0 };
	struct kt_selectors selectors = { 0 };
	bool json = false, all = false, done;
	struct kt_scope scope;
	const char *path;
	int option;

	while ((option = getopt_long(argc, argv, ":ah" KT_SELECTOR_LETTERS, options, NULL)) != -1) {
		if (option == 'a' || option == 'j')
			*(option == 'a' ? &all : &json) = true;
		else if (option != 'o' && !kt_is_selector(option))
			return kt_usage_option(help, option, argv);
		else if (option == 'o' ? !take_words(&filter, optarg) :
					 !kt_selectors_take(&selectors, help, option, optarg))
			return KT_EXIT_USAGE;
	}
	path = kt_usage_operand(help, "TRACE", argc, argv);
	if (!path)
		return KT_EXIT_USAGE;
	done = kt_scope_open(&scope, path, &selectors, false) && report(&scope, &filter, json, all);
	kt_scope_close(&scope);
	return kt_finish_stdout(done ? KT_EXIT_DONE : KT_EXIT_FAILED);
}
