/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads one span from JSON. */
#ifndef KT_SPANS_PARSE_H
#define KT_SPANS_PARSE_H

#include "postproc/import/scanner.h"
#include "postproc/limits.h"
#include "postproc/spans/span.h"

struct kt_parsed_span {
	struct kt_text_span span;
	char name[KT_MAX_SPAN_NAME_BYTES + 1];
};

/*
 * The scanner is at a '['. Returns NULL, or what was expected in place of what is there; the
 * scanner is then anywhere after the bracket, and may have a fault.
 */
const char *kt_parse_span(struct kt_scanner *scanner, struct kt_parsed_span *parsed);

#endif
