/* SPDX-License-Identifier: BSD-3-Clause */
/* Which steps of a job, and which files in each, most deserve a timeline. */
#ifndef KT_HTML_JOB_SCENES_H
#define KT_HTML_JOB_SCENES_H

#include "postproc/job/stragglers.h"

#define KT_MOST_SCENES 32
#define KT_SCENE_FILES 4

/* Indexes. */
struct kt_job_place {
	uint32_t rank;
	uint32_t step;
};

struct kt_scene {
	uint32_t step;
	uint32_t files[KT_SCENE_FILES]; /* the late rank's first */
	unsigned int file_count;
};

struct kt_scenes {
	struct kt_scene items[KT_MOST_SCENES]; /* the most wanted first */
	size_t count;
};

/* The step in which the ranks got stuck. */
uint32_t kt_step_of_hang(const struct kt_stragglers *job, const struct kt_job_hang *hang);

/* Where its timeline ends. A step that hangs goes on far enough to show that. */
int64_t kt_end_of_step(const struct kt_stragglers *job, uint32_t index);

/* @wanted, unless NULL, comes first. Returns false if memory runs out. */
bool kt_scenes_choose(struct kt_scenes *scenes, const struct kt_stragglers *job,
		      const struct kt_job_place *wanted);

#endif
