// SPDX-License-Identifier: BSD-3-Clause
#include "base/usage.h"

#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "base/units.h"
#include "module/uapi/kutrace_version.h"

#define LEAST_BYTES (1ULL << 20)
#define MOST_BYTES (1ULL << 50)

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

bool kt_asks_version(int argc, char **argv)
{
	return argc > 1 && !strcmp(argv[1], "--version");
}

int kt_show_version(const char *program)
{
	printf("%s (kutrace-ng) " KT_RELEASE "\n", program);
	return kt_finish_stdout(KT_EXIT_DONE);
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

bool kt_usage_duration(const char *help, const char *option, const char *text, uint64_t *ns)
{
	if (kt_parse_duration(text, ns) && *ns)
		return true;
	kt_usage_error(help, "%s expects a time with its unit, such as 200ms, 5s or 2h, not '%s'",
		       option, text);
	return false;
}

bool kt_usage_size(const char *help, const char *option, const char *text, uint64_t *bytes)
{
	if (kt_parse_size(text, bytes) && *bytes >= LEAST_BYTES && *bytes <= MOST_BYTES)
		return true;
	kt_usage_error(help, "%s expects a size of 1M or more, such as 512M or 2G, not '%s'",
		       option, text);
	return false;
}
