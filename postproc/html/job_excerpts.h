/* SPDX-License-Identifier: BSD-3-Clause */
/* The timelines in a job's page. Each is a file, or a stretch of one, as a single tile. */
#ifndef KT_HTML_JOB_EXCERPTS_H
#define KT_HTML_JOB_EXCERPTS_H

#include "postproc/html/job_scenes.h"
#include "postproc/html/packer.h"

/* The most that one takes in the manifest. */
#define KT_EXCERPT_ENTRY_BYTES 96

struct kt_excerpt {
	uint32_t file;
	uint32_t step; /* that it was cut for, or KT_JOB_NONE if it is whole */
	int64_t begin_ns; /* on the job's clock; once it is written, its own time 0 */
	int64_t end_ns;
};

/* Set the first four, and the rest to zero. */
struct kt_excerpts {
	const struct kt_stragglers *job;
	struct kt_packer *packer;
	FILE *out;
	uint64_t room_bytes; /* what is left of the page */
	KT_JOB_LIST(struct kt_excerpt) written; /* in the order of their tiles */
	size_t too_large;
};

/* Writes all the files if they are small, and else @scenes. False if memory runs out. */
bool kt_excerpts_write(struct kt_excerpts *excerpts, const struct kt_scenes *scenes);

#endif
