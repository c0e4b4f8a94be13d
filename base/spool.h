/* SPDX-License-Identifier: BSD-3-Clause */
/* Sorts any number of items of one size in bounded memory. What does not fit goes to $TMPDIR. */
#ifndef KT_BASE_SPOOL_H
#define KT_BASE_SPOOL_H

#include <stdbool.h>
#include <stdio.h>

struct kt_spool_run;

/* Set the first two members, and zero the rest. */
struct kt_spool {
	size_t item_bytes;
	int (*compare)(const void *a, const void *b);
	bool failed; /* and has said why */

	char *items;
	size_t count;
	size_t room;
	FILE *spill;
	struct kt_spool_run *runs;
	size_t run_count;
	size_t run_room;
};

void kt_spool_add(struct kt_spool *spool, const void *item);

/* Passes every item to @take, in order, and leaves the spool empty. False if it has failed. */
bool kt_spool_drain(struct kt_spool *spool, void (*take)(void *context, const void *item),
		    void *context);

void kt_spool_free(struct kt_spool *spool);

#endif
