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

/* The eight bytes of @name from @at, with zeros for those past its end. @at is below its length. */
static inline uint64_t kt_name_word(const struct kt_clean_name *name, size_t at)
{
	uint64_t word;

	memcpy(&word, (const char *)name + at, sizeof(word));
	return name->len - at < 8 ? word & ((1ULL << 8 * (name->len - at)) - 1) : word;
}

static inline bool kt_names_equal(const struct kt_clean_name *a, const struct kt_clean_name *b)
{
	if (a->len != b->len)
		return false;
	for (size_t at = 0; at < a->len; at += 8) {
		if (kt_name_word(a, at) != kt_name_word(b, at))
			return false;
	}
	return true;
}

static inline uint32_t kt_name_hash(const struct kt_clean_name *name)
{
	uint64_t hash = 0;

	for (size_t at = 0; at < name->len; at += 8)
		hash = (hash ^ hash >> 32 ^ kt_name_word(name, at)) * 0x9e3779b97f4a7c15;
	return (uint32_t)(hash >> 48);
}

/* Makes "/name" from the name of an entry. */
static inline void kt_name_of_return(struct kt_clean_name *name, const struct kt_clean_name *entry)
{
	struct kt_clean_name copy = *entry;

	if (copy.len == KT_NAME_LIMIT_BYTES) {
		*name = (struct kt_clean_name)KT_CLEAN_NAME("/");
		kt_name_append(name, copy.text, copy.len, KT_NAME_LIMIT_BYTES);
		return;
	}
	name->text[0] = '/';
	memcpy(name->text + 1, copy.text, sizeof(name->text) - 1);
	name->len = copy.len + 1;
}

/* Copies a fixed size, which is quicker, so @next needs room for the longest name. */
static inline char *kt_put_name(char *next, const struct kt_clean_name *name)
{
	memcpy(next, name, sizeof(*name));
	return next + name->len;
}

#endif
