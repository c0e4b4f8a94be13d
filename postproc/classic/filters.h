/* SPDX-License-Identifier: BSD-3-Clause */
/* The two classic filters. docs/classic.md describes them. Each returns an exit status. */
#ifndef KT_CLASSIC_FILTERS_H
#define KT_CLASSIC_FILTERS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct kt_raw;
struct kt_trace;

struct kt_raw_options {
	uint32_t max_blocks;
	bool verbose;
	bool hex;
};

/* Plays a trace that was just opened, and writes it as KUtrace's event text. */
int kt_trace_to_events(struct kt_trace *trace, FILE *out);

/* The same for a raw trace of KUtrace's. */
int kt_raw_to_events(struct kt_raw *raw, const struct kt_raw_options *options, FILE *out);

/* Reads event text from @fd, and writes KUtrace's span JSON. */
int kt_events_to_spans(int fd, const char *title, FILE *out);

#endif
