// SPDX-License-Identifier: BSD-3-Clause
#include <unistd.h>

#include "base/message.h"
#include "base/usage.h"
#include "postproc/spans/arguments.h"
#include "postproc/spans/filter.h"

#define NS_DIGITS 3

static const char help[] =
	"usage: spantospan MICROSECONDS < JSON > JSON\n"
	"       spantospan --version\n"
	"\n"
	"Makes KUtrace's span JSON smaller. On each CPU, short spans of the same event are\n"
	"pooled until they add up to MICROSECONDS, so every total stays as it was. Only\n"
	"execution and mark_a are kept, in time order. 0 copies every span.\n";

int main(int argc, char **argv)
{
	static const struct kt_filter_syntax syntax = {
		"spantospan",
		help,
		.needed = "MICROSECONDS",
		.most_operands = 1,
	};
	struct kt_filter_arguments given;
	int64_t grain_ns;

	if (!kt_filter_start(&syntax, argc, argv, &given))
		return given.status;
	if (!kt_filter_number(given.operands[0], NS_DIGITS, &grain_ns))
		return kt_usage_error(help, "MICROSECONDS expects a number, such as 100, not '%s'",
				      given.operands[0]);
	return kt_finish_stdout(kt_coarsen_spans(STDIN_FILENO, grain_ns, stdout));
}
