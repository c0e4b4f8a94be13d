/* SPDX-License-Identifier: BSD-3-Clause */
/* The stacks with which threads left their CPUs before a cut, for the waits that cross it. */
#ifndef KT_EDIT_SLEEPERS_H
#define KT_EDIT_SLEEPERS_H

#include "format/chunk.h"
#include "format/code.h"
#include "format/pieces.h"

struct kt_sleeper {
	struct kt_pieces pieces;
	uint64_t time;
	bool has_run;
};

/* Starts as all zeros. */
struct kt_sleepers {
	struct kt_sleeper *threads; /* by index */
	size_t count;
	size_t room;
	bool out_of_memory;
};

/* Before @event takes effect in @m. */
void kt_sleepers_see(struct kt_sleepers *sleepers, const struct kt_machine *m,
		     const struct kt_event *event);
void kt_sleepers_write(struct kt_sleepers *sleepers, const struct kt_machine *m,
		       struct kt_chunk_writer *writer);
void kt_sleepers_free(struct kt_sleepers *sleepers);

#endif
