// SPDX-License-Identifier: BSD-3-Clause
#include "control/collect/cutter.h"

#include "base/array.h"

/* Where a stream's next piece begins. */
struct kt_cursor {
	uint64_t sequence; /* of the block, or 0 before the first */
	uint32_t word;
	uint32_t tid;
	uint64_t base;
	uint64_t events; /* before it */
	bool block_done;
};

bool kt_cutter_set_cpus(struct kt_cutter *cutter, uint32_t cpus)
{
	size_t had = (size_t)cutter->cpus * KT_STREAM_KINDS,
	       streams = (size_t)cpus * KT_STREAM_KINDS;
	struct kt_cursor *cursors;

	if (streams <= had)
		return true;
	cursors = reallocarray(cutter->cursors, streams, sizeof(*cursors));
	if (!cursors)
		return false;
	memset(cursors + had, 0, (streams - had) * sizeof(*cursors));
	cutter->cursors = cursors;
	cutter->cpus = cpus;
	return true;
}

void kt_cutter_free(struct kt_cutter *cutter)
{
	free(cutter->cursors);
	free(cutter->pieces);
}

uint64_t kt_cutter_events(const struct kt_cutter *cutter)
{
	uint64_t events = 0;

	for (uint32_t i = 0; i < cutter->cpus * KT_STREAM_KINDS; i++)
		events += cutter->cursors[i].events;
	return events;
}

/* Room for it has been made. */
static void add(struct kt_cutter *cutter, struct kt_block_header header, __u64 *words)
{
	header.events = 0;
	header.events_before = 0;
	if (header.words || (header.stream == KT_STREAM_MAIN && header.begin < header.end))
		cutter->pieces[cutter->piece_count++] = (struct kt_piece){ header, words };
}

static void add_offline(struct kt_cutter *cutter, uint32_t index, uint64_t begin, uint64_t end)
{
	add(cutter,
	    (struct kt_block_header){ index / KT_STREAM_KINDS, index % KT_STREAM_KINDS,
				      KT_BLOCK_OFFLINE, .begin = begin, .end = end },
	    NULL);
}

/*
 * Moves @cursor over the events in [@from, @to), and returns the word that the piece ends at.
 * A word whose call and return lie on either side of a cut goes into both pieces.
 */
static uint32_t seek(struct kt_cursor *cursor, const struct kt_block *block, uint64_t from,
		     uint64_t to)
{
	const struct kt_event *event;
	struct kt_decoder decoder = { 0 };
	bool more;

	kt_decoder_load(&decoder, block);
	kt_decoder_resume(&decoder, cursor->word, cursor->base);
	event = &decoder.head;
	while ((more = kt_decoder_advance(&decoder)) && event->time < to) {
		cursor->events += event->time >= from && kt_event_counts(event);
		if (event->type == KT_SWITCH || event->type == KT_NEW_TID)
			cursor->tid = event->id;
		cursor->events += kt_decoder_skip_frames(&decoder, from, to);
	}
	cursor->word = decoder.head_word;
	cursor->base = decoder.base;
	return decoder.head_word + (more && kt_is_folded_return(event));
}

/* Returns the time at which the piece ends. */
static uint64_t take(struct kt_cutter *cutter, const struct kt_place *place, uint64_t covered,
		     uint64_t ticks)
{
	struct kt_cursor *cursor = &cutter->cursors[place->stream_index];
	struct kt_block_header header = place->header;
	uint32_t first;

	if (cursor->sequence == header.sequence) {
		header.begin = cutter->ticks;
		header.base = cursor->base;
		header.tid = cursor->tid;
		header.context = KT_CONTEXT_KERNEL;
		header.flags = 0;
	} else {
		*cursor = (struct kt_cursor){ header.sequence,	    0,	  header.tid, header.base,
					      header.events_before, false };
		add_offline(cutter, place->stream_index, covered, header.begin);
	}
	first = cursor->word;
	cursor->block_done = header.end < ticks;
	if (cursor->block_done) {
		cursor->events = header.events_before + header.events;
	} else {
		header.words = seek(cursor, place->copy, header.begin, ticks);
		header.end = ticks;
	}
	header.words -= first;
	add(cutter, header, place->copy->words + first);
	return header.end;
}

static bool is_due(const struct kt_cursor *cursor, const struct kt_block_header *header,
		   uint64_t ticks)
{
	return header->begin < ticks && header->sequence >= cursor->sequence + cursor->block_done;
}

/* An online CPU always has a block, so a time without one was offline. */
bool kt_cutter_cut(struct kt_cutter *cutter, const struct kt_blocks *blocks, uint64_t ticks)
{
	const struct kt_place *place = blocks->places, *end = place + blocks->count;
	uint32_t streams = cutter->cpus * KT_STREAM_KINDS;

	if (!kt_reserve(cutter->pieces, cutter->piece_room, 2 * blocks->count + streams))
		return false;
	cutter->piece_count = 0;
	for (uint32_t index = 0; index < streams; index++) {
		uint64_t covered = cutter->ticks;

		for (; place < end && place->stream_index == index; place++)
			if (is_due(&cutter->cursors[index], &place->header, ticks))
				covered = take(cutter, place, covered, ticks);
		add_offline(cutter, index, covered, ticks);
	}
	cutter->ticks = ticks;
	return true;
}
