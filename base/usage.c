// SPDX-License-Identifier: BSD-3-Clause
#include "base/usage.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"

int kt_usage_error(const char *help, const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	kt_say("%s\n%.*s\nAdd --help for more.", message, (int)strcspn(help, "\n"), help);
	return KT_EXIT_USAGE;
}

int kt_usage_option(const char *help, int option, char **argv)
{
	const char *word;

	if (option == 'h') {
		fputs(help, stdout);
		return kt_finish_stdout(KT_EXIT_DONE);
	}
	word = argv[optind - 1];
	if (option == ':')
		return kt_usage_error(help, "option '%s' needs a value", word);
	if (optopt && strncmp(word, "--", 2) != 0)
		return kt_usage_error(help, "unknown option '-%c'", optopt);
	return kt_usage_error(help, "unknown option '%s'", word);
}

const char *kt_usage_operand(const char *help, const char *what, int argc, char **argv)
{
	if (optind == argc)
		kt_usage_error(help, "missing %s", what);
	else if (optind + 1 < argc)
		kt_usage_error(help, "expected one %s, but got '%s' too", what, argv[optind + 1]);
	else
		return argv[optind];
	return NULL;
}
