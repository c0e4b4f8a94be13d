// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/message.h"
#include "postproc/classic/numbers.h"
#include "postproc/spans/parse.h"
#include "postproc/spans/text.h"

#define PLACE_BYTES 80
#define FAULT_BYTES 200
#define MOST_REREAD_BYTES 256 /* so that a nest of faults is not read again for each */

enum place {
	AMONG_KEYS,
	AMONG_SPANS,
	AFTER_END, /* where KUtrace's unsorted lines have more keys */
	DONE,
};

struct kt_spans_reader {
	struct kt_scanner *scanner;
	FILE *copy;
	enum place place;
	bool opened;
	bool found;
	bool irregular;
	bool cut;
	bool wants_comma;
	bool after_comma;
	bool lost; /* nothing whole has been read since the last damage */
	uint64_t damaged_places;
	char first_damage[FAULT_BYTES];
	char fault[FAULT_BYTES];
	struct kt_parsed_span parsed;
	struct kt_spans_header header;
	struct kt_span_text text;
};

static size_t read_text(void *context, void *buffer, size_t room)
{
	struct kt_spans_reader *reader = context;
	size_t got = kt_span_text_read(&reader->text, buffer, room);

	if (reader->copy)
		fwrite(buffer, 1, got, reader->copy);
	return got;
}

static bool say_what_it_is(const char *path, struct kt_source *source)
{
	size_t bytes;
	const char *head = kt_source_peek(source, &bytes);
	enum kt_spans_form form = kt_spans_sniff(head, bytes);

	if (form == KT_SPANS_UTF16) {
		kt_say("%s is in UTF-16; convert it with 'iconv -f UTF-16 -t UTF-8'", path);
		return true;
	}
	if (form != KT_SPANS_NONE || (bytes && kt_looks_like_json(head, bytes)))
		return false;
	if (kt_source_fault(source))
		kt_say("%s: %s", path, kt_source_fault(source));
	else
		kt_say("%s is %s; 'rawtoevent FILE | eventtospan3' makes span JSON from a trace",
		       path, bytes ? "neither span JSON nor a page that holds it" : "empty");
	return true;
}

struct kt_spans_reader *kt_spans_open(const char *path, struct kt_source *source)
{
	struct kt_spans_reader *reader;

	if (say_what_it_is(path, source))
		return NULL;
	reader = calloc(1, sizeof(*reader));
	if (reader && !kt_span_text_open(&reader->text, path, source)) {
		free(reader);
		return NULL;
	}
	if (reader)
		reader->scanner = kt_scanner_over(read_text, reader);
	if (!reader || !reader->scanner) {
		kt_say("%s: out of memory", path);
		free(reader);
		return NULL;
	}
	return reader;
}

void kt_spans_close(struct kt_spans_reader *reader)
{
	if (!reader)
		return;
	kt_spans_header_clear(&reader->header);
	free(reader->scanner);
	free(reader);
}

void kt_spans_copy_to(struct kt_spans_reader *reader, FILE *copy)
{
	const struct kt_scanner *scanner = reader->scanner;

	reader->copy = copy;
	fwrite(scanner->at, 1, scanner->end - scanner->at, copy);
}

static const char *name_place(const struct kt_spans_reader *reader, char place[PLACE_BYTES])
{
	const struct kt_scanner *scanner = reader->scanner;
	uint64_t ahead = kt_count_newlines(scanner->at, scanner->end - scanner->at);

	snprintf(place, PLACE_BYTES, "byte %" PRIu64 " (line %" PRIu64 ")",
		 reader->text.skipped_bytes + kt_scan_offset(scanner),
		 reader->text.newlines - ahead + 1);
	return place;
}

static void note_damage(struct kt_spans_reader *reader, const char *expected)
{
	char place[PLACE_BYTES];

	if (!reader->lost && !reader->damaged_places++)
		snprintf(reader->first_damage, sizeof(reader->first_damage), "%s: expected %s",
			 name_place(reader, place), expected);
	reader->lost = true;
}

static bool starts_with_end_of_spans(const unsigned char *at, const unsigned char *end)
{
	if (*at != ']')
		return false;
	at = kt_after_spaces(at + 1, end);
	if (at < end && *at == ',')
		return kt_starts_with_spans_key(kt_after_spaces(at + 1, end), end);
	return at < end && *at == '}' && kt_after_spaces(at + 1, end) == end;
}

/* Amid garbage, a bracket before bare digits may have replaced the start of a time. */
static bool can_start_span(const unsigned char *at, const unsigned char *end, int before)
{
	if (!kt_starts_like_span(at, end))
		return false;
	at = kt_after_spaces(at + 1, end);
	return before == ',' || isspace(before) ||
	       at[strspn((const char *)at, "-0123456789")] == '.';
}

/* Lists of numbers that follow the spans are decorations and views. */
static bool can_resume(struct kt_spans_reader *reader, int before)
{
	const unsigned char *at = reader->scanner->at, *end = reader->scanner->end;

	if (*at == '"')
		return kt_starts_with_spans_key(at, end);
	if (reader->place == AMONG_SPANS)
		return can_start_span(at, end, before) || starts_with_end_of_spans(at, end);
	return !reader->found && can_start_span(at, end, before);
}

/* Notes that what starts at @from is not whole, and moves to the next thing that may be. */
static void recover(struct kt_spans_reader *reader, uint64_t from, const char *expected)
{
	struct kt_scanner *scanner = reader->scanner;
	int before = 0;

	if (scanner->expected && scanner->cut)
		reader->cut = true;
	else
		note_damage(reader, expected);
	if (kt_scan_offset(scanner) - from > MOST_REREAD_BYTES)
		from = kt_scan_offset(scanner) - MOST_REREAD_BYTES;
	kt_scan_rewind(scanner, from + 1);
	reader->wants_comma = reader->after_comma = false;
	for (kt_scan_look_ahead(scanner); scanner->at < scanner->end; kt_scan_look_ahead(scanner)) {
		if (can_resume(reader, before)) {
			/* A string that ran to the end had lost its quote. */
			note_damage(reader, expected);
			reader->cut = false;
			return;
		}
		before = *scanner->at++;
	}
	reader->place = DONE;
}

static void begin_value(struct kt_spans_reader *reader)
{
	if (reader->wants_comma && reader->place != AFTER_END)
		note_damage(reader, "','");
	reader->wants_comma = true;
	reader->after_comma = false;
}

static void begin_spans(struct kt_spans_reader *reader)
{
	reader->place = AMONG_SPANS;
	reader->found = true;
	reader->wants_comma = false;
}

static void read_member(struct kt_spans_reader *reader)
{
	struct kt_scanner *scanner = reader->scanner;
	uint64_t from = kt_scan_offset(scanner);

	kt_scan_look_ahead(scanner);
	reader->irregular |= reader->place != AMONG_KEYS;
	begin_value(reader);
	scanner->just_entered = true;
	if (!kt_scan_key(scanner)) {
		recover(reader, from, scanner->expected);
	} else if (!kt_scan_is(scanner, "events")) {
		if (kt_spans_header_read(&reader->header, scanner))
			reader->lost = false;
		else if (scanner->expected)
			recover(reader, from, scanner->expected);
		else
			note_damage(reader, "fewer or smaller keys beside \"events\"");
	} else if (kt_scan_peek(scanner) == '[') {
		scanner->at++;
		begin_spans(reader);
	} else {
		recover(reader, from, "a list of spans");
	}
}

static bool is_end_marker(const struct kt_text_span *span)
{
	return span->start_ns == KT_LIMIT_SECONDS * KT_SPAN_NS_PER_SECOND && !span->event &&
	       !span->name_bytes;
}

static bool read_span(struct kt_spans_reader *reader)
{
	uint64_t from = kt_scan_offset(reader->scanner);
	const char *expected;

	if (reader->place == AMONG_SPANS)
		begin_value(reader);
	expected = kt_parse_span(reader->scanner, &reader->parsed);
	if (expected) {
		recover(reader, from, expected);
		return false;
	}
	begin_spans(reader);
	reader->wants_comma = true;
	reader->lost = false;
	return !is_end_marker(&reader->parsed.span);
}

/* False if @byte has no place here. */
static bool take_punctuation(struct kt_spans_reader *reader, int byte)
{
	if (byte == ',' && (reader->wants_comma || reader->lost)) {
		reader->wants_comma = false;
	} else if (byte == (reader->place == AMONG_SPANS ? ']' : '}') &&
		   reader->place != AFTER_END) {
		reader->irregular |= reader->after_comma;
		reader->place = byte == ']' ? AMONG_KEYS : AFTER_END;
		reader->wants_comma = byte == ']';
	} else {
		return false;
	}
	reader->after_comma = byte == ',';
	reader->scanner->at++;
	return true;
}

static void read_opening(struct kt_spans_reader *reader)
{
	reader->opened = true;
	if (kt_scan_peek(reader->scanner) == '{')
		reader->scanner->at++;
	else if (kt_scan_peek(reader->scanner) != KT_SCAN_END)
		note_damage(reader, "'{'");
}

const struct kt_text_span *kt_spans_next(struct kt_spans_reader *reader)
{
	static const char *const expected[] = {
		[AMONG_KEYS] = "a key in quotes",
		[AMONG_SPANS] = "a span",
		[AFTER_END] = "nothing after the last '}'",
	};

	if (!reader->opened)
		read_opening(reader);
	while (reader->place != DONE) {
		int next = kt_scan_peek(reader->scanner);

		if (next == KT_SCAN_END) {
			reader->cut = reader->place != AFTER_END;
			reader->place = DONE;
		} else if (next == '[' && (reader->place == AMONG_SPANS || !reader->found)) {
			if (reader->place != AMONG_SPANS)
				note_damage(reader, expected[reader->place]);
			if (read_span(reader))
				return &reader->parsed.span;
		} else if (next == '"') {
			read_member(reader);
		} else if (!take_punctuation(reader, next)) {
			recover(reader, kt_scan_offset(reader->scanner), expected[reader->place]);
		}
	}
	return NULL;
}

struct kt_spans_header *kt_spans_header(struct kt_spans_reader *reader)
{
	return &reader->header;
}

bool kt_spans_found(const struct kt_spans_reader *reader)
{
	return reader->found;
}

bool kt_spans_in_page(const struct kt_spans_reader *reader)
{
	return reader->text.in_page;
}

bool kt_spans_valid_json(const struct kt_spans_reader *reader)
{
	return !reader->irregular && !reader->scanner->saw_last_comma && !reader->cut &&
	       !reader->damaged_places;
}

const char *kt_spans_fault(struct kt_spans_reader *reader)
{
	const char *ended = kt_source_fault(reader->text.source);
	bool cut = reader->cut || (reader->text.in_page && !reader->text.closed);
	char place[PLACE_BYTES];
	FILE *out;

	if (!ended && !cut && !reader->damaged_places)
		return reader->found ? NULL : "the JSON has no \"events\", so it is not KUtrace's";
	out = fmemopen(reader->fault, sizeof(reader->fault) - 1, "w");
	if (!out)
		return "the JSON is cut or damaged";
	if (reader->damaged_places == 1)
		fprintf(out, "the JSON is damaged at %s", reader->first_damage);
	else if (reader->damaged_places)
		fprintf(out, "the JSON is damaged in %" PRIu64 " places, first at %s",
			reader->damaged_places, reader->first_damage);
	if (reader->damaged_places && (ended || cut))
		fputs("; ", out);
	if (ended)
		fputs(ended, out);
	else if (cut)
		fprintf(out, "the JSON is cut at %s", name_place(reader, place));
	fclose(out);
	return reader->fault;
}
