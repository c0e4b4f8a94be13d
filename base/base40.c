// SPDX-License-Identifier: BSD-3-Clause
#include "base/base40.h"

#include <string.h>

#define BASE 40
#define MAX_DIGITS 6

/* From 1 up; the digit 0 ends a label. */
static const char digits[] = "abcdefghijklmnopqrstuvwxyz0123456789-./";

uint32_t kt_to_base40(const char *text, size_t len)
{
	uint32_t value = 0;

	for (size_t i = len < MAX_DIGITS ? len : MAX_DIGITS; i--;) {
		int c = text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i];
		const char *digit = memchr(digits, c, sizeof(digits) - 1) ?: strchr(digits, '.');

		value = value * BASE + (uint32_t)(digit - digits) + 1;
	}
	return value;
}

char *kt_from_base40(uint32_t value, char text[KT_BASE40_BYTES])
{
	char *next = text;

	for (; value % BASE; value /= BASE)
		*next++ = digits[value % BASE - 1];
	*next = '\0';
	return text;
}
