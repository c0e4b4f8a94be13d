// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/decimal.h"

#define LARGEST_EXPONENT 1000000

struct decimal {
	const char *digits; /* perhaps with a point among them */
	const char *end;
	long whole_digits; /* once the exponent has moved the point */
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static const char *after_digits(const char *at)
{
	while (is_digit(*at))
		at++;
	return at;
}

static bool split(const char *text, size_t bytes, struct decimal *number)
{
	const char *at = text + (*text == '-');
	long exponent = 0;
	bool down;

	number->digits = at;
	at = after_digits(at);
	number->whole_digits = at - number->digits;
	if (!number->whole_digits)
		return false;
	if (*at == '.')
		at = after_digits(at + 1);
	number->end = at;
	if (*at != 'e' && *at != 'E')
		return at == text + bytes;
	down = at[1] == '-';
	at += down || at[1] == '+' ? 2 : 1;
	if (!is_digit(*at))
		return false;
	for (; is_digit(*at); at++)
		exponent = exponent < LARGEST_EXPONENT ? exponent * 10 + *at - '0' : exponent;
	number->whole_digits += down ? -exponent : exponent;
	return at == text + bytes;
}

bool kt_is_decimal(const char *text, size_t bytes)
{
	struct decimal number;

	return split(text, bytes, &number);
}

static int next_digit(struct decimal *number)
{
	if (number->digits < number->end && *number->digits == '.')
		number->digits++;
	return number->digits < number->end ? *number->digits++ - '0' : 0;
}

bool kt_parse_decimal(const char *text, size_t bytes, int scale, int64_t *value)
{
	struct decimal number;
	int64_t sum = 0;
	long wanted;

	if (!split(text, bytes, &number))
		return false;
	for (wanted = number.whole_digits + scale; wanted > 0; wanted--) {
		if (!sum && number.digits == number.end)
			break;
		if (__builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, next_digit(&number), &sum))
			return false;
	}
	if (!wanted && __builtin_add_overflow(sum, next_digit(&number) >= 5, &sum))
		return false;
	*value = *text == '-' ? -sum : sum;
	return true;
}
