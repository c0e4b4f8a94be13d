// SPDX-License-Identifier: BSD-3-Clause
#include <unistd.h>

#include "base/message.h"
#include "postproc/spans/arguments.h"
#include "postproc/spans/filter.h"

static const char help[] =
	"usage: samptoname_k KALLSYMS < JSON > JSON\n"
	"       samptoname_k --version\n"
	"\n"
	"Renames the kernel's PC samples in KUtrace's span JSON from PC=ADDRESS to PC=FUNCTION.\n"
	"Make KALLSYMS in the boot that was traced; it need not be sorted:\n"
	"\n"
	"  sudo cat /proc/kallsyms > KALLSYMS\n";

int main(int argc, char **argv)
{
	static const struct kt_filter_syntax syntax = {
		"samptoname_k",
		help,
		.needed = "KALLSYMS",
		.most_operands = 1,
	};
	struct kt_filter_arguments given;

	if (!kt_filter_start(&syntax, argc, argv, &given))
		return given.status;
	return kt_finish_stdout(kt_name_kernel_samples(STDIN_FILENO, given.operands[0], stdout));
}
