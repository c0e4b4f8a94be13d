// SPDX-License-Identifier: BSD-3-Clause
#include "base/text.h"

#include <inttypes.h>
#include <stdbool.h>
#include <string.h>

size_t kt_utf8_length(const char *text, size_t len)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	uint32_t code;
	size_t count;

	if (!len || bytes[0] < 0x80)
		return len ? 1 : 0;
	count = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || count > len)
		return 0;
	code = bytes[0] & (0x7fU >> count);
	for (size_t i = 1; i < count; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	if (code < smallest[count] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
		return 0;
	return count;
}

static bool is_control(const char *text, size_t count)
{
	const unsigned char *bytes = (const unsigned char *)text;

	if (count == 2)
		return bytes[0] == 0xc2 && bytes[1] < 0xa0;
	return bytes[0] < 0x20 || bytes[0] == 0x7f;
}

void kt_put_json_string(FILE *out, const char *text, size_t len)
{
	size_t count;

	fputc('"', out);
	for (; len; text += count, len -= count) {
		count = kt_utf8_length(text, len);
		if (!count) {
			fprintf(out, "\\\\x%02x", (unsigned char)*text);
			count = 1;
		} else if (is_control(text, count) || strchr("<>&", *text)) {
			/* The last byte of each of these is its code point. */
			fprintf(out, "\\u%04x", (unsigned char)text[count - 1]);
		} else {
			if (*text == '"' || *text == '\\')
				fputc('\\', out);
			fwrite(text, 1, count, out);
		}
	}
	fputc('"', out);
}

int kt_put_printable(FILE *out, const char *text, size_t len)
{
	int columns = 0;
	size_t count;

	for (; len; text += count, len -= count) {
		count = kt_utf8_length(text, len);
		if (!count || is_control(text, count)) {
			columns += fprintf(out, "\\x%02x", (unsigned char)*text);
			count = 1;
		} else {
			fwrite(text, 1, count, out);
			columns++;
		}
	}
	return columns;
}

const char *kt_format_count(uint64_t count, char buffer[KT_NUMBER_BYTES])
{
	char digits[KT_NUMBER_BYTES];
	int len = snprintf(digits, sizeof(digits), "%" PRIu64, count);
	char *next = buffer;

	for (int i = 0; i < len; i++) {
		if (i && (len - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	*next = '\0';
	return buffer;
}

const char *kt_format_duration(uint64_t ns, char buffer[KT_NUMBER_BYTES])
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	double value = (double)ns;
	int unit = 0;

	for (; unit < 3 && value >= 1000; unit++)
		value /= 1000;
	snprintf(buffer, KT_NUMBER_BYTES, "%.*f %s", unit ? 2 : 0, value, units[unit]);
	return buffer;
}

const char *kt_format_offset(uint64_t ns, char buffer[KT_NUMBER_BYTES])
{
	snprintf(buffer, KT_NUMBER_BYTES, "%" PRIu64 ".%06" PRIu64 "s", ns / 1000000000,
		 ns / 1000 % 1000000);
	return buffer;
}

const char *kt_format_size(uint64_t bytes, char buffer[KT_NUMBER_BYTES])
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB" };
	double value = (double)bytes;
	int unit = 0;

	for (; unit < 3 && value >= 1024; unit++)
		value /= 1024;
	snprintf(buffer, KT_NUMBER_BYTES, "%.*f %s", unit ? 1 : 0, value, units[unit]);
	return buffer;
}
