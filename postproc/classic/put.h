/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds lines without printf, which would cost more than all the rest. Each returns the end. */
#ifndef KT_CLASSIC_PUT_H
#define KT_CLASSIC_PUT_H

#include <stdint.h>
#include <string.h>

#define kt_put_literal(next, literal) ((char *)mempcpy(next, literal, sizeof(literal) - 1))

static inline void kt_put_two_digits(char *next, unsigned int value)
{
	static const char pairs[] = "00010203040506070809101112131415161718192021222324"
				    "25262728293031323334353637383940414243444546474849"
				    "50515253545556575859606162636465666768697071727374"
				    "75767778798081828384858687888990919293949596979899";

	memcpy(next, &pairs[2 * value], 2);
}

static inline char *kt_put_four_digits(char *next, uint32_t value)
{
	kt_put_two_digits(next, value / 100);
	kt_put_two_digits(next + 2, value % 100);
	return next + 4;
}

static inline char *kt_put_eight_digits(char *next, uint32_t value)
{
	if (value < 10000)
		return kt_put_four_digits(kt_put_literal(next, "0000"), value);
	return kt_put_four_digits(kt_put_four_digits(next, value / 10000), value % 10000);
}

/* @value is below 10,000. */
static inline char *kt_put_short(char *next, uint32_t value)
{
	uint32_t high = value < 100 ? value : value / 100;

	if (high < 10) {
		*next++ = (char)('0' + high);
	} else {
		kt_put_two_digits(next, high);
		next += 2;
	}
	if (value < 100)
		return next;
	kt_put_two_digits(next, value % 100);
	return next + 2;
}

static inline char *kt_put_long(char *next, uint32_t value)
{
	if (value >= 100000000)
		return kt_put_eight_digits(kt_put_short(next, value / 100000000),
					   value % 100000000);
	return kt_put_four_digits(kt_put_short(next, value / 10000), value % 10000);
}

/* Most fields are a single digit. */
static inline __attribute__((always_inline)) char *kt_put_unsigned(char *next, uint32_t value)
{
	if (value >= 10)
		return value < 10000 ? kt_put_short(next, value) : kt_put_long(next, value);
	*next = (char)('0' + value);
	return next + 1;
}

static inline __attribute__((always_inline)) char *kt_put_signed(char *next, int32_t value)
{
	if (value >= 0)
		return kt_put_unsigned(next, (uint32_t)value);
	*next = '-';
	return kt_put_unsigned(next + 1, -(uint32_t)value);
}

#endif
