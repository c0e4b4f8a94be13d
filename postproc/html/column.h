/* SPDX-License-Identifier: BSD-3-Clause */
/* A growing run of unsigned LEB128 numbers. Like values that lie together compress better. */
#ifndef KT_HTML_COLUMN_H
#define KT_HTML_COLUMN_H

#include <stdint.h>

#include "base/array.h"

#define KT_VARINT_MAX_BYTES 10

struct kt_column {
	uint8_t *bytes;
	size_t len;
	size_t room;
	bool noisy; /* a search for repeats would be slow, and find few */
	bool is_times; /* nanoseconds, which times.h stores */
	bool out_of_memory; /* a number is missing */
};

/* Returns the end of what it wrote. */
static inline uint8_t *kt_varint_put(uint8_t *next, uint64_t number)
{
	for (; number >= 0x80; number >>= 7)
		*next++ = (uint8_t)number | 0x80;
	*next++ = (uint8_t)number;
	return next;
}

/* Only for bytes that kt_varint_put() wrote. */
static inline uint64_t kt_varint_take(const uint8_t **next)
{
	uint64_t number = 0;

	for (unsigned int shift = 0;; shift += 7) {
		uint8_t byte = *(*next)++;

		number |= (uint64_t)(byte & 0x7f) << shift;
		if (byte < 0x80)
			return number;
	}
}

/* Gives small numbers of either sign a short code. */
static inline uint64_t kt_zigzag(int64_t value)
{
	return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline void kt_column_put(struct kt_column *column, uint64_t number)
{
	if (kt_reserve(column->bytes, column->room, column->len + KT_VARINT_MAX_BYTES))
		column->len = kt_varint_put(column->bytes + column->len, number) - column->bytes;
	else
		column->out_of_memory = true;
}

/* Adds a line of JSON, so that odd bytes read as they do in every other output. */
void kt_column_put_line(struct kt_column *column, const char *text, size_t len);

static inline void kt_columns_clear(struct kt_column *columns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		columns[i].len = 0;
}

static inline void kt_columns_free(struct kt_column *columns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		free(columns[i].bytes);
}

#endif
