// SPDX-License-Identifier: BSD-3-Clause
#include <string.h>

#include "base/message.h"
#include "postproc/spans/arguments.h"
#include "postproc/spans/page.h"

static const char help[] =
	"usage: unmakeself [HTML] > JSON\n"
	"       unmakeself --version\n"
	"\n"
	"Prints the span JSON inside a page that makeself wrote, KUtrace's or ours. It reads\n"
	"standard input if HTML is absent or -. A page from 'kutrace html' holds no such JSON:\n"
	"\n"
	"  kutrace export TRACE --format kutrace-json\n";

int main(int argc, char **argv)
{
	static const struct kt_filter_syntax syntax = {
		"unmakeself",
		help,
		.most_operands = 1,
		.operands_naming_input = 1,
	};
	struct kt_filter_arguments given;
	const char *input;

	if (!kt_filter_start(&syntax, argc, argv, &given))
		return given.status;
	input = given.count && strcmp(given.operands[0], "-") != 0 ? given.operands[0] : NULL;
	return kt_finish_stdout(kt_unmake_page(input, stdout));
}
