/* SPDX-License-Identifier: BSD-3-Clause */
/* A job as one HTML file: a heat map of ranks by steps, and the timelines that its cells open. */
#ifndef KT_HTML_JOB_PAGE_H
#define KT_HTML_JOB_PAGE_H

#include "postproc/html/job_scenes.h"

struct kt_job_page {
	const struct kt_stragglers *job;
	const char *folder; /* this and @step_pattern are for the commands that the page suggests */
	const char *step_pattern; /* or NULL */
	const struct kt_job_place *opening; /* or NULL */
	uint64_t most_bytes;
};

/* Returns 0, or -1 having said why the page is not to be used. Write errors stay in @out. */
int kt_job_page_write(FILE *out, const struct kt_job_page *page);

#endif
