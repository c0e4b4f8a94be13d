/* SPDX-License-Identifier: BSD-3-Clause */
/* Decodes the words of one block into events, with times in ticks. */
#ifndef KT_FORMAT_DECODER_H
#define KT_FORMAT_DECODER_H

#include "format/event.h"

struct kt_decoder {
	const struct kt_block *block;
	uint32_t next; /* index of the first word not decoded */
	uint32_t head_word; /* of the word that gave @head; of @next once the block is used up */
	uint64_t base; /* of that word's epoch */
	bool return_pending; /* @head is a call with its return folded in */
	struct kt_event head;
	uint64_t malformed; /* records that had to be skipped */
	uint64_t backward; /* events whose time had to be moved up */
};

/* Goes on with @block, of which only header.words need be there. */
void kt_decoder_load(struct kt_decoder *decoder, const struct kt_block *block);

/* Goes on from a word at which it once stood, with the @base that it had there. */
static inline void kt_decoder_resume(struct kt_decoder *decoder, uint32_t word, uint64_t base)
{
	decoder->next = word;
	decoder->base = base & ~(KT_EPOCH_TICKS - 1);
}

/* Puts the next event in decoder->head, or returns false at the end of the block. */
bool kt_decoder_advance(struct kt_decoder *decoder);

/*
 * Passes over the calls, returns, traps and interrupts that come next and lie wholly in [@from, @to),
 * much faster than by decoding them. Returns how many events they are, and leaves @head void.
 */
uint32_t kt_decoder_skip_frames(struct kt_decoder *decoder, uint64_t from, uint64_t to);

/*
 * Takes the trips that begin with @head and end before @to, much faster than as events.
 * Returns how many, and if there are any, leaves @head void.
 */
uint32_t kt_decoder_take_trips(struct kt_decoder *decoder, uint64_t to, struct kt_trip *trips,
			       uint32_t room);

/* Identity, counters and the state of a CPU are metadata, and count as no event. */
static inline bool kt_event_counts(const struct kt_event *event)
{
	return event->type != KT_TASK && event->type != KT_NEW_TID && event->type < KT_COUNTS;
}

static inline bool kt_is_folded_return(const struct kt_event *event)
{
	return event->type == KT_LEAVE && (event->flags & KT_EVENT_FOLDED);
}

#endif
