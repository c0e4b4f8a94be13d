// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/scanner.h"

#include <ctype.h>
#include <strings.h>

#include "base/array.h"
#include "postproc/import/decimal.h"

#define REPLACEMENT_CHARACTER 0xfffd
#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define SURROGATES 0x400 /* of each kind */

/* The buffer ends in a quote, which is in none of these classes and so stops every loop. */
enum {
	SPACE = 1,
	WORD = 2
};
static const uint8_t classes[256] = {
	[' '] = SPACE,	      ['\t'] = SPACE,	    ['\n'] = SPACE,	  ['\r'] = SPACE,
	['0' ... '9'] = WORD, ['a' ... 'z'] = WORD, ['A' ... 'Z'] = WORD, ['+'] = WORD,
	['-'] = WORD,	      ['.'] = WORD,
};

bool kt_looks_like_json(const void *head, size_t bytes)
{
	const unsigned char *at = head, *end = at + bytes;

	if (bytes >= strlen(KT_BYTE_ORDER_MARK) &&
	    !memcmp(at, KT_BYTE_ORDER_MARK, strlen(KT_BYTE_ORDER_MARK)))
		at += strlen(KT_BYTE_ORDER_MARK);
	while (at < end && classes[*at] == SPACE)
		at++;
	return at < end ? *at == '{' || *at == '[' : bytes > 0;
}

static bool refill(struct kt_scanner *scanner)
{
	size_t got = scanner->read(scanner->context, scanner->buffer, sizeof(scanner->buffer) - 1);

	/* The last bytes stay, for kt_scan_rewind(). */
	if (!got && scanner->end)
		return false;
	scanner->buffer[got] = '"';
	scanner->at = scanner->buffer;
	scanner->end = scanner->buffer + got;
	scanner->end_offset += got;
	return got;
}

static int peek_byte(struct kt_scanner *scanner)
{
	return scanner->at < scanner->end || refill(scanner) ? *scanner->at : KT_SCAN_END;
}

static bool take_byte(struct kt_scanner *scanner, unsigned char wanted)
{
	if (peek_byte(scanner) != wanted)
		return false;
	scanner->at++;
	return true;
}

void kt_scan_look_ahead(struct kt_scanner *scanner)
{
	size_t held = scanner->end - scanner->at, got = 1;

	if (held >= KT_SCAN_AHEAD_BYTES || scanner->drained)
		return;
	memmove(scanner->buffer, scanner->at, held);
	while (held < KT_SCAN_AHEAD_BYTES && got) {
		got = scanner->read(scanner->context, scanner->buffer + held,
				    sizeof(scanner->buffer) - 1 - held);
		held += got;
		scanner->end_offset += got;
	}
	scanner->drained = !got;
	scanner->buffer[held] = '"';
	scanner->at = scanner->buffer;
	scanner->end = scanner->buffer + held;
}

void kt_scan_rewind(struct kt_scanner *scanner, uint64_t offset)
{
	if (scanner->end_offset - offset <= (size_t)(scanner->end - scanner->buffer))
		scanner->at = scanner->end - (scanner->end_offset - offset);
	scanner->expected = NULL;
}

struct kt_scanner *kt_scanner_over(kt_scan_read *read, void *context)
{
	struct kt_scanner *scanner = calloc(1, sizeof(*scanner));
	const char *mark = KT_BYTE_ORDER_MARK;

	if (!scanner)
		return NULL;
	scanner->read = read;
	scanner->context = context;
	refill(scanner);
	while (*mark && take_byte(scanner, *mark))
		mark++;
	return scanner;
}

static size_t read_source(void *source, void *buffer, size_t room)
{
	return kt_source_read(source, buffer, room);
}

struct kt_scanner *kt_scanner_new(struct kt_source *source)
{
	return kt_scanner_over(read_source, source);
}

uint64_t kt_scan_offset(const struct kt_scanner *scanner)
{
	return scanner->end_offset - (scanner->end - scanner->at);
}

static bool fail(struct kt_scanner *scanner, const char *expected)
{
	if (!scanner->expected) {
		scanner->expected = expected;
		scanner->fault_offset = kt_scan_offset(scanner);
		scanner->cut = peek_byte(scanner) == KT_SCAN_END;
	}
	return false;
}

static inline int peek(struct kt_scanner *scanner)
{
	if (scanner->expected)
		return KT_SCAN_END;
	do {
		const unsigned char *at = scanner->at;

		while (classes[*at] == SPACE)
			at++;
		scanner->at = at;
		if (at < scanner->end)
			return *at;
	} while (refill(scanner));
	return KT_SCAN_END;
}

int kt_scan_peek(struct kt_scanner *scanner)
{
	return peek(scanner);
}

static inline bool take(struct kt_scanner *scanner, char wanted)
{
	if (peek(scanner) != wanted)
		return false;
	scanner->at++;
	return true;
}

static void keep(struct kt_scanner *scanner, const void *text, size_t bytes)
{
	if (bytes > KT_SCAN_TEXT_BYTES - scanner->text_bytes)
		bytes = KT_SCAN_TEXT_BYTES - scanner->text_bytes;
	memmove(scanner->text + scanner->text_bytes, text, bytes);
	scanner->text_bytes += bytes;
	scanner->text[scanner->text_bytes] = '\0';
}

/* Keeps the input up to @stop, and says whether the buffer holds more. */
static bool keep_until(struct kt_scanner *scanner, const unsigned char *stop)
{
	keep(scanner, scanner->at, stop - scanner->at);
	scanner->at = stop;
	return stop < scanner->end;
}

static void keep_character(struct kt_scanner *scanner, uint32_t code)
{
	static const uint8_t leads[] = { 0, 0xc0, 0xe0, 0xf0 };
	int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	uint8_t bytes[4];

	for (int i = more; i; i--, code >>= 6)
		bytes[i] = 0x80 | (code & 0x3f);
	bytes[0] = leads[more] | code;
	keep(scanner, bytes, more + 1);
}

/* Reads what follows "\u". Returns -1, having kept it as it stands, unless it is four digits. */
static int32_t read_code_unit(struct kt_scanner *scanner)
{
	char escape[sizeof("\\u0000")] = "\\u";
	size_t bytes = strlen(escape);

	while (bytes < sizeof(escape) - 1 && isxdigit(peek_byte(scanner)))
		escape[bytes++] = *scanner->at++;
	if (bytes == sizeof(escape) - 1)
		return strtol(escape + strlen("\\u"), NULL, 16);
	keep(scanner, escape, bytes);
	return -1;
}

static bool is_surrogate(int32_t unit, int32_t first)
{
	return unit >= first && unit < first + SURROGATES;
}

/* Reads what follows a backslash. Returns the code unit, or -1 if it stands for none. */
static int32_t read_escape(struct kt_scanner *scanner)
{
	static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";

	if (take_byte(scanner, 'u'))
		return read_code_unit(scanner);
	for (size_t i = 0; letters[i]; i++) {
		if (take_byte(scanner, letters[i]))
			return meanings[i];
	}
	keep(scanner, "\\", 1);
	return -1;
}

/* Reads escapes for as long as they adjoin, because two of them may be one character. */
static void read_escapes(struct kt_scanner *scanner)
{
	size_t high_at = 0;
	int32_t high = -1;

	while (take_byte(scanner, '\\')) {
		int32_t unit = read_escape(scanner);

		if (is_surrogate(high, HIGH_SURROGATE) && is_surrogate(unit, LOW_SURROGATE)) {
			scanner->text_bytes = high_at;
			unit = 0x10000 + (high - HIGH_SURROGATE) * SURROGATES + unit -
			       LOW_SURROGATE;
		}
		high = unit;
		high_at = scanner->text_bytes;
		if (is_surrogate(unit, HIGH_SURROGATE) || is_surrogate(unit, LOW_SURROGATE))
			unit = REPLACEMENT_CHARACTER;
		if (unit >= 0)
			keep_character(scanner, unit);
	}
}

/* Reads what follows the opening quote. */
static bool read_string(struct kt_scanner *scanner)
{
	scanner->text_bytes = 0;
	for (;;) {
		const unsigned char *at = scanner->at;

		while (*at != '"' && *at != '\\')
			at++;
		if (!keep_until(scanner, at)) {
			if (!refill(scanner))
				return fail(scanner, "the end of a string");
		} else if (*at == '"') {
			scanner->at++;
			return true;
		} else {
			read_escapes(scanner);
		}
	}
}

static bool is_constant(const char *word)
{
	static const char *const constants[] = { "true", "false", "nan", "inf", "infinity" };

	for (size_t i = 0; i < ARRAY_SIZE(constants); i++) {
		if (!strcasecmp(word + (*word == '-'), constants[i]))
			return true;
	}
	return false;
}

static bool read_word(struct kt_scanner *scanner)
{
	const unsigned char *at;

	scanner->text_bytes = 0;
	do {
		for (at = scanner->at; classes[*at] == WORD;)
			at++;
	} while (!keep_until(scanner, at) && refill(scanner));
	/* At the very end, a number may have lost digits. */
	if (scanner->at == scanner->end)
		return fail(scanner, "a value");
	if (kt_is_decimal(scanner->text, scanner->text_bytes) || is_constant(scanner->text))
		return true;
	if (!kt_scan_is(scanner, "null"))
		return fail(scanner, "a value");
	scanner->text[0] = '\0';
	scanner->text_bytes = 0;
	return true;
}

static bool read_scalar(struct kt_scanner *scanner)
{
	if (take(scanner, '"'))
		return read_string(scanner);
	return !scanner->expected && read_word(scanner);
}

static inline bool advance(struct kt_scanner *scanner, char closer, const char *expected)
{
	bool comma = !scanner->just_entered && take(scanner, ',');
	bool parted = scanner->just_entered || comma;

	scanner->just_entered = false;
	if (take(scanner, closer)) {
		scanner->saw_last_comma |= comma;
		return false;
	}
	return (parted && peek(scanner) != KT_SCAN_END) || fail(scanner, expected);
}

bool kt_scan_item(struct kt_scanner *scanner)
{
	return advance(scanner, ']', "',' or ']'");
}

bool kt_scan_key(struct kt_scanner *scanner)
{
	if (!advance(scanner, '}', "',' or '}'"))
		return false;
	if (!take(scanner, '"'))
		return fail(scanner, "a key in quotes");
	return read_string(scanner) && (take(scanner, ':') || fail(scanner, "':'"));
}

/* Moves to the next value of the innermost level that has one. Returns the depth there. */
static size_t next_to_skip(struct kt_scanner *scanner, size_t depth)
{
	for (; depth && !scanner->expected; depth--) {
		bool in_object = scanner->in_object[(depth - 1) / 8] >> (depth - 1) % 8 & 1;

		if (in_object ? kt_scan_key(scanner) : kt_scan_item(scanner))
			return depth;
	}
	return 0;
}

void kt_scan_skip(struct kt_scanner *scanner)
{
	size_t depth = 0;

	do {
		int next = peek(scanner);

		if (next != '{' && next != '[') {
			read_scalar(scanner);
		} else if (depth == KT_SCAN_MAX_DEPTH) {
			fail(scanner, "less nesting");
		} else {
			scanner->in_object[depth / 8] &= ~(1 << depth % 8);
			scanner->in_object[depth / 8] |= (next == '{') << depth % 8;
			scanner->just_entered = true;
			scanner->at++;
			depth++;
		}
		depth = next_to_skip(scanner, depth);
	} while (depth);
}

bool kt_scan_enter(struct kt_scanner *scanner, char bracket)
{
	if (!take(scanner, bracket)) {
		kt_scan_skip(scanner);
		return false;
	}
	scanner->just_entered = true;
	return true;
}

bool kt_scan_scalar(struct kt_scanner *scanner)
{
	int next = peek(scanner);

	if (next != '{' && next != '[')
		return read_scalar(scanner);
	kt_scan_skip(scanner);
	return false;
}

bool kt_scan_number(struct kt_scanner *scanner, int scale, int64_t *value)
{
	return kt_scan_scalar(scanner) && scanner->text_bytes < KT_SCAN_TEXT_BYTES &&
	       kt_parse_decimal(scanner->text, scanner->text_bytes, scale, value);
}

bool kt_scan_recover(struct kt_scanner *scanner)
{
	const char *expected = scanner->expected;

	scanner->expected = NULL;
	/* Where a comma was lost, the object is right here. */
	for (int last = ','; peek(scanner) != KT_SCAN_END; last = *scanner->at++) {
		if ((last == ',' || last == '[') && *scanner->at == '{') {
			scanner->just_entered = true;
			return true;
		}
	}
	scanner->expected = expected;
	return false;
}
