/* SPDX-License-Identifier: BSD-3-Clause */
/* The two classic filters. docs/classic.md describes them. Each returns an exit status. */
#ifndef KT_CLASSIC_FILTERS_H
#define KT_CLASSIC_FILTERS_H

#include <stdio.h>

struct kt_trace;

/* Plays a trace that was just opened, and writes it as KUtrace's event text. */
int kt_trace_to_events(struct kt_trace *trace, FILE *out);

/* Reads event text from @fd, and writes KUtrace's span JSON. */
int kt_events_to_spans(int fd, const char *title, FILE *out);

#endif
