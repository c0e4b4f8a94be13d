/* SPDX-License-Identifier: BSD-3-Clause */
/* What the commands that record share. */
#ifndef KT_CONTROL_RECORDING_H
#define KT_CONTROL_RECORDING_H

#include <signal.h>
#include <stdio.h>

#include "control/lib/session.h"
#include "format/classes.h"

#define KT_START_HELP                                                                                   \
	"  -b, --buffer SIZE   memory for events, over all CPUs, such as 512M or 2G\n"                  \
	"      --history TIME  let a ring grow to hold this long, such as 30s, up to --buffer\n"        \
	"      --off LIST      leave out these classes of events, with commas between:\n"               \
	"                      " KT_CLASS_NAMES "\n"                                                    \
	"      --stacks[=dwarf]  take stacks at each switch and tick, by frame pointers; with dwarf,\n" \
	"                      also through code that has none, which costs more\n"                     \
	"      --ipc           count cycles and instructions in each span, which costs more\n"          \
	"      --llc           count misses of the last-level cache in each span, likewise\n"

/* clang-format off */
#define KT_START_OPTIONS \
	{ "buffer", required_argument, NULL, 'b' }, \
	{ "history", required_argument, NULL, 'Y' }, \
	{ "off", required_argument, NULL, 'O' }, \
	{ "stacks", optional_argument, NULL, 'S' }, \
	{ "ipc", no_argument, NULL, 'I' }, \
	{ "llc", no_argument, NULL, 'L' }, \
	{ "help", no_argument, NULL, 'h' }
/* clang-format on */

#define KT_GO_ON (-1)

/* Takes one of those, or an unknown option. Returns KT_GO_ON, or else the exit status. */
int kt_take_start_option(const char *help, int option, char **argv,
			 struct kutrace_options *options);

/* Shows kutrace_error(), and returns KT_EXIT_FAILED. */
int kt_report_failure(void);

/* Returns false after a usage error. */
bool kt_usage_classes(const char *help, const char *list, uint32_t *classes);

/* Blocks those that would end us, and SIGCHLD, so that the trace is still saved. */
void kt_hold_signals(sigset_t *signals, sigset_t *mask_before);

/*
 * Starts a trace, which sets session->own, or joins the running one. With @adds_classes, those
 * that @options has on are then on until the session is closed, as its stacks and counters are.
 * False, having said why, on failure.
 */
bool kt_start_or_join(struct kutrace_session *session, const struct kutrace_options *options,
		      bool adds_classes);

/* This host's name, with whatever would be awkward there replaced. */
const char *kt_host_in_file_name(void);

/* ku_DATE_TIME_HOST_PID.trace, as KUtrace names them. Valid until the next call. */
const char *kt_default_trace_name(void);

/* Stops the trace, saves it and frees it. Returns an exit status. */
int kt_save_recording(struct kutrace_session *session, const char *path);

/* The same, and prints the path. With @html, makes the timeline too. */
int kt_finish_recording(struct kutrace_session *session, const char *path, bool html, FILE *report);

/* Returns an exit status. A trace that went to a pipe gets no timeline. */
int kt_make_timeline(const char *trace, FILE *report);

/* Prints the path, and with @html makes the timeline. Returns an exit status. */
int kt_announce_trace(const char *path, bool html, FILE *report);

#endif
