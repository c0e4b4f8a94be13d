// SPDX-License-Identifier: BSD-3-Clause
/* spantotrim: the spans that start in a stretch of time, or between two marks. */
#include <ctype.h>

#include "base/array.h"
#include "base/message.h"
#include "postproc/spans/filter.h"

#define BASE_40_CHARACTERS 6

struct time_trim {
	struct kt_span_filter filter;
	int64_t start_ns;
	int64_t stop_ns;
	int64_t earliest_ns;
	int64_t latest_ns;
};

static void take_by_time(struct kt_span_filter *filter, const struct kt_text_span *span)
{
	struct time_trim *trim = container_of(filter, struct time_trim, filter);

	if (span->start_ns < trim->earliest_ns)
		trim->earliest_ns = span->start_ns;
	if (span->start_ns > trim->latest_ns)
		trim->latest_ns = span->start_ns;
	if (span->start_ns >= trim->start_ns && span->start_ns < trim->stop_ns)
		kt_filter_keep(filter, span);
}

static void explain_times(struct kt_span_filter *filter,
			  struct kt_spans_header *header __attribute__((unused)))
{
	const struct time_trim *trim = container_of(filter, struct time_trim, filter);

	if (!filter->writer.count && trim->earliest_ns <= trim->latest_ns)
		kt_say("no span starts in that time; they start from %s to %s, in seconds from "
		       "the base minute",
		       KT_SECONDS(trim->earliest_ns), KT_SECONDS(trim->latest_ns));
}

int kt_trim_to_times(int fd, int64_t start_ns, int64_t stop_ns, FILE *out)
{
	struct time_trim trim = {
		.filter = { .take = take_by_time, .finish = explain_times },
		.start_ns = start_ns,
		.stop_ns = stop_ns,
		.earliest_ns = INT64_MAX,
		.latest_ns = INT64_MIN,
	};

	return kt_filter_spans(&trim.filter, fd, out);
}

struct label_trim {
	struct kt_span_filter filter;
	const char *label;
	bool inside;
};

/* Whether @text is @label as it stands, or as so many characters of base 40 keep it. */
static bool spells(const char *text, const char *label, size_t characters)
{
	if (!strcmp(text, label))
		return true;
	for (; characters && *label; characters--, label++, text++) {
		unsigned char byte = *label;
		int kept = isalnum(byte) || byte == '-' || byte == '/' ? tolower(byte) : '.';

		if (tolower((unsigned char)*text) != kept)
			return false;
	}
	return !*text;
}

/* What follows "mark_a=", or NULL if @span is no such mark. */
static const char *text_of_mark(const struct kt_text_span *span)
{
	const char *equals;

	if (span->event < KT_CL_MARK_A || span->event >= KT_CL_MARK_D)
		return NULL;
	equals = strchr(span->name, '=');
	return equals ? equals + 1 : span->name;
}

static void take_by_label(struct kt_span_filter *filter, const struct kt_text_span *span)
{
	struct label_trim *trim = container_of(filter, struct label_trim, filter);
	const char *text = text_of_mark(span);

	if (text && spells(text, trim->label, BASE_40_CHARACTERS))
		trim->inside = true;
	if (trim->inside)
		kt_filter_keep(filter, span);
	if (text && *text == '/' && spells(text + 1, trim->label, BASE_40_CHARACTERS - 1))
		trim->inside = false;
}

static void explain_label(struct kt_span_filter *filter,
			  struct kt_spans_header *header __attribute__((unused)))
{
	const struct label_trim *trim = container_of(filter, struct label_trim, filter);

	if (!filter->writer.count)
		kt_say("no mark is labelled '%s'; the marks are the spans named mark_a=LABEL, "
		       "mark_b=LABEL and mark_c=LABEL",
		       trim->label);
	else if (trim->inside)
		kt_say("no mark '/%s' closes the last run, so it goes on to the end", trim->label);
}

int kt_trim_to_label(int fd, const char *label, FILE *out)
{
	struct label_trim trim = { { .take = take_by_label, .finish = explain_label },
				   label,
				   false };

	return kt_filter_spans(&trim.filter, fd, out);
}
