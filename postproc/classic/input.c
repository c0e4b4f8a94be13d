// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/input.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/message.h"

#define BUFFER_BYTES (128 << 10)
#define PIPE_BYTES (1 << 20)
#define MAX_LINE_BYTES 4096
#define SNIFF_BYTES 64
#define MAX_MESSAGES 10

struct numbered_line {
	struct kt_line line;
	uint64_t number;
};

struct kt_input {
	struct kt_input_info info;
	int fd;
	bool at_end;
	char *next;
	char *filled;
	uint64_t time; /* of the latest line yielded */
	/* Each line waits for its successor, so that one wild time costs only its own line. */
	struct numbered_line *held;
	struct numbered_line slots[2];
	char buffer[BUFFER_BYTES + KT_LINE_SLACK_BYTES];
};

static void fill(struct kt_input *input)
{
	size_t kept = (size_t)(input->filled - input->next);
	ssize_t got;

	memmove(input->buffer, input->next, kept);
	input->next = input->buffer;
	input->filled = input->buffer + kept;
	do
		got = read(input->fd, input->filled, BUFFER_BYTES - kept);
	while (got < 0 && errno == EINTR);
	if (got < 0) {
		kt_say("cannot read the input: %s", strerror(errno));
		input->info.unreadable = true;
	}
	if (got > 0)
		input->filled += got;
	else
		input->at_end = true;
}

static void check_start(struct kt_input *input)
{
	size_t len;

	while (!input->at_end && input->filled - input->next < SNIFF_BYTES)
		fill(input);
	len = (size_t)(input->filled - input->next);
	if (memchr(input->next, '\0', len < SNIFF_BYTES ? len : SNIFF_BYTES)) {
		kt_say("line 1: binary data, not event text; for a .trace file, run "
		       "'rawtoevent FILE | eventtospan'");
		input->info.unreadable = input->at_end = true;
		input->next = input->filled;
	} else if (len >= 3 && !memcmp(input->next, "\xef\xbb\xbf", 3)) {
		input->next += 3;
	}
}

struct kt_input *kt_input_new(int fd)
{
	struct kt_input *input = calloc(1, sizeof(*input));

	if (!input)
		return NULL;
	/* With room for several reads, the writer of a pipe need not wait for each. */
	fcntl(fd, F_SETPIPE_SZ, PIPE_BYTES);
	input->fd = fd;
	input->next = input->filled = input->buffer;
	input->info.flags = KT_CLASSIC_VERSION;
	check_start(input);
	return input;
}

const struct kt_input_info *kt_input_info(const struct kt_input *input)
{
	return &input->info;
}

static void skip(struct kt_input *input, uint64_t number, const char *fault, const char *remedy)
{
	if (++input->info.skipped_lines <= MAX_MESSAGES)
		kt_say("line %" PRIu64 ": %s; skipping it (%s)", number, fault, remedy);
}

static void skip_malformed(struct kt_input *input, const char *fault)
{
	skip(input, input->info.lines, fault, "make the text again with rawtoevent");
}

static void skip_misplaced(struct kt_input *input, uint64_t number)
{
	skip(input, number, "out of time order", "pass the text through 'LC_ALL=C sort -n'");
}

/* Returns the next line, with a NUL at *@end in place of its line ending, or NULL. */
static char *read_text(struct kt_input *input, char **end)
{
	bool too_long = false;

	for (;;) {
		char *text = input->next;
		char *newline = memchr(text, '\n', (size_t)(input->filled - text));

		*end = newline ? newline : input->filled;
		too_long |= *end - text > MAX_LINE_BYTES;
		if (!newline && !input->at_end) {
			if (too_long)
				input->next = input->filled;
			fill(input);
			continue;
		}
		if (!newline && text == *end && !too_long)
			return NULL;
		input->next = *end + !!newline;
		input->info.lines++;
		if (!too_long) {
			*end -= *end > text && (*end)[-1] == '\r';
			**end = '\0';
			return text;
		}
		skip_malformed(input, "the line is far too long to be an event");
		too_long = false;
	}
}

static bool is_minute(const char *text)
{
	for (const char *shape = "0000-00-00_00:00"; *shape; shape++, text++) {
		if (*shape == '0' ? !isdigit((unsigned char)*text) : *text != *shape)
			return false;
	}
	return true;
}

static const char *after(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) ? NULL : text + strlen(prefix);
}

static void read_comment(struct kt_input_info *info, const char *text)
{
	const char *date = after(text, "# [1] ");
	const char *flags = after(text, "# ## FLAGS: ");

	info->own |= !strcmp(text, KT_OWN_TEXT_COMMENT);
	if (flags)
		info->flags = (uint8_t)strtoul(flags, NULL, 10);
	/* KUtrace dates every block, and the earliest has the base minute. */
	if (date && is_minute(date) &&
	    (!*info->base_minute || memcmp(date, info->base_minute, KT_MINUTE_BYTES - 1) < 0))
		memcpy(info->base_minute, date, KT_MINUTE_BYTES - 1);
}

static __attribute__((noinline)) bool read_any_line(struct kt_input *input,
						    struct numbered_line *slot)
{
	char *text, *end;

	while ((text = read_text(input, &end))) {
		const char *fault;

		if (*text == '#') {
			read_comment(&input->info, text);
		} else if (!(fault = kt_line_parse(&slot->line, text, end))) {
			slot->number = input->info.lines;
			return true;
		} else if (text + strspn(text, " \t") != end) {
			skip_malformed(input, fault);
		}
	}
	return false;
}

static inline bool read_line(struct kt_input *input, struct numbered_line *slot)
{
	char *after_line = kt_line_parse_plain(&slot->line, input->next, input->filled);

	if (!after_line)
		return read_any_line(input, slot);
	input->next = after_line;
	slot->number = ++input->info.lines;
	return true;
}

const struct kt_line *kt_input_next(struct kt_input *input)
{
	for (;;) {
		struct numbered_line *held = input->held;
		struct numbered_line *slot = &input->slots[held == input->slots];

		if (!read_line(input, slot)) {
			input->held = NULL;
			return held ? &held->line : NULL;
		}
		if (slot->line.time == KT_TIMELESS)
			return &slot->line;
		if (slot->line.time < input->time) {
			skip_misplaced(input, slot->number);
			continue;
		}
		input->held = slot;
		if (held && held->line.time > slot->line.time) {
			skip_misplaced(input, held->number);
		} else if (held) {
			input->time = held->line.time;
			return &held->line;
		}
	}
}
