/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads event text, and yields only the lines that are whole and in time order. */
#ifndef KT_CLASSIC_INPUT_H
#define KT_CLASSIC_INPUT_H

#include "postproc/classic/line.h"

#define KT_MINUTE_BYTES sizeof("YYYY-MM-DD_hh:mm")

/* What the text says of itself, and how reading it went. Complete at the end of the input. */
struct kt_input_info {
	char base_minute[KT_MINUTE_BYTES]; /* empty if not given */
	uint32_t flags;
	uint64_t lines;
	uint64_t skipped_lines;
	bool own; /* it is from a trace of ours; known by the first event */
	bool unreadable; /* a read failed, or the input is not text */
};

struct kt_input;

/* Returns NULL if memory runs out. Release it with free(). */
struct kt_input *kt_input_new(int fd);

/* The next line, valid until the next call, or NULL at the end. Faults are named on stderr. */
const struct kt_line *kt_input_next(struct kt_input *input);

const struct kt_input_info *kt_input_info(const struct kt_input *input);

#endif
