/* SPDX-License-Identifier: BSD-3-Clause */
/* What samptoname_k and samptoname_u share: PC samples get their functions' names. */
#ifndef KT_SPANS_SAMPLES_H
#define KT_SPANS_SAMPLES_H

#include "postproc/spans/filter.h"

struct kt_sample_namer {
	int32_t event;
	/* The function at @address, until the next call; or NULL. */
	const char *(*name)(struct kt_sample_namer *namer, int32_t pid, uint64_t address);
	const char *hint; /* why a sample may have no name */

	struct kt_span_filter filter;
	uint64_t samples;
	uint64_t named;
};

/* Returns the exit status. */
int kt_name_samples(struct kt_sample_namer *namer, int fd, FILE *out);

/*
 * Passes each line of @path, without its end, to @take, which returns false if memory runs out.
 * False, having said why, if it could not.
 */
bool kt_read_lines(const char *path, bool (*take)(void *context, char *line), void *context);

#endif
