/* SPDX-License-Identifier: BSD-3-Clause */
/* The command lines of KUtrace's filters, whose options have one dash and come anywhere. */
#ifndef KT_SPANS_ARGUMENTS_H
#define KT_SPANS_ARGUMENTS_H

#include <stdbool.h>
#include <stdint.h>

#define KT_MOST_OPERANDS 3

struct kt_filter_syntax {
	const char *name;
	const char *help;
	const char *const *options; /* NULL, or a list that ends in NULL */
	const char *needed; /* what the first operand is, unless it may be left out */
	int most_operands;
	int operands_naming_input; /* with so many, stdin is not read; 0 if it always is */
	bool any_text; /* an operand may start with a dash */
};

struct kt_filter_arguments {
	unsigned int options; /* a bit for each of the syntax's */
	int count;
	const char *operands[KT_MOST_OPERANDS]; /* NULL where there is none */
	int status;
};

/* Also deals with --help and --version. False if the program is to exit, with @status. */
bool kt_filter_start(const struct kt_filter_syntax *syntax, int argc, char **argv,
		     struct kt_filter_arguments *arguments);

/* A decimal number from 0 up, times 10^@scale. */
bool kt_filter_number(const char *text, int scale, int64_t *value);

#endif
