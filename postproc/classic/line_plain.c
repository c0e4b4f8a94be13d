// SPDX-License-Identifier: BSD-3-Clause
/* The quick way through a line of event text. What it declines, line.c reads or explains. */
#include "postproc/classic/line.h"

#define SUFFIX_BYTES (sizeof(" (800)\n") - 1)

/* A number of at most nine digits, and its space. Returns what follows them, or NULL. */
static inline __attribute__((always_inline)) char *take_field(char *next, uint32_t *field)
{
	uint32_t value = (uint32_t)(unsigned char)next[0] - '0', digit;

	if (value > 9)
		return NULL;
#pragma GCC unroll 9
	for (int i = 1; i <= 9; i++) {
		if (next[i] == ' ') {
			*field = value;
			return next + i + 1;
		}
		digit = (uint32_t)(unsigned char)next[i] - '0';
		if (digit > 9)
			break;
		value = value * 10 + digit;
	}
	return NULL;
}

/* The same for a time, whose first eight digits are converted at once. */
static inline char *take_time(char *next, uint64_t *time)
{
	const uint64_t zeros = 0x3030303030303030, high_nibbles = 0xf0f0f0f0f0f0f0f0;
	uint64_t value;
	uint32_t digit;

	memcpy(&value, next, sizeof(value));
	value ^= zeros;
	if ((value | (value + 0x0606060606060606)) & high_nibbles)
		return NULL;
	value = (value * 10 + (value >> 8)) & 0x00ff00ff00ff00ff;
	value = (value * 100 + (value >> 16)) & 0x0000ffff0000ffff;
	value = (uint32_t)(value * 10000 + (value >> 32));
#pragma GCC unroll 4
	for (int i = 8; i < 12; i++) {
		if (next[i] == ' ') {
			*time = value;
			return next + i + 1;
		}
		digit = (uint32_t)(unsigned char)next[i] - '0';
		if (digit > 9)
			break;
		value = value * 10 + digit;
	}
	return NULL;
}

/* Copies, sixteen bytes at a time, up to the first that a name cannot hold, and returns that. */
static inline char *take_name(char *text, struct kt_clean_name *name)
{
	typedef int8_t bytes __attribute__((vector_size(16)));
	typedef uint64_t halves __attribute__((vector_size(16)));

	for (size_t len = 0; len < sizeof(*name); len += sizeof(bytes)) {
		bytes some;
		halves bad;

		memcpy(&some, text + len, sizeof(some));
		memcpy((char *)name + len, &some, sizeof(some));
		bad = (halves)((some < '!') | (some == '"') | (some == '\\') | (some == 0x7f));
		if (bad[0])
			len += (unsigned int)__builtin_ctzll(bad[0]) / 8;
		else if (bad[1])
			len += 8 + (unsigned int)__builtin_ctzll(bad[1]) / 8;
		else
			continue;
		if (len - 1 >= KT_NAME_LIMIT_BYTES)
			break;
		name->text[len] = '\0';
		name->len = (uint8_t)len;
		return text + len;
	}
	return NULL;
}

/* Each digit has the bit 0x10 or 0x40, which a space and a newline lack. */
static inline bool is_suffix(const char *text)
{
	return !memcmp(text, " (", 2) && (text[2] & 0x50) && (text[3] & 0x50) && (text[4] & 0x50) &&
	       !memcmp(text + 5, ")\n", 2);
}

char *kt_line_parse_plain(struct kt_line *line, char *text, const char *limit)
{
	bool taken = (text = take_time(text, &line->time)) &&
		     (text = take_field(text, &line->duration)) &&
		     line->time + line->duration < KT_LIMIT_UNITS &&
		     (text = take_field(text, &line->event)) &&
		     line->event - KT_CL_FIRST_EVENT < KT_CL_EVENTS - KT_CL_FIRST_EVENT &&
		     (text = take_field(text, &line->cpu)) && line->cpu < KT_MAX_CPUS &&
		     *text == ' ' && (text = take_field(text + 1, &line->pid)) &&
		     line->pid < KT_PIDS && (text = take_field(text, &line->rpc)) && *text == ' ' &&
		     (text = take_field(text + 1, &line->arg)) &&
		     (text = take_field(text, &line->retval)) &&
		     (text = take_field(text, &line->ipc)) && (text = take_name(text, &line->name));

	return taken && is_suffix(text) && text + SUFFIX_BYTES <= limit ? text + SUFFIX_BYTES :
									  NULL;
}
