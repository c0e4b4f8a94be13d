// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/parse.h"

#define NS_DIGITS 9
#define PLAIN_DIGITS 9 /* so many cannot pass a limit */
#define PLAIN_ARG_DIGITS 10

enum field {
	START,
	DURATION,
	CPU,
	PID,
	RPC,
	EVENT,
	ARG,
	RETVAL,
	IPC,
	NUMBERS
};

static bool is_digit(unsigned char byte)
{
	return byte >= '0' && byte <= '9';
}

static void fill(struct kt_parsed_span *parsed, const int64_t *numbers, int count, const void *name,
		 size_t name_bytes)
{
	if (name_bytes > KT_MAX_SPAN_NAME_BYTES)
		name_bytes = KT_MAX_SPAN_NAME_BYTES;
	memcpy(parsed->name, name, name_bytes);
	parsed->name[name_bytes] = '\0';
	parsed->span = (struct kt_text_span){
		.start_ns = numbers[START],
		.duration_ns = numbers[DURATION],
		.cpu = (int32_t)numbers[CPU],
		.pid = (int32_t)numbers[PID],
		.rpc = (int32_t)numbers[RPC],
		.event = (int32_t)numbers[EVENT],
		.arg = numbers[ARG],
		.retval = numbers[RETVAL],
		.ipc = count == NUMBERS ? (int32_t)numbers[IPC] : 0,
		.lacks_ipc = count < NUMBERS,
		.name = parsed->name,
		.name_bytes = name_bytes,
	};
}

/* Returns what follows the number and its comma, or NULL. */
static inline const unsigned char *plain_number(const unsigned char *at, enum field field,
						int64_t *number)
{
	static const int32_t ns_of_last_digit[] = { 1000000000, 100000000, 10000000, 1000000,
						    100000,	10000,	   1000,     100,
						    10,		1 };
	bool negative = *at == '-';
	const unsigned char *first = at + negative;
	uint64_t value = 0;

	for (at = first; is_digit(*at); at++)
		value = value * 10 + *at - '0';
	if (at == first ||
	    at - first > (field == ARG || field == RETVAL ? PLAIN_ARG_DIGITS : PLAIN_DIGITS))
		return NULL;
	if (field > DURATION && value > (negative ? INT32_MAX : UINT32_MAX))
		return NULL;
	if (field <= DURATION) {
		if (*at != '.')
			return NULL;
		for (first = ++at; is_digit(*at); at++)
			value = value * 10 + *at - '0';
		if (at - first > NS_DIGITS)
			return NULL;
		value *= ns_of_last_digit[at - first];
	}
	*number = negative ? -(int64_t)value : (int64_t)value;
	return *at == ',' ? at + 1 : NULL;
}

/* Nearly every span is as KUtrace prints it. The quote after the buffer ends each loop. */
static bool parse_plain(struct kt_scanner *scanner, struct kt_parsed_span *parsed)
{
	const unsigned char *at = scanner->at + 1, *name;
	int64_t numbers[NUMBERS];

	for (int field = START; field <= NUMBERS; field++) {
		while (*at == ' ')
			at++;
		if (field < NUMBERS)
			at = plain_number(at, field, &numbers[field]);
		if (!at)
			return false;
	}
	if (at == scanner->end || *at != '"')
		return false;
	for (name = ++at; *at != '"' && *at != '\\' && *at >= ' ';)
		at++;
	if (at == scanner->end || *at != '"' || at[1] != ']')
		return false;
	fill(parsed, numbers, NUMBERS, name, at - name);
	scanner->at = at + 2;
	scanner->just_entered = false;
	return true;
}

static bool scan_field(struct kt_scanner *scanner, enum field field, int64_t *number)
{
	int next = kt_scan_peek(scanner);

	if ((next != '-' && !is_digit(next)) ||
	    !kt_scan_number(scanner, field <= DURATION ? NS_DIGITS : 0, number))
		return false;
	if (field <= DURATION)
		return *number >= -KT_LONGEST_SPAN_NS && *number <= KT_LONGEST_SPAN_NS;
	return *number >= INT32_MIN &&
	       *number <= (field == ARG || field == RETVAL ? (int64_t)UINT32_MAX : INT32_MAX);
}

/* JSON has no line break or NUL in a string: there, a quote was lost or the file has a hole. */
static bool scan_name(struct kt_scanner *scanner)
{
	const unsigned char *at = scanner->at + 1;

	while (at < scanner->end && *at != '"' && *at != '\n' && *at)
		at += *at == '\\' ? 2 : 1;
	return (at >= scanner->end || *at == '"') && kt_scan_scalar(scanner);
}

const char *kt_parse_span(struct kt_scanner *scanner, struct kt_parsed_span *parsed)
{
	int64_t numbers[NUMBERS];
	int count = 0;

	kt_scan_look_ahead(scanner);
	if (parse_plain(scanner, parsed))
		return NULL;
	kt_scan_enter(scanner, '[');
	for (;; count++) {
		if (!kt_scan_item(scanner))
			return scanner->expected ?: "a span of ten fields";
		if (count >= IPC && kt_scan_peek(scanner) == '"')
			break;
		if (count == NUMBERS)
			return "a name in quotes";
		if (!scan_field(scanner, count, &numbers[count]))
			return count <= DURATION ? "a time in seconds" : "a number of 32 bits";
	}
	if (!scan_name(scanner))
		return "the end of a name";
	fill(parsed, numbers, count, scanner->text, scanner->text_bytes);
	return kt_scan_item(scanner) || scanner->expected ? "']' after a span's name" : NULL;
}
