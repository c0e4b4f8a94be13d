/* SPDX-License-Identifier: BSD-3-Clause */
/* What KUtrace's event text calls the frames and marks of a trace. */
#ifndef KT_CLASSIC_VOCABULARY_H
#define KT_CLASSIC_VOCABULARY_H

#include "postproc/classic/line.h"
#include "postproc/read/trace.h"

/* Starts zeroed, but for @trace. */
struct kt_vocabulary {
	const struct kt_trace *trace;
	struct kt_clean_name names[KT_CL_EVENTS]; /* by entry event; empty until first needed */
};

/* The entry event of a frame. */
uint32_t kt_vocabulary_event(enum kt_kind kind, uint32_t id);

/* Sets the event and name of @line to those of a frame's entry. */
void kt_vocabulary_entry(struct kt_vocabulary *vocabulary, enum kt_kind kind, uint32_t id,
			 struct kt_line *line);

/* Learns every name that the trace has or that the mapping adds. */
void kt_vocabulary_load(struct kt_vocabulary *vocabulary);

/* Sets the event, arg and name of @line to those of a mark with this text. */
void kt_vocabulary_mark(const char *text, size_t len, struct kt_line *line);

#endif
