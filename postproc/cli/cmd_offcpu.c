// SPDX-License-Identifier: BSD-3-Clause
#include <stdio.h>

#include "base/message.h"
#include "base/text.h"
#include "base/units.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/report/offcpu.h"
#include "postproc/report/stack_options.h"
#include "postproc/select/needs.h"

static const char help[] =
	"Usage: kutrace offcpu [--json | --folded | --svg] [OPTION...] [SELECTOR...] TRACE\n"
	"Says where threads were blocked or waited for a CPU, for what, and who ended the wait.\n\n" KT_STACK_OPTIONS_HELP
	"  -u, --user-threads-only, -k, --kernel-threads-only\n"
	"  -m, --min-block-time N, -M, --max-block-time N\n"
	"                        count only waits of at least, or at most, N microseconds\n\n" KT_SELECTORS_HELP;

static int take_limit(int option, uint64_t *ns)
{
	char with_unit[KT_NUMBER_BYTES];

	snprintf(with_unit, sizeof(with_unit), "%s us", optarg);
	if (kt_parse_duration(with_unit, ns) || kt_parse_duration(optarg, ns))
		return KT_GO_ON;
	return kt_usage_error(help, "-%c takes microseconds, or a time such as 5ms, not '%s'",
			      option, optarg);
}

static int report(const char *path, const struct kt_stack_options *options,
		  const struct kt_offcpu_filter *filter)
{
	int status = KT_EXIT_FAILED;
	struct kt_offcpu offcpu;
	struct kt_scope scope;

	if (kt_scope_open(&scope, path, &options->selectors, true) &&
	    kt_needs_kernel_events(scope.trace, "offcpu")) {
		kt_offcpu_init(&offcpu, &scope, filter);
		if (kt_scope_play(&scope))
			status = kt_offcpu_write(&offcpu, &options->view);
		kt_offcpu_free(&offcpu);
	}
	kt_scope_close(&scope);
	return status;
}

int kt_cmd_offcpu(int argc, char **argv)
{
	static const struct option long_options[] = {
		KT_STACK_OPTIONS,
		{ "user-threads-only", no_argument, NULL, 'u' },
		{ "kernel-threads-only", no_argument, NULL, 'k' },
		{ "min-block-time", required_argument, NULL, 'm' },
		{ "max-block-time", required_argument, NULL, 'M' },
		{ 0 },
	};
	struct kt_offcpu_filter filter = { .most_ns = UINT64_MAX };
	struct kt_stack_options options = { 0 };
	int option, status = KT_GO_ON;
	const char *path;

	while ((option = getopt_long(argc, argv, KT_STACK_LETTERS "ukm:M:", long_options, NULL)) !=
	       -1) {
		if (option == 'u')
			filter.hide_kernel = true;
		else if (option == 'k')
			filter.hide_user = true;
		else if (option == 'm' || option == 'M')
			status = take_limit(option,
					    option == 'm' ? &filter.least_ns : &filter.most_ns);
		else
			status = kt_stack_options_take(&options, help, option, argv);
		if (status != KT_GO_ON)
			return status;
	}
	if (filter.hide_user && filter.hide_kernel)
		return kt_usage_error(help, "choose one of -u and -k");
	if (filter.least_ns > filter.most_ns)
		return kt_usage_error(help, "-m is more than -M, so no wait could count");
	path = kt_stack_options_finish(&options, help, argc, argv);
	return path ? report(path, &options, &filter) : KT_EXIT_USAGE;
}
