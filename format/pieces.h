/* SPDX-License-Identifier: BSD-3-Clause */
/* Joins the records of one stack. */
#ifndef KT_FORMAT_PIECES_H
#define KT_FORMAT_PIECES_H

#include <stddef.h>

#include "format/event.h"
#include "module/uapi/kutrace_stack.h"

#define KT_STACK_WORDS (KT_STACK_MAX_PIECES * KT_STACK_PIECE_WORDS)

/* Starts as all zeros. Free its words. */
struct kt_pieces {
	uint64_t *words;
	size_t count;
	size_t room;
	uint32_t next; /* the piece that would go on with them, or 0 */
	bool is_whole; /* a stack that lacks a piece, since a cut or a loss came between, never is */
};

/* Takes a KT_EV_SAMPLE or KT_EV_STACK. Returns false if memory runs out. */
bool kt_pieces_add(struct kt_pieces *pieces, const struct kt_event *event);

static inline void kt_pieces_drop(struct kt_pieces *pieces)
{
	pieces->next = 0;
	pieces->is_whole = false;
}

#endif
