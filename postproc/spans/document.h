/* SPDX-License-Identifier: BSD-3-Clause */
/* A whole span JSON, checked and kept in $TMPDIR, on its way into or out of a page. */
#ifndef KT_SPANS_DOCUMENT_H
#define KT_SPANS_DOCUMENT_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct kt_span_document {
	const char *name; /* for messages */
	char title[NAME_MAX + 1]; /* made fit to be a file's name; may be empty */
	FILE *json; /* its own bytes if they are valid JSON, and otherwise what was whole in them */
	uint64_t bytes;
	uint64_t spans;
	uint64_t first_out_of_order; /* counted from 1; 0 if none is, or if the header allows it */
	bool damaged;
	bool was_in_page;
};

/* @path is NULL for standard input. Names any damage. False, having said why, if it has no spans. */
bool kt_document_load(struct kt_span_document *document, const char *path);
void kt_document_free(struct kt_span_document *document);

#endif
