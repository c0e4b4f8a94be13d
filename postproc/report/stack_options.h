/* SPDX-License-Identifier: BSD-3-Clause */
/* The command line that offcpu and profile share. */
#ifndef KT_REPORT_STACK_OPTIONS_H
#define KT_REPORT_STACK_OPTIONS_H

#include "postproc/report/stack_view.h"

#define KT_STACK_OPTIONS_HELP                                                               \
	"  -a, --all             list every thread, row and stack, not just the top ones\n" \
	"      --json            print everything, as JSON\n"                               \
	"  -f, --folded          print a line for each stack, with its microseconds\n"      \
	"      --svg             draw a flame graph, for a browser\n"                       \
	"  -o, --output FILE     write there, and not to standard output\n"                 \
	"  -d, --delimited       put a '-' between user and kernel frames\n"                \
	"  -U, --user-stacks-only, -K, --kernel-stacks-only\n"

#define KT_STACK_LETTERS ":afo:dUKh" KT_SELECTOR_LETTERS
/* clang-format off */
#define KT_STACK_OPTIONS					\
	{ "all", no_argument, NULL, 'a' },			\
	{ "json", no_argument, NULL, 'j' },			\
	{ "folded", no_argument, NULL, 'f' },			\
	{ "svg", no_argument, NULL, 's' },			\
	{ "output", required_argument, NULL, 'o' },		\
	{ "delimited", no_argument, NULL, 'd' },		\
	{ "user-stacks-only", no_argument, NULL, 'U' },		\
	{ "kernel-stacks-only", no_argument, NULL, 'K' },	\
	{ "help", no_argument, NULL, 'h' },			\
	KT_SELECTOR_OPTIONS
/* clang-format on */

#define KT_GO_ON (-1)

/* Starts as all zeros. */
struct kt_stack_options {
	struct kt_stack_view view;
	struct kt_selectors selectors;
};

/* Takes what getopt_long() returned. Returns KT_GO_ON, or else the exit status. */
int kt_stack_options_take(struct kt_stack_options *options, const char *help, int option,
			  char **argv);

/* The path of the trace, or NULL after a usage error. */
const char *kt_stack_options_finish(struct kt_stack_options *options, const char *help, int argc,
				    char **argv);

#endif
