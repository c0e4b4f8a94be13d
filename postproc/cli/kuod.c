// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "postproc/classic/hexdump.h"
#include "postproc/spans/arguments.h"

static const char help[] =
	"usage: kuod [FILE [-all]]\n"
	"       kuod --version\n"
	"\n"
	"Shows a file as 64-bit words in hexadecimal, four to a line, and as text. Each block\n"
	"of a KUtrace file gets a heading with its time, and each chunk of ours one with its\n"
	"type. With no FILE, or with -, it reads standard input.\n"
	"\n"
	"  -all  show the lines of zeros too; any second argument does\n";

int main(int argc, char **argv)
{
	static const char *const options[] = { "-all", NULL };
	static const struct kt_filter_syntax syntax = {
		"kuod", help, options, .most_operands = 2, .operands_naming_input = 1,
	};
	/* As in KUtrace, it does not matter what the second argument says. */
	bool has_second = argc == 3 && argv[1][0] != '-' && strcmp(argv[2], "--help") != 0;
	struct kt_filter_arguments given;
	const char *path = "standard input";
	int fd = STDIN_FILENO;

	if (!kt_filter_start(&syntax, argc - has_second, argv, &given))
		return given.status;
	if (given.count && strcmp(given.operands[0], "-") != 0) {
		path = given.operands[0];
		fd = open(path, O_RDONLY | O_CLOEXEC);
	}
	if (fd < 0) {
		kt_say("cannot open %s: %s", path, strerror(errno));
		return KT_EXIT_FAILED;
	}
	return kt_finish_stdout(
		kt_hexdump(path, fd, has_second || given.options || given.count > 1, stdout));
}
