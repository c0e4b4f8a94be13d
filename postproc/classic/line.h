/* SPDX-License-Identifier: BSD-3-Clause */
/* One line of KUtrace's event text: an event or a name. */
#ifndef KT_CLASSIC_LINE_H
#define KT_CLASSIC_LINE_H

#include "postproc/classic/name.h"
#include "postproc/classic/numbers.h"

/* The time of a name that holds from the start. */
#define KT_TIMELESS UINT64_MAX

/* A name line has only a time, an event, an arg and a name. */
struct kt_line {
	uint64_t time;
	uint32_t duration;
	uint32_t event;
	uint32_t cpu;
	uint32_t pid;
	uint32_t rpc;
	uint32_t arg;
	uint32_t retval;
	uint32_t ipc;
	struct kt_clean_name name;
};

static inline bool kt_line_is_name(const struct kt_line *line)
{
	return line->event < KT_CL_FIRST_EVENT;
}

/* Writes it with its newline, and returns the end. A name's event gets its length here. */
char *kt_line_format(char *next, const struct kt_line *line);

/* @end points to a NUL. Returns NULL, or what is wrong with the line. */
const char *kt_line_parse(struct kt_line *line, const char *text, const char *end);

#define KT_LINE_SLACK_BYTES 256

/*
 * Nearly every line is an event just as rawtoevent writes it. This quickly takes such a one, if it
 * is whole before @limit, and returns the next line. The slack after @limit must be readable.
 */
char *kt_line_parse_plain(struct kt_line *line, char *text, const char *limit);

#endif
