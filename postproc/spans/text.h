/* SPDX-License-Identifier: BSD-3-Clause */
/* The bytes of the span JSON in a file, whether it stands alone or inside a page. */
#ifndef KT_SPANS_TEXT_H
#define KT_SPANS_TEXT_H

#include <stdint.h>

#include "postproc/import/source.h"

#define KT_PAGE_ANY_MARKER "<!-- selfcontained"
/* In a page, the JSON is the first string in single quotes after this. */
#define KT_PAGE_JSON_MARKER KT_PAGE_ANY_MARKER "1 -->"
#define KT_PAGE_JSON_VARIABLE "myString"
#define KT_PAGE_JSON_START "var " KT_PAGE_JSON_VARIABLE " = '"

/* The bytes that would end or change that string, which makeself writes as \u00XX. */
#define KT_PAGE_ESCAPED "'\\<"
#define KT_PAGE_ESCAPE "\\u%04x"

struct kt_span_text {
	bool in_page;
	bool closed; /* the page's string has ended, so it was not cut */
	uint64_t skipped_bytes; /* of the unpacked file, which were passed over and not given */
	uint64_t newlines; /* passed over or given */

	struct kt_source *source;
	bool after_brace;
	size_t at;
	size_t end;
	char buffer[1 << 16];
};

/* Moves to where the JSON starts. False, having said why, if the file is a page that has none. */
bool kt_span_text_open(struct kt_span_text *text, const char *path, struct kt_source *source);

/* Returns how much it put in @buffer, or 0 at the end. */
size_t kt_span_text_read(struct kt_span_text *text, void *buffer, size_t room);

uint64_t kt_count_newlines(const void *bytes, size_t count);

#endif
