/* SPDX-License-Identifier: BSD-3-Clause */
/* The cells of a job's heat map, as one tile. docs/page-format.md describes it. */
#ifndef KT_HTML_JOB_GRID_H
#define KT_HTML_JOB_GRID_H

#include "postproc/html/packer.h"
#include "postproc/job/stragglers.h"

struct kt_job_grid {
	size_t first_step;
	size_t step_count;
	unsigned int precision; /* the bits that a time keeps after its first */
	int64_t noise_ns; /* less than this gets no colour */
	int64_t least_ns; /* less than this is stored as 0 */
	struct kt_column packed;
};

/*
 * Takes as many steps around @step as fit @most_bytes, and at least that one. Returns false if
 * memory runs out. Free grid->packed either way.
 */
bool kt_job_grid_make(struct kt_job_grid *grid, const struct kt_stragglers *job,
		      struct kt_packer *packer, size_t step, uint64_t most_bytes);

#endif
