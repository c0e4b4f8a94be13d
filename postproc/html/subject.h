/* SPDX-License-Identifier: BSD-3-Clause */
/* What a page shows: a trace, or a part of one. */
#ifndef KT_HTML_SUBJECT_H
#define KT_HTML_SUBJECT_H

#include <getopt.h>

#include "postproc/edit/moment.h"
#include "postproc/read/trace.h"

struct kt_subject {
	const char *input;
	struct kt_moment from;
	struct kt_moment to;
	bool around_trigger;
	bool is_excerpt; /* of a job's page, which says itself what is left out */
};

#define KT_SUBJECT_OPTIONS                                                                \
	{ "from", required_argument, NULL, 'f' }, { "to", required_argument, NULL, 't' }, \
	{                                                                                 \
		"around-trigger", no_argument, NULL, 'a'                                  \
	}

#define KT_SUBJECT_HELP                                            \
	"      --from T, --to T  show only this stretch of time\n" \
	"      --around-trigger  show only as much around a snapshot's trigger as opens quickly\n"

/* Takes what getopt_long() returned, and the command does not take itself. False to exit. */
bool kt_subject_option(struct kt_subject *subject, const char *help, int option, char **argv,
		       int *status);

/* Takes the operand after the options. False after a usage error. */
bool kt_subject_operand(struct kt_subject *subject, const char *help, int argc, char **argv);

/* False, having said why, in a build that has no viewer. */
bool kt_can_show(void);

/* The file @output is never taken for an input. Returns NULL, having said why. */
struct kt_trace *kt_subject_open(const struct kt_subject *subject, const char *output);

#endif
