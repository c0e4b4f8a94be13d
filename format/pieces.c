// SPDX-License-Identifier: BSD-3-Clause
#include "format/pieces.h"

#include "base/array.h"

bool kt_pieces_add(struct kt_pieces *pieces, const struct kt_event *event)
{
	uint32_t piece = event->arg & KT_STACK_PIECE_MASK;
	bool follows = piece == pieces->next && piece < KT_STACK_MAX_PIECES;

	kt_pieces_drop(pieces);
	if (!event->payload_words || (piece && !follows))
		return true;
	if (!piece)
		pieces->count = 0;
	if (!kt_reserve(pieces->words, pieces->room, pieces->count + event->payload_words))
		return false;
	memcpy(pieces->words + pieces->count, event->payload,
	       event->payload_words * sizeof(*pieces->words));
	pieces->count += event->payload_words;
	pieces->is_whole = !(event->arg & KT_STACK_MORE);
	pieces->next = pieces->is_whole ? 0 : piece + 1;
	return true;
}
