/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes a rising list of numbers briefly: "0-3, 8, 10-15". */
#ifndef KT_JOB_NUMBERS_H
#define KT_JOB_NUMBERS_H

#include <stddef.h>
#include <stdint.h>

/* Starts as all zeros. */
struct kt_numbers {
	char text[96];
	size_t bytes;
	uint64_t count;
	uint64_t omitted;
	int64_t first; /* of the span that is not yet in @text */
	int64_t last;
};

void kt_numbers_add(struct kt_numbers *numbers, int64_t first, int64_t last);

/* Call once, last. */
const char *kt_numbers_text(struct kt_numbers *numbers);

#define kt_plural(count) ((count) == 1 ? "" : "s")

#endif
