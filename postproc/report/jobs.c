// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/jobs.h"

#include <stdlib.h>

#define BUCKET_BITS 13
#define BUCKET_PLACES 16
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

static bool is_staler(const struct kt_job *a, const struct kt_job *b)
{
	return b->state != KT_JOB_UNSEEN && (a->state == KT_JOB_UNSEEN || a->since < b->since);
}

struct kt_job *kt_jobs_get(struct kt_jobs *jobs, const struct kt_fence *fence)
{
	uint64_t hash = (fence->context * GOLDEN_RATIO + fence->seqno) * GOLDEN_RATIO;
	struct kt_job *bucket, *stalest;

	if (!jobs->places)
		jobs->places = calloc(BUCKET_PLACES << BUCKET_BITS, sizeof(*jobs->places));
	if (!jobs->places)
		return NULL;
	bucket = stalest = &jobs->places[(hash >> (64 - BUCKET_BITS)) * BUCKET_PLACES];
	for (struct kt_job *job = bucket; job < bucket + BUCKET_PLACES; job++) {
		if (job->context == fence->context && job->seqno == fence->seqno)
			return job;
		if (is_staler(job, stalest))
			stalest = job;
	}
	*stalest = (struct kt_job){ .context = fence->context, .seqno = fence->seqno };
	return stalest;
}

void kt_jobs_free(struct kt_jobs *jobs)
{
	free(jobs->places);
}
