/* SPDX-License-Identifier: BSD-3-Clause */
/* Names as the classic formats allow them: short, valid UTF-8, and free of spaces and quotes. */
#ifndef KT_CLASSIC_NAME_H
#define KT_CLASSIC_NAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define KT_NAME_LIMIT_BYTES 60

struct kt_clean_name {
	char text[KT_NAME_LIMIT_BYTES + 3]; /* NUL terminated */
	uint8_t len;
};

/* Cleans @len bytes of anything and appends the whole characters that fit in @limit bytes. */
void kt_name_append(struct kt_clean_name *name, const char *text, size_t len, size_t limit);

/* Makes @name from a C string. */
void kt_name_set(struct kt_clean_name *name, const char *text);

/* Makes "stem.pid", shortening the stem if need be. */
void kt_name_with_pid(struct kt_clean_name *name, const char *stem, uint32_t pid);

/* Appends a number to a name that has room for it. */
void kt_name_add_number(struct kt_clean_name *name, uint32_t number);

/* Makes "runnable.pid". */
void kt_name_runnable(struct kt_clean_name *name, uint32_t pid);

/* Makes @name from a format that gives clean text. */
void kt_name_printf(struct kt_clean_name *name, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The initializer of a name that is clean as it stands. */
#define KT_CLEAN_NAME(literal)               \
	{                                    \
		literal, sizeof(literal) - 1 \
	}

#define KT_SOFTIRQ_KINDS 10

/* "BH:hi", "BH:timer" and the rest, by Linux's numbers. */
extern const struct kt_clean_name kt_softirq_names[KT_SOFTIRQ_KINDS];

static inline bool kt_name_is(const struct kt_clean_name *name, const char *text, size_t len)
{
	return name->len == len && !memcmp(name->text, text, len);
}

/* Copies a fixed size, which is quicker, so @next needs room for the longest name. */
static inline char *kt_put_name(char *next, const struct kt_clean_name *name)
{
	memcpy(next, name, sizeof(*name));
	return next + name->len;
}

#endif
