/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_BASE_JOBS_H
#define KT_BASE_JOBS_H

#include <sched.h>
#include <stdlib.h>

#define KT_MOST_JOBS 16

/* How many threads a reader may keep busy: $KUTRACE_JOBS, or else one for each CPU that it has. */
static inline unsigned int kt_jobs(void)
{
	const char *wish = getenv("KUTRACE_JOBS");
	long jobs = wish ? strtol(wish, NULL, 10) : 0;
	cpu_set_t cpus;

	if (jobs <= 0)
		jobs = sched_getaffinity(0, sizeof(cpus), &cpus) ? KT_MOST_JOBS : CPU_COUNT(&cpus);
	return jobs < KT_MOST_JOBS ? jobs : KT_MOST_JOBS;
}

#endif
