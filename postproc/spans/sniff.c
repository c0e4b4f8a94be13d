// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/sniff.h"

#include <ctype.h>

#include "base/array.h"
#include "postproc/import/scanner.h"
#include "postproc/spans/text.h"

#define MOST_SPAN_NUMBERS 9

/* No profiler's JSON has one of these at its top. */
static const char *const keys[] = {
	"Comment",   "axisLabelX", "axisLabelY", "cpuModelName",  "event2",	"events",
	"extra",     "flags",	   "hostName",	 "kernelVersion", "mbit_sec",	"presorted",
	"randomid",  "savedview",  "shortMulX",	 "shortUnitsX",	  "thousandsX", "title",
	"tracebase", "unsorted",   "version",
};

static bool starts_with_key(const unsigned char *at, const unsigned char *end, const char *key)
{
	size_t bytes = strlen(key);

	if ((size_t)(end - at) < bytes + 2 || *at != '"' || memcmp(at + 1, key, bytes) != 0 ||
	    at[bytes + 1] != '"')
		return false;
	at = kt_after_spaces(at + bytes + 2, end);
	return at < end && *at == ':';
}

bool kt_starts_with_spans_key(const unsigned char *at, const unsigned char *end)
{
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		if (starts_with_key(at, end, keys[i]))
			return true;
	}
	return false;
}

bool kt_starts_like_span(const unsigned char *at, const unsigned char *end)
{
	if (at == end || *at != '[')
		return false;
	at = kt_after_spaces(at + 1, end);
	return at < end && (isdigit(*at) || *at == '-');
}

static const unsigned char *closing_quote(const unsigned char *at, const unsigned char *end)
{
	for (at++; at < end && *at != '"'; at++)
		at += *at == '\\' && at + 1 < end;
	return at < end ? at : end - 1;
}

static bool has_spans_key(const unsigned char *at, const unsigned char *end)
{
	bool found = false;

	for (long depth = 0; at < end; at++) {
		depth += (*at == '{' || *at == '[') - (*at == '}' || *at == ']');
		if (*at != '"')
			continue;
		if (depth == 1 && starts_with_key(at, end, "traceEvents"))
			return false;
		found = found || (depth == 1 && kt_starts_with_spans_key(at, end));
		at = closing_quote(at, end);
	}
	return found;
}

/* Strict, since it is tried on any bytes: a bracket, eight or nine numbers, and a quote. */
static bool starts_with_whole_span(const unsigned char *at, const unsigned char *end)
{
	int numbers = 0;

	for (; numbers < MOST_SPAN_NUMBERS; numbers++) {
		const unsigned char *first = kt_after_spaces(at + 1, end), *next = first;

		while (next < end && (isdigit(*next) || (*next && strchr("-.e", *next))))
			next++;
		if (next == first || next == end || *next != ',')
			break;
		at = next;
	}
	at = kt_after_spaces(at + 1, end);
	return numbers >= MOST_SPAN_NUMBERS - 1 && at < end && *at == '"';
}

/* For a file whose start is damaged or missing. */
static enum kt_spans_form form_within(const unsigned char *at, size_t bytes)
{
	/* The reader sees no more than this, and must come to the same answer. */
	const unsigned char *end = at +
				   (bytes < KT_SOURCE_PEEK_BYTES ? bytes : KT_SOURCE_PEEK_BYTES);

	if (memmem(at, end - at, KT_PAGE_ANY_MARKER, strlen(KT_PAGE_ANY_MARKER)))
		return KT_SPANS_PAGE;
	for (; (at = memchr(at, '[', end - at)); at++) {
		if (starts_with_whole_span(at, end))
			return KT_SPANS_JSON;
	}
	return KT_SPANS_NONE;
}

/* The mark, and then a character of ASCII. */
static bool is_utf16(const void *head, size_t bytes)
{
	const char *at = head;

	return bytes >= 4 &&
	       ((!memcmp(at, "\xff\xfe", 2) && !at[3]) || (!memcmp(at, "\xfe\xff", 2) && !at[2]));
}

enum kt_spans_form kt_spans_sniff(const void *head, size_t bytes)
{
	const unsigned char *at = head, *end = at + bytes;
	size_t mark = strlen(KT_BYTE_ORDER_MARK);

	if (bytes >= mark && !memcmp(at, KT_BYTE_ORDER_MARK, mark))
		at += mark;
	at = kt_after_spaces(at, end);
	if (end - at < 2)
		return KT_SPANS_NONE;
	if (*at == '<' && (at[1] == '!' || at[1] == '?' || isalpha(at[1])))
		return KT_SPANS_PAGE;
	if (*at == '{' ? has_spans_key(at, end) : kt_starts_like_span(at, end))
		return KT_SPANS_JSON;
	return is_utf16(head, bytes) ? KT_SPANS_UTF16 : form_within(head, bytes);
}
