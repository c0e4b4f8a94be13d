/* SPDX-License-Identifier: BSD-3-Clause */
/* Picks the callers out of a recorded stack. */
#ifndef KT_STACKS_UNWIND_H
#define KT_STACKS_UNWIND_H

#include "format/pieces.h"
#include "postproc/stacks/sites.h"

#define KT_STACK_DEPTH 1024

/* Takes up to KT_STACK_WORDS. Fills @spots, innermost first, and returns how many. */
size_t kt_unwind(struct kt_sites *sites, const uint64_t *words, size_t count,
		 struct kt_spot *spots[KT_STACK_DEPTH]);

#endif
