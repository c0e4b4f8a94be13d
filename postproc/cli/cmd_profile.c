// SPDX-License-Identifier: BSD-3-Clause
#include "base/message.h"
#include "postproc/cli/command.h"
#include "postproc/report/cpu_profile.h"
#include "postproc/report/stack_options.h"
#include "postproc/select/needs.h"

static const char help[] =
	"Usage: kutrace profile [--json | --folded | --svg] [OPTION...] [SELECTOR...] TRACE\n"
	"Says where threads used CPU time: exactly for calls, faults and interrupts, and by\n"
	"samples for functions.\n\n" KT_STACK_OPTIONS_HELP "\n" KT_SELECTORS_HELP;

static int report(const char *path, const struct kt_stack_options *options)
{
	int status = KT_EXIT_FAILED;
	struct kt_cpu_profile profile;
	struct kt_scope scope;

	if (kt_scope_open(&scope, path, &options->selectors, true) &&
	    kt_needs_kernel_events(scope.trace, "profile")) {
		kt_cpu_profile_init(&profile, &scope);
		if (kt_scope_play(&scope))
			status = kt_cpu_profile_write(&profile, &options->view);
		kt_cpu_profile_free(&profile);
	}
	kt_scope_close(&scope);
	return status;
}

int kt_cmd_profile(int argc, char **argv)
{
	static const struct option long_options[] = { KT_STACK_OPTIONS, { 0 } };
	struct kt_stack_options options = { 0 };
	const char *path;
	int option;

	while ((option = getopt_long(argc, argv, KT_STACK_LETTERS, long_options, NULL)) != -1) {
		int status = kt_stack_options_take(&options, help, option, argv);

		if (status != KT_GO_ON)
			return status;
	}
	path = kt_stack_options_finish(&options, help, argc, argv);
	return path ? report(path, &options) : KT_EXIT_USAGE;
}
