// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "base/message.h"
#include "postproc/spans/sniff.h"

#define OUR_PAGE_SIGN "name=\"kutrace-state\""
#define ESCAPE_BYTES (sizeof("\\u0000") - 1)

uint64_t kt_count_newlines(const void *bytes, size_t count)
{
	const char *at = bytes, *end = at + count;
	uint64_t newlines = 0;

	for (; (at = memchr(at, '\n', end - at)); at++)
		newlines++;
	return newlines;
}

/* Whether the buffer holds, or could be made to hold, @wanted bytes. */
static bool hold(struct kt_span_text *text, size_t wanted)
{
	size_t got = 1;

	if (text->end - text->at >= wanted)
		return true;
	text->end -= text->at;
	memmove(text->buffer, text->buffer + text->at, text->end);
	text->at = 0;
	while (text->end < wanted && got) {
		got = kt_source_read(text->source, text->buffer + text->end,
				     sizeof(text->buffer) - text->end);
		text->end += got;
	}
	return got;
}

static void skip(struct kt_span_text *text, size_t bytes)
{
	text->newlines += kt_count_newlines(text->buffer + text->at, bytes);
	text->skipped_bytes += bytes;
	text->at += bytes;
}

static bool skip_past(struct kt_span_text *text, const char *wanted)
{
	size_t bytes = strlen(wanted);

	while (hold(text, bytes)) {
		const char *from = text->buffer + text->at;
		const char *found = memmem(from, text->end - text->at, wanted, bytes);

		if (found) {
			skip(text, found - from + bytes);
			return true;
		}
		skip(text, text->end - text->at - (bytes - 1));
	}
	return false;
}

static void say_no_json(const struct kt_span_text *text, const char *path, bool ours, bool marked)
{
	if (kt_source_fault(text->source))
		kt_say("%s: %s, before the page's span JSON", path, kt_source_fault(text->source));
	else if (ours && !marked)
		kt_say("%s is a timeline from 'kutrace html', which holds no span JSON; use the "
		       "trace that it was made from, as in 'kutrace export TRACE --format "
		       "kutrace-json'",
		       path);
	else
		kt_say("%s is HTML with no span JSON: %s, and it ends at byte %llu. It is cut, or is "
		       "not a page that makeself wrote",
		       path,
		       marked ? "no quote follows " KT_PAGE_JSON_MARKER :
				"it lacks " KT_PAGE_JSON_MARKER,
		       (unsigned long long)(text->skipped_bytes + text->end - text->at));
}

bool kt_span_text_open(struct kt_span_text *text, const char *path, struct kt_source *source)
{
	size_t bytes;
	const void *head = kt_source_peek(source, &bytes);
	bool marked;

	memset(text, 0, offsetof(struct kt_span_text, buffer));
	text->source = source;
	text->in_page = kt_spans_sniff(head, bytes) == KT_SPANS_PAGE;
	if (!text->in_page)
		return true;
	marked = skip_past(text, KT_PAGE_JSON_MARKER);
	if (marked && skip_past(text, "'"))
		return true;
	say_no_json(text, path, memmem(head, bytes, OUR_PAGE_SIGN, strlen(OUR_PAGE_SIGN)), marked);
	return false;
}

/* Reads one of makeself's escapes as a browser would. Any other backslash is the JSON's own. */
static char take_backslash(struct kt_span_text *text)
{
	for (const char *meant = KT_PAGE_ESCAPED; *meant && hold(text, ESCAPE_BYTES); meant++) {
		char escape[ESCAPE_BYTES + 1];

		snprintf(escape, sizeof(escape), KT_PAGE_ESCAPE, (unsigned char)*meant);
		if (!memcmp(text->buffer + text->at, escape, ESCAPE_BYTES)) {
			skip(text, ESCAPE_BYTES - 1);
			text->at++;
			return *meant;
		}
	}
	return text->buffer[text->at++];
}

/* KUtrace escapes nothing, so a quote in a title is in its pages as it was typed. */
static bool at_closing_quote(struct kt_span_text *text)
{
	return text->buffer[text->at] == '\'' &&
	       (text->after_brace || !hold(text, 2) || text->buffer[text->at + 1] == ';');
}

static size_t read_page(struct kt_span_text *text, char *buffer, size_t room)
{
	size_t given = 0;

	while (given < room && !text->closed && (text->at < text->end || hold(text, 1))) {
		char byte = text->buffer[text->at];

		if (at_closing_quote(text)) {
			text->closed = true;
			break;
		}
		if (byte == '\\')
			byte = take_backslash(text);
		else
			text->at++;
		if (!isspace((unsigned char)byte))
			text->after_brace = byte == '}';
		buffer[given++] = byte;
	}
	return given;
}

size_t kt_span_text_read(struct kt_span_text *text, void *buffer, size_t room)
{
	size_t given = text->in_page ? read_page(text, buffer, room) :
				       kt_source_read(text->source, buffer, room);

	text->newlines += kt_count_newlines(buffer, given);
	return given;
}
