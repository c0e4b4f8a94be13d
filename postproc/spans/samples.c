// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/spans/samples.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

#include "base/array.h"
#include "base/message.h"
#include "base/text.h"
#include "postproc/classic/name.h"

#define PREFIX "PC="
#define MOST_DIGITS 16
#define LONGEST_WORD_IN_HEX 7
#define LINE_BYTES (2 * PATH_MAX)

/* A sample that is already named "PC=add" or "PC=face" has no address. */
static bool address_of(const struct kt_text_span *span, uint64_t *address)
{
	const char *digits = span->name + strlen(PREFIX);
	size_t count;

	if (strncmp(span->name, PREFIX, strlen(PREFIX)) != 0)
		return false;
	count = strspn(digits, "0123456789abcdefABCDEF");
	*address = strtoull(digits, NULL, 16);
	return !digits[count] && count <= MOST_DIGITS &&
	       (isdigit((unsigned char)*digits) || count > LONGEST_WORD_IN_HEX);
}

/* The viewer takes a sample's colour from this. It gives the values in the book's pages. */
static uint16_t hash_of(const char *name)
{
	uint64_t hash = 0;

	for (; *name; name++)
		hash = hash << 3 ^ (unsigned char)*name;
	hash ^= hash >> 32;
	return hash ^ hash >> 16;
}

static void take(struct kt_span_filter *filter, const struct kt_text_span *span)
{
	struct kt_sample_namer *namer = container_of(filter, struct kt_sample_namer, filter);
	struct kt_clean_name name = KT_CLEAN_NAME(PREFIX);
	struct kt_text_span renamed = *span;
	const char *function = NULL;
	uint64_t address;

	if (span->event == namer->event && address_of(span, &address)) {
		namer->samples++;
		function = namer->name(namer, span->pid, address);
	}
	if (function) {
		namer->named++;
		kt_name_append(&name, function, strlen(function), KT_NAME_LIMIT_BYTES);
		renamed.name = name.text;
		renamed.name_bytes = name.len;
		renamed.arg = hash_of(name.text + strlen(PREFIX));
	}
	kt_filter_keep(filter, &renamed);
}

static void say_how_many(struct kt_span_filter *filter,
			 struct kt_spans_header *header __attribute__((unused)))
{
	const struct kt_sample_namer *namer = container_of(filter, struct kt_sample_namer, filter);
	bool all = namer->named == namer->samples;

	kt_say("named %s of the %s samples that had an address%s%s", KT_COUNT(namer->named),
	       KT_COUNT(namer->samples), all ? "" : "; ", all ? "" : namer->hint);
}

int kt_name_samples(struct kt_sample_namer *namer, int fd, FILE *out)
{
	namer->filter = (struct kt_span_filter){ .take = take, .finish = say_how_many };
	return kt_filter_spans(&namer->filter, fd, out);
}

/* A line that is too long is clipped. */
static bool take_lines(struct kt_source *source, bool (*take_line)(void *context, char *line),
		       void *context)
{
	char buffer[1 << 16], line[LINE_BYTES];
	size_t got, used = 0;

	while ((got = kt_source_read(source, buffer, sizeof(buffer)))) {
		for (size_t i = 0; i < got; i++) {
			if (buffer[i] != '\n' && buffer[i] != '\r') {
				line[used] = buffer[i];
				used += used + 1 < sizeof(line);
				continue;
			}
			line[used] = '\0';
			if (used && !take_line(context, line))
				return false;
			used = 0;
		}
	}
	line[used] = '\0';
	return !used || take_line(context, line);
}

bool kt_read_lines(const char *path, bool (*take_line)(void *context, char *line), void *context)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct kt_source *source;
	bool whole;

	if (fd < 0) {
		kt_say("cannot open %s: %s", path, strerror(errno));
		return false;
	}
	source = kt_source_start(path, fd);
	whole = source && take_lines(source, take_line, context) && !kt_source_fault(source);
	if (source && !whole)
		kt_say("%s: %s", path, kt_source_fault(source) ?: "out of memory");
	kt_source_close(source);
	close(fd);
	return whole;
}
