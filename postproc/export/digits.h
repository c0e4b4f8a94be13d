/* SPDX-License-Identifier: BSD-3-Clause */
/* Numbers without printf, which would cost more than all the rest. */
#ifndef KT_EXPORT_DIGITS_H
#define KT_EXPORT_DIGITS_H

#include <stdint.h>
#include <stdio.h>

static inline void kt_write_integer(FILE *out, int64_t number)
{
	uint64_t left = number < 0 ? -(uint64_t)number : (uint64_t)number;
	char digits[sizeof("18446744073709551615")];
	size_t count = 0;

	if (number < 0)
		putc_unlocked('-', out);
	do {
		digits[count++] = (char)('0' + left % 10);
		left /= 10;
	} while (left);
	while (count)
		putc_unlocked(digits[--count], out);
}

#endif
