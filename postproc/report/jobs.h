/* SPDX-License-Identifier: BSD-3-Clause */
/* The DRM scheduler's jobs in flight, in a table of fixed size that forgets the stalest. */
#ifndef KT_REPORT_JOBS_H
#define KT_REPORT_JOBS_H

#include "format/event.h"

struct kt_job {
	uint64_t context;
	uint64_t seqno;
	uint64_t since;
	enum {
		KT_JOB_UNSEEN,
		KT_JOB_QUEUED,
		KT_JOB_RUNNING
	} state; /* the first frees its place */
};

/* Ready for use when zeroed. */
struct kt_jobs {
	struct kt_job *places;
};

/* The job that ends in @fence, which is KT_JOB_UNSEEN if new. NULL if memory runs out. */
struct kt_job *kt_jobs_get(struct kt_jobs *jobs, const struct kt_fence *fence);
void kt_jobs_free(struct kt_jobs *jobs);

#endif
