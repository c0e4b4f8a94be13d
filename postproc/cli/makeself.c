// SPDX-License-Identifier: BSD-3-Clause
#include <string.h>
#include <unistd.h>

#include "base/outfile.h"
#include "base/usage.h"
#include "postproc/spans/arguments.h"
#include "postproc/spans/page.h"
#include "postproc/spans/template.h"

static const char help[] =
	"usage: makeself TEMPLATE [[JSON] HTML]\n"
	"       makeself --version\n"
	"\n"
	"Puts KUtrace's span JSON into a page that works offline. With two arguments the second\n"
	"is the output. What is not named is standard input or output.\n"
	"\n"
	"TEMPLATE is KUtrace's viewer, which needs " KT_D3_FILE " in the current directory.\n"
	"If it is " KT_USUAL_TEMPLATE " and there is no such file, the page is kutrace-ng's own\n"
	"timeline. unmakeself gets the JSON back from either.\n"
	"\n"
	"  makeself " KT_USUAL_TEMPLATE " run.json run.html\n";

static bool would_replace_input(const char *output, const char *template, const char *input)
{
	const char *dot = strrchr(output, '.');
	struct stat st, in;

	if (stat(output, &st) || !S_ISREG(st.st_mode))
		return false;
	if (!input && !fstat(STDIN_FILENO, &in) && kt_is_same_file(output, &in))
		return true;
	return (dot && (!strcmp(dot, ".json") || !strcmp(dot, ".gz"))) ||
	       kt_is_same_file(template, &st) || kt_is_same_file(KT_D3_FILE, &st) ||
	       (input && kt_is_same_file(input, &st));
}

int main(int argc, char **argv)
{
	static const struct kt_filter_syntax syntax = {
		"makeself",
		help,
		.needed = "TEMPLATE",
		.most_operands = 3,
		.operands_naming_input = 3,
	};
	struct kt_filter_arguments given;
	const char *input = NULL, *output = "-";

	if (!kt_filter_start(&syntax, argc, argv, &given))
		return given.status;
	if (given.count > 1)
		output = given.operands[given.count - 1];
	if (given.count > 2 && strcmp(given.operands[1], "-") != 0)
		input = given.operands[1];
	if (would_replace_input(output, given.operands[0], input))
		return kt_usage_error(help, "the last argument is the output, and would replace %s",
				      output);
	return kt_make_page(given.operands[0], input, output);
}
