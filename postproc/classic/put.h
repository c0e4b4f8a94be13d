/* SPDX-License-Identifier: BSD-3-Clause */
/* Builds lines without printf, which would cost more than all the rest. Each returns the end. */
#ifndef KT_CLASSIC_PUT_H
#define KT_CLASSIC_PUT_H

#include <stdint.h>
#include <string.h>

#define kt_put_literal(next, literal) ((char *)mempcpy(next, literal, sizeof(literal) - 1))

/* "0000", "0001" and so on to "9999". */
extern const char kt_four_digits[] __attribute__((visibility("hidden")));

/* The first digit is the lowest byte. */
static inline uint32_t kt_digits_of(uint32_t value)
{
	uint32_t digits;

	memcpy(&digits, kt_four_digits + 4 * (size_t)value, sizeof(digits));
	return digits;
}

static inline char *kt_put_four_digits(char *next, uint32_t value)
{
	return mempcpy(next, kt_four_digits + 4 * (size_t)value, 4);
}

static inline char *kt_put_eight_digits(char *next, uint32_t value)
{
	return kt_put_four_digits(kt_put_four_digits(next, value / 10000), value % 10000);
}

/* @value is from 1 to 9,999. This needs room for four digits, however few it has. */
static inline char *kt_put_short(char *next, uint32_t value)
{
	uint32_t digits = kt_digits_of(value);
	unsigned int zeros = (unsigned int)__builtin_ctz(digits ^ 0x30303030) / 8;

	digits >>= 8 * zeros;
	memcpy(next, &digits, sizeof(digits));
	return next + 4 - zeros;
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
