/* SPDX-License-Identifier: BSD-3-Clause */
/* Threads that do chores for one owner, who lends a hand whenever it would have to wait. */
#ifndef KT_BASE_CREW_H
#define KT_BASE_CREW_H

#include <stdbool.h>

#include "base/jobs.h"

struct kt_chore {
	/* @worker is below KT_MOST_JOBS, and no two chores have the same one at once. */
	void (*run)(struct kt_chore *chore, unsigned int worker);
	struct kt_chore *next;
	bool is_pending;
};

struct kt_crew;

/* The owner is one of @jobs, and does it all if no thread is to be had. NULL without memory. */
struct kt_crew *kt_crew_new(unsigned int jobs);

/* Waits for the chores that have begun, and drops the others. */
void kt_crew_free(struct kt_crew *crew);

/* The chore, and all that it uses, is the crew's until kt_crew_await() has returned for it. */
void kt_crew_give(struct kt_crew *crew, struct kt_chore *chore);

/* Returns at once for a zeroed chore that was never given. */
void kt_crew_await(struct kt_crew *crew, struct kt_chore *chore);

#endif
