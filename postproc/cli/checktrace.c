// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <string.h>

#include "base/message.h"
#include "postproc/classic/either.h"
#include "postproc/classic/raw_check.h"
#include "postproc/report/check.h"
#include "postproc/spans/arguments.h"

static const char help[] =
	"usage: checktrace FILE [-v] [-q] [-h] [-nopf]\n"
	"       checktrace --version\n"
	"\n"
	"Checks a KUtrace file's size, headers, times, mix of events, and balance of calls and\n"
	"returns. Any other trace gets the checks of 'kutrace check'. Ends with PASS FILE\n"
	"(status 0) or FAIL FILE (status 1).\n"
	"\n"
	"  -v     list the blocks of a KUtrace file\n"
	"  -h     list their headers in hexadecimal\n"
	"  -q     print only the verdict\n"
	"  -nopf  do not require page faults\n";

enum {
	VERBOSE = 1,
	QUIET = 2,
	HEX = 4,
	NO_FAULTS = 8
};

/* Returns whether it passed, and sets *@judged if it printed the verdict itself. */
static bool check(const char *path, unsigned int options, FILE *out, bool *judged)
{
	const struct kt_raw_check_options raw_options = {
		.verbose = options & VERBOSE,
		.hex = options & HEX,
		.faults_optional = options & NO_FAULTS,
	};
	struct kt_either input;
	bool passed;

	if (!kt_either_open(&input, path))
		return false;
	passed = input.raw ? kt_raw_check(input.raw, &raw_options, out) :
			     kt_check(input.trace, false, out);
	*judged = input.trace && out == stdout;
	kt_either_close(&input);
	return passed;
}

int main(int argc, char **argv)
{
	static const char *const options[] = { "-v", "-q", "-hex", "-nopf", NULL };
	static const struct kt_filter_syntax syntax = {
		"checktrace", help, options, "FILE", .most_operands = 1, .operands_naming_input = 1,
	};
	struct kt_filter_arguments given;
	bool passed, judged = false;
	FILE *out;

	/* Beside a file, -h asks for hexadecimal and not for help. */
	for (int i = 1; i < argc && argc > 2; i++) {
		if (!strcmp(argv[i], "-h"))
			argv[i] = "-hex";
	}
	if (!kt_filter_start(&syntax, argc, argv, &given))
		return given.status;
	out = given.options & QUIET ? fopen("/dev/null", "we") : stdout;
	if (!out) {
		kt_say("cannot open /dev/null: %s", strerror(errno));
		return KT_EXIT_FAILED;
	}
	passed = check(given.operands[0], given.options, out, &judged);
	if (!judged)
		printf("%s %s\n", passed ? "PASS" : "FAIL", given.operands[0]);
	return kt_finish_stdout(passed ? KT_EXIT_DONE : KT_EXIT_FAILED);
}
