// SPDX-License-Identifier: BSD-3-Clause
#include <unistd.h>

#include "base/message.h"
#include "base/usage.h"
#include "postproc/spans/arguments.h"
#include "postproc/spans/filter.h"

#define NS_DIGITS 9

static const char help[] =
	"usage: spantotrim START [STOP] | LABEL < JSON > JSON\n"
	"       spantotrim --version\n"
	"\n"
	"Keeps a part of KUtrace's span JSON. No span is clipped.\n"
	"\n"
	"  START [STOP]  the spans that start from START and before STOP, in seconds from the\n"
	"                base minute; 0 alone keeps all\n"
	"  LABEL         each run of spans from a mark LABEL through the mark /LABEL; it must\n"
	"                not start like a number\n";

static int trim_to_times(const char *start, const char *stop)
{
	int64_t start_ns, stop_ns = INT64_MAX;

	if (!kt_filter_number(start, NS_DIGITS, &start_ns))
		return kt_usage_error(help, "START expects seconds, such as 12.5, not '%s'", start);
	if (stop && !kt_filter_number(stop, NS_DIGITS, &stop_ns))
		return kt_usage_error(help, "STOP expects seconds, such as 12.5, not '%s'", stop);
	if (stop_ns < start_ns)
		return kt_usage_error(help, "STOP is a time, not a length, and is before START");
	if (!start_ns && !stop)
		start_ns = INT64_MIN;
	return kt_finish_stdout(kt_trim_to_times(STDIN_FILENO, start_ns, stop_ns, stdout));
}

int main(int argc, char **argv)
{
	static const struct kt_filter_syntax syntax = {
		"spantotrim",
		help,
		.needed = "START or LABEL",
		.most_operands = 2,
	};
	struct kt_filter_arguments given;

	if (!kt_filter_start(&syntax, argc, argv, &given))
		return given.status;
	if ((unsigned char)given.operands[0][0] <= '9')
		return trim_to_times(given.operands[0], given.operands[1]);
	if (given.count > 1)
		return kt_usage_error(help, "nothing may follow a LABEL, but '%s' does",
				      given.operands[1]);
	return kt_finish_stdout(kt_trim_to_label(STDIN_FILENO, given.operands[0], stdout));
}
