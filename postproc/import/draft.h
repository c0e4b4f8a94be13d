/* SPDX-License-Identifier: BSD-3-Clause */
/* Any number of events in the order added, of which earlier ones can still be amended. */
#ifndef KT_IMPORT_DRAFT_H
#define KT_IMPORT_DRAFT_H

#include "postproc/import/foreign.h"

/* It is ready for use when zeroed. What does not fit in memory goes to $TMPDIR. */
struct kt_draft {
	struct kt_foreign *held; /* the latest */
	size_t count;
	size_t room;
	FILE *file;
	uint64_t stored; /* in it */
	bool failed; /* and has said why */
};

/* Returns the event's place, which counts from 1. */
uint64_t kt_draft_add(struct kt_draft *draft, const struct kt_foreign *event);

void kt_draft_write_at(struct kt_draft *draft, uint64_t place, size_t offset, const void *bytes,
		       size_t count);

#define kt_draft_amend(draft, place, member, value)                                   \
	kt_draft_write_at(draft, place, offsetof(struct kt_foreign, member),          \
			  &(__typeof__(((struct kt_foreign *)0)->member)){ (value) }, \
			  sizeof(((struct kt_foreign *)0)->member))

/* Passes every event to @take, once. False if the draft has failed. */
bool kt_draft_play(struct kt_draft *draft,
		   void (*take)(void *context, const struct kt_foreign *event), void *context);
void kt_draft_free(struct kt_draft *draft);

#endif
