// SPDX-License-Identifier: BSD-3-Clause
#include <unistd.h>

#include "base/message.h"
#include "postproc/spans/arguments.h"
#include "postproc/classic/filters.h"

static const char help[] =
	"usage: eventtospan3 [TITLE] [-v] [-t] [-rel0] < EVENTS > JSON\n"
	"       eventtospan3 --version\n"
	"\n"
	"Turns KUtrace's event text into its span JSON. This is eventtospan, under the name\n"
	"and with the options of KUtrace's scripts. The output is valid and in time order,\n"
	"with or without 'LC_ALL=C sort'.\n"
	"\n"
	"  -v, -t, -rel0  accepted, and change nothing\n";

int main(int argc, char **argv)
{
	static const char *const options[] = { "-v", "-t", "-rel0", NULL };
	static const struct kt_filter_syntax syntax = {
		"eventtospan3", help, options, .most_operands = 1, .any_text = true,
	};
	struct kt_filter_arguments given;

	if (!kt_filter_start(&syntax, argc, argv, &given))
		return given.status;
	return kt_finish_stdout(kt_events_to_spans(STDIN_FILENO, given.operands[0] ?: "", stdout));
}
