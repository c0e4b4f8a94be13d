/* SPDX-License-Identifier: BSD-3-Clause */
/* This process's place in a distributed job, as its launcher's environment gives it. */
#ifndef KT_CONTROL_LAUNCHER_H
#define KT_CONTROL_LAUNCHER_H

#include <stdbool.h>
#include <stdint.h>

#define KT_JOB_NAME_BYTES 256

struct kt_job_place {
	int32_t rank; /* these two may be KT_GPU_NO_RANK */
	int32_t local_rank;
	uint32_t ranks; /* 0 if unknown */
	uint64_t job; /* a hash of @job_name, or 0 if that is empty */
	char job_name[KT_JOB_NAME_BYTES];
	bool is_same_run; /* what had this job and rank earlier was part of this run */
};

/* Of launchers inside one another, the innermost counts. @ignore is told of each bad number. */
void kt_read_launcher(struct kt_job_place *place,
		      void (*ignore)(const char *variable, const char *text));

#define KT_IGNORING_RANK "ignoring %s='%s'; set it to a whole number from 0 to 2147483647"

#endif
