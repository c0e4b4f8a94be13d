// SPDX-License-Identifier: BSD-3-Clause
#include <unistd.h>

#include "base/message.h"
#include "base/usage.h"
#include "postproc/spans/arguments.h"
#include "postproc/spans/filter.h"

static const char help[] =
	"usage: spantoprof [-row | -group] [-all] [-v] < JSON > JSON\n"
	"       spantoprof --version\n"
	"\n"
	"Turns KUtrace's span JSON into a profile. The spans of each CPU, thread and RPC are\n"
	"summed by name and laid end to end from time 0: execution, largest first, then waits,\n"
	"then idle time. PC samples, frequency and locks each start again from 0.\n"
	"\n"
	"  -row    a row for each CPU, thread and RPC; the default\n"
	"  -group  averages of like-named rows: by elapsed time, in powers of two, and of all\n"
	"  -all    with -group, keep the groups of one row too\n"
	"  -v      accepted, and changes nothing\n";

enum {
	ROW = 1,
	GROUP = 2,
	ALL = 4
};

int main(int argc, char **argv)
{
	static const char *const options[] = { "-row", "-group", "-all", "-v", NULL };
	static const struct kt_filter_syntax syntax = { "spantoprof", help, .options = options };
	enum kt_profile_rows rows = KT_PROFILE_EACH_ROW;
	struct kt_filter_arguments given;

	if (!kt_filter_start(&syntax, argc, argv, &given))
		return given.status;
	if ((given.options & ROW) && (given.options & GROUP))
		return kt_usage_error(help, "choose one of -row and -group");
	if (given.options & GROUP)
		rows = given.options & ALL ? KT_PROFILE_ALL_GROUPS : KT_PROFILE_GROUPS;
	return kt_finish_stdout(kt_profile_spans(STDIN_FILENO, rows, stdout));
}
