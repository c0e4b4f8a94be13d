// SPDX-License-Identifier: BSD-3-Clause
#include "base/message.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/report/diff.h"

static const char help[] =
	"Usage: kutrace diff [--json] [--all] [SELECTOR...] GOOD BAD\n"
	"Says what changed between two traces, largest first. It goes by names and by time in each\n"
	"second, so the traces may differ in ids and in length. Selectors apply to both.\n\n"
	"  -a, --all             list every change, not just the top ones\n"
	"      --json            print everything, as JSON\n\n" KT_SELECTORS_HELP;

static bool report(char *const paths[KT_SIDES], const struct kt_selectors *selectors, bool json,
		   bool all)
{
	struct kt_diff diff = { 0 };
	bool done = kt_diff_make(&diff, paths, selectors);

	if (done && json)
		kt_diff_print_json(&diff, stdout);
	else if (done)
		kt_diff_print_text(&diff, all, stdout);
	for (int side = 0; side < KT_SIDES; side++)
		done = done && !kt_trace_info(diff.sides[side].scope.trace)->faults;
	kt_diff_free(&diff);
	return done;
}

int kt_cmd_diff(int argc, char **argv)
{
	static const struct option options[] = {
		{ "all", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		KT_SELECTOR_OPTIONS,
		{ 0 },
	};
	struct kt_selectors selectors = { 0 };
	bool json = false, all = false;
	int option;

	while ((option = getopt_long(argc, argv, ":ah" KT_SELECTOR_LETTERS, options, NULL)) != -1) {
		if (option == 'a' || option == 'j')
			*(option == 'a' ? &all : &json) = true;
		else if (!kt_is_selector(option))
			return kt_usage_option(help, option, argv);
		else if (!kt_selectors_take(&selectors, help, option, optarg))
			return KT_EXIT_USAGE;
	}
	if (argc - optind < KT_SIDES)
		return kt_usage_error(help, "missing %s", optind == argc ? "GOOD and BAD" : "BAD");
	if (argc - optind > KT_SIDES)
		return kt_usage_error(help, "expected two traces, but got '%s' too",
				      argv[optind + KT_SIDES]);
	if (!strcmp(argv[optind], "-") && !strcmp(argv[optind + 1], "-"))
		return kt_usage_error(help, "only one of the traces can be standard input");
	return kt_finish_stdout(report(argv + optind, &selectors, json, all) ? KT_EXIT_DONE :
									       KT_EXIT_FAILED);
}
