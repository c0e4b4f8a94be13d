// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/line.h"

#include "postproc/classic/put.h"

/* KUtrace stores a name in at most seven words. */
#define NAME_LINE_BYTES 56
#define MAX_DIGITS 18

/* Most fields are a single digit, which one store writes with its space. */
static inline __attribute__((always_inline)) char *put_field(char *next, uint32_t value)
{
	uint16_t text = (uint16_t)((' ' | '0' << 8) + (value << 8));

	if (value < 10)
		return mempcpy(next, &text, sizeof(text));
	*next++ = ' ';
	return value < 10000 ? kt_put_short(next, value) : kt_put_long(next, value);
}

static inline char *put_time(char *next, uint64_t time)
{
	if (time == KT_TIMELESS)
		return kt_put_literal(next, "-1");
	if (time < KT_UNITS_PER_SECOND)
		return kt_put_unsigned(next, (uint32_t)time);
	next = kt_put_unsigned(next, (uint32_t)(time / KT_UNITS_PER_SECOND));
	return kt_put_eight_digits(next, time % KT_UNITS_PER_SECOND);
}

static __attribute__((noinline)) char *format_name(char *next, const struct kt_line *line)
{
	struct kt_clean_name name = { .len = 0 };

	kt_name_append(&name, line->name.text, line->name.len, NAME_LINE_BYTES);
	next = put_field(next, 1);
	next = put_field(next, line->event | (1 + (name.len + 7) / 8) << KT_TYPE_WORDS_SHIFT);
	next = put_field(next, line->arg);
	*next++ = ' ';
	next = kt_put_name(next, &name);
	return kt_put_literal(next, "\n");
}

char *kt_line_format(char *next, const struct kt_line *line)
{
	static const char hex[] = "0123456789abcdef";
	const uint32_t event = line->event;

	next = put_time(next, line->time);
	if (kt_line_is_name(line))
		return format_name(next, line);
	next = put_field(next, line->duration);
	next = put_field(next, line->event);
	next = put_field(next, line->cpu);
	*next++ = ' ';
	next = put_field(next, line->pid);
	next = put_field(next, line->rpc);
	*next++ = ' ';
	next = put_field(next, line->arg);
	next = put_field(next, line->retval);
	next = put_field(next, line->ipc);
	*next++ = ' ';
	next = kt_put_name(next, &line->name);
	next = kt_put_literal(next, " (");
	next[0] = hex[event >> 8 & 0xf];
	next[1] = hex[event >> 4 & 0xf];
	next[2] = hex[event & 0xf];
	return kt_put_literal(next + 3, ")\n");
}

/* Takes spaces and then a number, which a space or @end must follow. */
static inline bool take_number(const char **cursor, const char *end, uint64_t *value)
{
	const char *next = *cursor, *first;
	uint64_t sum = 0;

	while (*next == ' ')
		next++;
	for (first = next; (unsigned int)(*next - '0') < 10; next++)
		sum = sum * 10 + (unsigned int)(*next - '0');
	if ((size_t)(next - first) - 1 >= MAX_DIGITS || (*next != ' ' && next != end))
		return false;
	*cursor = next;
	*value = sum;
	return true;
}

/* Negative numbers wrap, since KUtrace prints some 32-bit arguments as signed. */
static bool take_any_field(const char **cursor, const char *end, uint32_t *field)
{
	const char *next = *cursor;
	uint64_t value;

	if (take_number(cursor, end, &value)) {
		*field = (uint32_t)value;
		return value <= UINT32_MAX;
	}
	next += strspn(next, " ");
	if (*next++ != '-' || *next == ' ' || !take_number(&next, end, &value))
		return false;
	*cursor = next;
	*field = -(uint32_t)value;
	return value <= UINT32_MAX;
}

/* Most fields are a single digit. */
static inline bool take_field(const char **cursor, const char *end, uint32_t *field)
{
	const char *next = *cursor;

	if (next[0] != ' ' || (unsigned int)(next[1] - '0') >= 10 || next[2] != ' ')
		return take_any_field(cursor, end, field);
	*field = (uint32_t)(next[1] - '0');
	*cursor = next + 2;
	return true;
}

static void take_name(struct kt_line *line, const char *text, const char *end)
{
	text += text < end;
	line->name.len = 0;
	kt_name_append(&line->name, text, (size_t)(end - text), KT_NAME_LIMIT_BYTES);
}

/* Finds the " (hex)" that ends an event line, and so shows that the line is whole. */
static const char *find_suffix(const char *text, const char *end)
{
	if (end == text || *--end != ')')
		return NULL;
	while (end > text && *end != ' ')
		end--;
	return end[0] == ' ' && end[1] == '(' ? end : NULL;
}

static const char *parse_event(struct kt_line *line, const char *text, const char *end)
{
	const char *after_ipc, *suffix;

	if (!take_field(&text, end, &line->cpu) || !take_field(&text, end, &line->pid) ||
	    !take_field(&text, end, &line->rpc) || !take_field(&text, end, &line->arg) ||
	    !take_field(&text, end, &line->retval))
		return "expected 'time dur event cpu pid rpc arg retval ipc name (hex)'";
	suffix = find_suffix(text, end);
	if (!suffix)
		return "the line is cut: it does not end with its event number in brackets";
	if (line->time == KT_TIMELESS)
		return "only a name can have time -1";
	if (line->event >= KT_CL_EVENTS)
		return "the event number is above 4095";
	if (line->cpu >= KT_MAX_CPUS)
		return "the CPU number is too large";
	/* A pid from one of KUtrace's block headers is not yet cut, as its others are. */
	line->pid &= KT_LOW_16;

	/* Text from before version 2 has no ipc column. */
	after_ipc = text;
	if (take_field(&after_ipc, end, &line->ipc) && after_ipc < suffix)
		text = after_ipc;
	else
		line->ipc = 0;
	take_name(line, text, suffix);
	return NULL;
}

const char *kt_line_parse(struct kt_line *line, const char *text, const char *end)
{
	if (end - text > 3 && !memcmp(text, "-1 ", 3)) {
		line->time = KT_TIMELESS;
		text += 2;
	} else if (!take_number(&text, end, &line->time)) {
		return "expected a time, or '#' to start a comment";
	}
	if (!take_field(&text, end, &line->duration) || !take_field(&text, end, &line->event))
		return "expected a duration and an event number after the time";
	if (line->time != KT_TIMELESS && line->time + line->duration >= KT_LIMIT_UNITS)
		return "it ends 999 s or more after the base minute, which span JSON cannot hold";
	if (!kt_line_is_name(line))
		return parse_event(line, text, end);
	if (!take_field(&text, end, &line->arg))
		return "expected 'time 1 event number name'";
	take_name(line, text, end);
	return NULL;
}
