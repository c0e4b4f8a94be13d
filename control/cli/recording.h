/* SPDX-License-Identifier: BSD-3-Clause */
/* What kutrace_control and kutrace record share. */
#ifndef KT_CONTROL_RECORDING_H
#define KT_CONTROL_RECORDING_H

#include <stdio.h>

#include "control/kutrace.h"

#define KT_BUFFER_HELP "  -b, --buffer SIZE  memory for events, over all CPUs, such as 512M or 2G\n"

/* Shows kutrace_error(), and returns KT_EXIT_FAILED. */
int kt_report_failure(void);

/* Returns false after a usage error. */
bool kt_parse_buffer(const char *help, const char *text, uint64_t *bytes);

/* ku_DATE_TIME_HOST_PID.trace, as KUtrace names them. Valid until the next call. */
const char *kt_default_trace_name(void);

/*
 * Stops the trace, saves it, frees it and prints the path. With @html, makes the
 * timeline too. Returns an exit status.
 */
int kt_finish_recording(struct kutrace_session *session, const char *path, bool html, FILE *report);

/* Returns an exit status. A trace that went to a pipe gets no timeline. */
int kt_make_timeline(const char *trace, FILE *report);

#endif
