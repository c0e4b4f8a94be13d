// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/name.h"

#include <stdarg.h>

#include "base/text.h"
#include "postproc/classic/put.h"

const struct kt_clean_name kt_softirq_names[KT_SOFTIRQ_KINDS] = {
	KT_CLEAN_NAME("BH:hi"),	   KT_CLEAN_NAME("BH:timer"), KT_CLEAN_NAME("BH:tx"),
	KT_CLEAN_NAME("BH:rx"),	   KT_CLEAN_NAME("BH:block"), KT_CLEAN_NAME("BH:irq_p"),
	KT_CLEAN_NAME("BH:taskl"), KT_CLEAN_NAME("BH:sched"), KT_CLEAN_NAME("BH:hrtim"),
	KT_CLEAN_NAME("BH:rcu"),
};

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_plain(unsigned char c)
{
	static const bool plain[256] = { ['!'] = true, ['#' ... '['] = true, [']' ... '~'] = true };

	return plain[c];
}

/* The length of the printable character beyond ASCII that starts @text, or 0. */
static size_t wide_length(const char *text, size_t len)
{
	size_t count = kt_utf8_length(text, len);
	bool control = count == 2 && text[0] == '\xc2' && (unsigned char)text[1] < 0xa0;

	return count < 2 || control ? 0 : count;
}

void kt_name_append(struct kt_clean_name *name, const char *text, size_t len, size_t limit)
{
	size_t used = name->len;
	size_t i = 0;

	/* Nearly every name is plain throughout, and fits. */
	if (used + len <= limit) {
		for (char *end = name->text + used; i < len && is_plain(text[i]); i++)
			end[i] = text[i];
		used += i;
	}
	for (; i < len && used < limit; i++) {
		size_t count;

		if (is_plain(text[i])) {
			name->text[used++] = text[i];
		} else if (text[i] == ' ') {
			if (i && i + 1 < len && is_digit(text[i - 1]) && is_digit(text[i + 1]))
				name->text[used++] = '_';
		} else if (!(count = wide_length(text + i, len - i))) {
			name->text[used++] = '_';
		} else if (used + count <= limit) {
			memcpy(name->text + used, text + i, count);
			used += count;
			i += count - 1;
		} else {
			break;
		}
	}
	name->text[used] = '\0';
	name->len = (uint8_t)used;
}

void kt_name_set(struct kt_clean_name *name, const char *text)
{
	name->len = 0;
	kt_name_append(name, text, strlen(text), KT_NAME_LIMIT_BYTES);
}

void kt_name_with_pid(struct kt_clean_name *name, const char *stem, uint32_t pid)
{
	char suffix[sizeof(".4294967295")] = ".";
	size_t len = (size_t)(kt_put_unsigned(suffix + 1, pid) - suffix);

	name->len = 0;
	kt_name_append(name, stem, strlen(stem), KT_NAME_LIMIT_BYTES - len);
	kt_name_append(name, suffix, len, KT_NAME_LIMIT_BYTES);
}

void kt_name_add_number(struct kt_clean_name *name, uint32_t number)
{
	char *end = kt_put_unsigned(name->text + name->len, number);

	*end = '\0';
	name->len = (uint8_t)(end - name->text);
}

void kt_name_runnable(struct kt_clean_name *name, uint32_t pid)
{
	*name = (struct kt_clean_name)KT_CLEAN_NAME("runnable.");
	kt_name_add_number(name, pid);
}

void kt_name_printf(struct kt_clean_name *name, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(name->text, KT_NAME_LIMIT_BYTES + 1, format, arguments);
	va_end(arguments);
	name->len = (uint8_t)strlen(name->text);
}
