// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/arguments.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"
#include "base/progress.h"
#include "base/usage.h"
#include "postproc/import/decimal.h"

#define NUMBER_BYTES 64

static bool take_option(const struct kt_filter_syntax *syntax, const char *word,
			struct kt_filter_arguments *arguments)
{
	for (int i = 0; syntax->options && syntax->options[i]; i++) {
		if (!strcmp(word, syntax->options[i])) {
			arguments->options |= 1U << i;
			return true;
		}
	}
	return false;
}

/* These two return 0, or the exit status after a usage error. */
static int take_word(const struct kt_filter_syntax *syntax, const char *word, bool plain,
		     struct kt_filter_arguments *arguments)
{
	bool is_text = syntax->any_text && !arguments->count && strncmp(word, "--", 2) != 0;

	if (!plain && take_option(syntax, word, arguments))
		return 0;
	if (!plain && !is_text && word[0] == '-' && word[1])
		return kt_usage_error(syntax->help, "unknown option '%s'", word);
	if (arguments->count == syntax->most_operands)
		return kt_usage_error(syntax->help, "'%s' is one argument too many", word);
	arguments->operands[arguments->count++] = word;
	return 0;
}

static int check_operands(const struct kt_filter_syntax *syntax,
			  const struct kt_filter_arguments *arguments)
{
	bool reads_stdin = !syntax->operands_naming_input ||
			   arguments->count < syntax->operands_naming_input;

	if (syntax->needed && !arguments->count)
		return kt_usage_error(syntax->help, "missing %s", syntax->needed);
	if (reads_stdin && isatty(STDIN_FILENO))
		return kt_usage_error(syntax->help,
				      "standard input is a terminal; give the input with < or |");
	return 0;
}

bool kt_filter_start(const struct kt_filter_syntax *syntax, int argc, char **argv,
		     struct kt_filter_arguments *arguments)
{
	bool plain = false;

	/* A closed pipe ends the filter quietly, even if its parent ignores the signal. */
	signal(SIGPIPE, SIG_DFL);
	kt_progress_allow();
	*arguments = (struct kt_filter_arguments){ 0 };
	if (kt_asks_version(argc, argv)) {
		arguments->status = kt_show_version(syntax->name);
		return false;
	}
	for (int i = 1; i < argc && !arguments->status; i++) {
		if (!plain && (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h"))) {
			arguments->status = kt_usage_option(syntax->help, 'h', argv);
			return false;
		}
		if (!plain && !strcmp(argv[i], "--"))
			plain = true;
		else
			arguments->status = take_word(syntax, argv[i], plain, arguments);
	}
	if (!arguments->status)
		arguments->status = check_operands(syntax, arguments);
	return !arguments->status;
}

bool kt_filter_number(const char *text, int scale, int64_t *value)
{
	char number[NUMBER_BYTES];
	/* The zero makes ".5" a number, and "-1" none. */
	size_t bytes = snprintf(number, sizeof(number), "0%s", text);

	return text[strspn(text, ".")] && bytes < sizeof(number) &&
	       kt_parse_decimal(number, bytes, scale, value);
}
