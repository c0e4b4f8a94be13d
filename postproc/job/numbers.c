// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/job/numbers.h"

#include <inttypes.h>
#include <stdio.h>

/* Past this, a span of any length and the count of the rest still fit. */
#define MOST_BYTES 24

static void flush(struct kt_numbers *numbers)
{
	char *at = numbers->text + numbers->bytes;

	if (numbers->bytes > MOST_BYTES) {
		numbers->omitted += numbers->last - numbers->first + 1;
		return;
	}
	at += sprintf(at, "%s%" PRId64, numbers->bytes ? ", " : "", numbers->first);
	if (numbers->last > numbers->first)
		at += sprintf(at, "-%" PRId64, numbers->last);
	numbers->bytes = at - numbers->text;
}

void kt_numbers_add(struct kt_numbers *numbers, int64_t first, int64_t last)
{
	if (!numbers->count || first - 1 != numbers->last) {
		if (numbers->count)
			flush(numbers);
		numbers->first = first;
	}
	numbers->last = last;
	numbers->count += last - first + 1;
}

const char *kt_numbers_text(struct kt_numbers *numbers)
{
	if (numbers->count)
		flush(numbers);
	if (numbers->omitted)
		snprintf(numbers->text + numbers->bytes, sizeof(numbers->text) - numbers->bytes,
			 " and %" PRIu64 " more", numbers->omitted);
	return numbers->text;
}
