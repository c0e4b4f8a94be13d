/* SPDX-License-Identifier: BSD-3-Clause */
/* Command lines: one way to show help and to refuse. */
#ifndef KT_BASE_USAGE_H
#define KT_BASE_USAGE_H

#include <stdbool.h>
#include <stdint.h>

/* Says what is wrong, shows the first line of @help, and returns KT_EXIT_USAGE. */
int kt_usage_error(const char *help, const char *format, ...) __attribute__((format(printf, 2, 3)));

/*
 * Deals with what getopt_long() returned and the command does not take itself:
 * 'h', ':' and '?'. Option strings start with ':'. Returns the exit status.
 */
int kt_usage_option(const char *help, int option, char **argv);

/* Whether the first argument is --version, and the answer to that, which returns the exit status. */
bool kt_asks_version(int argc, char **argv);
int kt_show_version(const char *program);

/* The one operand left after the options, or NULL after kt_usage_error(). */
const char *kt_usage_operand(const char *help, const char *what, int argc, char **argv);

/* These parse the value of @option: a time above 0, or a size from 1M. False after a usage error. */
bool kt_usage_duration(const char *help, const char *option, const char *text, uint64_t *ns);
bool kt_usage_size(const char *help, const char *option, const char *text, uint64_t *bytes);

#endif
