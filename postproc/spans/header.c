// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/header.h"

#include <stdlib.h>

#include "base/text.h"
#include "postproc/import/decimal.h"

#define MOST_BYTES ((size_t)KT_MAX_SPAN_HEADER_MIB << 20)

/* Where @key is, or belongs. */
static size_t place_of(const struct kt_spans_header *header, const char *key)
{
	size_t i = 0;

	while (i < header->count && strcmp(header->members[i].key, key) < 0)
		i++;
	return i;
}

static const struct kt_spans_member *find(const struct kt_spans_header *header, const char *key)
{
	size_t i = place_of(header, key);

	return i < header->count && !strcmp(header->members[i].key, key) ? &header->members[i] :
									   NULL;
}

const char *kt_spans_text(const struct kt_spans_header *header, const char *key)
{
	const struct kt_spans_member *member = find(header, key);

	return member ? member->text : NULL;
}

int64_t kt_spans_number(const struct kt_spans_header *header, const char *key, int64_t otherwise)
{
	const char *text = kt_spans_text(header, key);

	if (text)
		kt_parse_decimal(text, strlen(text), 0, &otherwise);
	return otherwise;
}

bool kt_spans_keep_file_order(const struct kt_spans_header *header)
{
	return find(header, "presorted") || find(header, "unsorted");
}

static size_t size_of(const struct kt_spans_member *member)
{
	return strlen(member->key) + strlen(member->json);
}

static void release(struct kt_spans_member *member)
{
	free(member->key);
	free(member->json);
	free(member->text);
}

void kt_spans_header_remove(struct kt_spans_header *header, const char *key)
{
	size_t i = place_of(header, key);
	struct kt_spans_member *member = &header->members[i];

	if (!find(header, key))
		return;
	header->bytes -= size_of(member);
	release(member);
	memmove(member, member + 1, (--header->count - i) * sizeof(*member));
}

/* Takes over @member, or releases it. The last of two equal keys counts, as in a browser. */
static bool put(struct kt_spans_header *header, struct kt_spans_member *member)
{
	struct kt_spans_member *place;

	if (member->key && member->json)
		kt_spans_header_remove(header, member->key);
	if (!member->key || !member->json || header->count == KT_MAX_SPAN_HEADER_KEYS ||
	    header->bytes + size_of(member) > MOST_BYTES) {
		release(member);
		return false;
	}
	place = &header->members[place_of(header, member->key)];
	memmove(place + 1, place, (header->members + header->count++ - place) * sizeof(*place));
	*place = *member;
	header->bytes += size_of(member);
	return true;
}

bool kt_spans_header_flag(struct kt_spans_header *header, const char *key)
{
	return put(header, &(struct kt_spans_member){ strdup(key), strdup("1"), strdup("1") });
}

struct copy {
	struct kt_scanner *scanner;
	FILE *out;
	bool too_large;
};

static void copy_text(struct copy *copy, bool quoted)
{
	const struct kt_scanner *scanner = copy->scanner;

	copy->too_large |= scanner->text_bytes == KT_SCAN_TEXT_BYTES;
	if (quoted)
		kt_put_json_string(copy->out, scanner->text, scanner->text_bytes);
	else
		fputs(scanner->text_bytes ? scanner->text : "null", copy->out);
}

/* NOLINTNEXTLINE(misc-no-recursion): KT_MAX_SPAN_HEADER_DEPTH bounds it. */
static void copy_value(struct copy *copy, int depth)
{
	struct kt_scanner *scanner = copy->scanner;
	int next = kt_scan_peek(scanner);
	bool object = next == '{';

	copy->too_large |= depth > KT_MAX_SPAN_HEADER_DEPTH ||
			   (size_t)ftell(copy->out) > MOST_BYTES;
	if (copy->too_large) {
		kt_scan_skip(scanner);
		return;
	}
	if (!object && next != '[') {
		if (kt_scan_scalar(scanner))
			copy_text(copy, next == '"');
		return;
	}
	kt_scan_enter(scanner, (char)next);
	fputc(next, copy->out);
	for (const char *comma = ""; object ? kt_scan_key(scanner) : kt_scan_item(scanner);
	     comma = ",") {
		if (!copy->too_large)
			fputs(comma, copy->out);
		if (!copy->too_large && object) {
			copy_text(copy, true);
			fputc(':', copy->out);
		}
		copy_value(copy, depth + 1);
	}
	fputc(object ? '}' : ']', copy->out);
}

bool kt_spans_header_read(struct kt_spans_header *header, struct kt_scanner *scanner)
{
	struct kt_spans_member member = { .key = strdup(scanner->text) };
	int next = kt_scan_peek(scanner);
	size_t bytes;
	struct copy copy = { scanner, open_memstream(&member.json, &bytes), false };

	if (!copy.out) {
		kt_scan_skip(scanner);
		release(&member);
		return false;
	}
	copy_value(&copy, 0);
	if ((ferror(copy.out) | fclose(copy.out)) || copy.too_large || scanner->expected) {
		release(&member);
		return false;
	}
	if (next != '{' && next != '[')
		member.text = strdup(scanner->text);
	return put(header, &member);
}

void kt_spans_header_clear(struct kt_spans_header *header)
{
	while (header->count)
		release(&header->members[--header->count]);
	header->bytes = 0;
}
