// SPDX-License-Identifier: BSD-3-Clause
#include <getopt.h>

#include "base/message.h"
#include "base/usage.h"
#include "postproc/cli/command.h"
#include "postproc/job/scheduler.h"
#include "postproc/job/stragglers.h"
#include "postproc/job/task.h"

static const char help[] =
	"Usage: kutrace stragglers [OPTION...] DIR\n"
	"Names the ranks of a distributed job that the others waited for: at what cost, in which\n"
	"steps, and why. For a hang, it names the rank that never arrived. DIR holds the traces of\n"
	"\"kutrace record --job\", or a PyTorch profile of each rank.\n\n"
	"      --step LABEL      the marks of steps; * and ? are wild (default: step, ProfilerStep#N)\n"
	"  -a, --all             list every rank and host, not just the top ones\n"
	"      --json            print everything, as JSON\n" KT_SCHEDULER_HELP
	"      --task            do one file's share of the work, from standard input, for a scheduler\n";

static int report(const char *directory, const struct kt_stragglers_options *options, bool json,
		  bool all)
{
	struct kt_stragglers *job = kt_stragglers_find(directory, options);
	bool is_sound;

	if (!job)
		return KT_EXIT_FAILED;
	if (json) {
		kt_stragglers_print_problems(job);
		kt_stragglers_print_json(job, stdout);
	} else {
		kt_stragglers_print_text(job, all, stdout);
	}
	is_sound = !job->problems.count;
	kt_stragglers_free(job);
	return kt_finish_stdout(is_sound ? KT_EXIT_DONE : KT_EXIT_FAILED);
}

int kt_cmd_stragglers(int argc, char **argv)
{
	static const struct option options[] = {
		{ "step", required_argument, NULL, 's' },
		{ "all", no_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "task", no_argument, NULL, 't' },
		{ "scheduler", required_argument, NULL, 'S' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	struct kt_stragglers_options wishes = { 0 };
	bool json = false, all = false;
	const char *directory, *scheduler = NULL;
	char *helper[KT_SCHEDULER_WORDS];
	int option;

	while ((option = getopt_long(argc, argv, ":ah", options, NULL)) != -1) {
		if (option == 't' && argc == 2)
			return kt_finish_stdout(kt_job_task_serve(stdin, stdout) ? KT_EXIT_DONE :
										   KT_EXIT_FAILED);
		if (option == 't')
			return kt_usage_error(help, "--task takes no other arguments");
		if (option == 's' && !*optarg)
			return kt_usage_error(help, "--step needs a label");
		if (option == 's')
			wishes.step = optarg;
		else if (option == 'S')
			scheduler = optarg;
		else if (option != 'a' && option != 'j')
			return kt_usage_option(help, option, argv);
		all |= option == 'a';
		json |= option == 'j';
	}
	directory = kt_usage_operand(help, "DIR", argc, argv);
	wishes.helper = kt_scheduler_helper(helper, scheduler, directory);
	return directory ? report(directory, &wishes, json, all) : KT_EXIT_USAGE;
}
