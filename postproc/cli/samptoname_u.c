// SPDX-License-Identifier: BSD-3-Clause
#include <unistd.h>

#include "base/message.h"
#include "postproc/spans/arguments.h"
#include "postproc/spans/filter.h"

static const char help[] =
	"usage: samptoname_u MAPS < JSON > JSON\n"
	"       samptoname_u --version\n"
	"\n"
	"Renames the user PC samples in KUtrace's span JSON from PC=ADDRESS to PC=FUNCTION,\n"
	"from the symbols of the programs and libraries on this machine. Make MAPS while the\n"
	"traced processes still run:\n"
	"\n"
	"  for f in /proc/[0-9]*/maps; do echo \"==== $f\"; sudo cat \"$f\"; done > MAPS\n";

int main(int argc, char **argv)
{
	static const struct kt_filter_syntax syntax = {
		"samptoname_u",
		help,
		.needed = "MAPS",
		.most_operands = 1,
	};
	struct kt_filter_arguments given;

	if (!kt_filter_start(&syntax, argc, argv, &given))
		return given.status;
	return kt_finish_stdout(kt_name_user_samples(STDIN_FILENO, given.operands[0], stdout));
}
