/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells KUtrace's span JSON and pages from other files, by their first bytes. */
#ifndef KT_SPANS_SNIFF_H
#define KT_SPANS_SNIFF_H

#include <stdbool.h>
#include <stddef.h>

enum kt_spans_form {
	KT_SPANS_NONE,
	KT_SPANS_JSON,
	KT_SPANS_UTF16, /* text that must be converted first */
	KT_SPANS_PAGE, /* any HTML: only reading it shows whether it holds spans */
};

/* @head is unpacked, and should be what kt_source_peek() gives: the keys may be in any order. */
enum kt_spans_form kt_spans_sniff(const void *head, size_t bytes);

/* Whether the text from @at starts with one of KUtrace's own keys, in quotes, and a colon. */
bool kt_starts_with_spans_key(const unsigned char *at, const unsigned char *end);

static inline const unsigned char *kt_after_spaces(const unsigned char *at,
						   const unsigned char *end)
{
	while (at < end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
		at++;
	return at;
}

/* Whether it starts with a bracket and a number. */
bool kt_starts_like_span(const unsigned char *at, const unsigned char *end);

#endif
