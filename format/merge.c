// SPDX-License-Identifier: BSD-3-Clause
#include "format/merge.h"

#include <stdlib.h>

/* At equal times a CPU's state is settled first, a switch follows its wakeup, and NMIs come last. */
enum rank {
	RANK_BLOCK,
	RANK_MAIN,
	RANK_SWITCH,
	RANK_NMI,
};

#define RANK_BITS 2
#define NEVER UINT64_MAX

bool kt_merge_init(struct kt_merge *merge, uint32_t cpus)
{
	merge->lane_count = cpus * KT_STREAM_KINDS;
	merge->lanes = calloc(merge->lane_count, sizeof(*merge->lanes));
	merge->heap = calloc(merge->lane_count, sizeof(*merge->heap));
	return merge->lanes && merge->heap;
}

void kt_merge_free(struct kt_merge *merge)
{
	free(merge->lanes);
	free(merge->heap);
	merge->lanes = NULL;
	merge->heap = NULL;
}

static bool is_main(uint32_t lane)
{
	return lane % KT_STREAM_KINDS == KT_STREAM_MAIN;
}

static enum rank rank_of(uint32_t lane, const struct kt_event *event)
{
	if (!is_main(lane))
		return RANK_NMI;
	return event->type == KT_SWITCH ? RANK_SWITCH : RANK_MAIN;
}

static uint64_t order_of(uint64_t time, enum rank rank)
{
	return time < KT_MAX_TICKS ? time << RANK_BITS | rank : NEVER;
}

void kt_merge_start(struct kt_merge *merge, uint64_t begin)
{
	merge->begin = begin;
	for (uint32_t i = 0; i < merge->lane_count; i++) {
		struct kt_merge_lane *lane = &merge->lanes[i];

		lane->phase = KT_MERGE_CLOSE_BLOCK;
		lane->order = order_of(begin, RANK_BLOCK);
		lane->decoder.block = NULL;
		lane->decoder.head = (struct kt_event){ .cpu = i / KT_STREAM_KINDS };
		merge->heap[i] = (struct kt_merge_key){ lane->order, i };
	}
}

/* Gives the lane at the top of the heap its next turn. */
static void requeue(struct kt_merge *merge, uint64_t order)
{
	struct kt_merge_key *heap = merge->heap;
	uint32_t lane = heap[0].lane;
	uint32_t at = 0;

	merge->lanes[lane].order = order;
	for (uint32_t child = 1; child < merge->lane_count; child = 2 * at + 1) {
		if (child + 1 < merge->lane_count && heap[child + 1].order < heap[child].order)
			child++;
		if (order <= heap[child].order)
			break;
		heap[at] = heap[child];
		at = child;
	}
	heap[at] = (struct kt_merge_key){ order, lane };
}

static void queue_event(struct kt_merge *merge, uint32_t index, uint64_t now)
{
	struct kt_merge_lane *lane = &merge->lanes[index];
	struct kt_decoder *decoder = &lane->decoder;

	while (kt_decoder_advance(decoder)) {
		if (decoder->head.time < merge->begin)
			continue;
		lane->phase = KT_MERGE_GIVE_EVENT;
		requeue(merge, order_of(kt_later(decoder->head.time, now),
					rank_of(index, &decoder->head)));
		return;
	}
	lane->phase = KT_MERGE_CLOSE_BLOCK;
	requeue(merge, order_of(kt_later(decoder->block->header.end, now), RANK_BLOCK));
}

static void describe_cpu(const struct kt_block_header *header, struct kt_event *event)
{
	event->type = header->flags & KT_BLOCK_OFFLINE ? KT_CPU_OFFLINE : KT_CPU_RESUME;
	event->id = header->tid & KT_TID_MASK;
	event->arg = header->context;
	event->kind = KT_KERNEL;
	if (header->flags & KT_BLOCK_IN_SOFTIRQ)
		event->kind = KT_SOFTIRQ;
	if (header->flags & KT_BLOCK_IN_IRQ)
		event->kind = KT_IRQ;
}

/* Returns true if there is a gap before the next block. */
static bool change_block(struct kt_merge *merge, uint32_t index, uint64_t now)
{
	struct kt_merge_lane *lane = &merge->lanes[index];
	const struct kt_block *block = merge->next_block(merge, index);

	if (!block) {
		lane->decoder.block = NULL;
		requeue(merge, NEVER);
		return true;
	}
	kt_decoder_load(&lane->decoder, block);
	lane->phase = KT_MERGE_OPEN_BLOCK;
	requeue(merge, order_of(kt_later(block->header.begin, now), RANK_BLOCK));
	return block->header.begin > now;
}

bool kt_merge_next(struct kt_merge *merge, uint64_t limit, struct kt_event *event)
{
	while (merge->heap[0].order < order_of(limit, RANK_BLOCK)) {
		uint64_t now = merge->heap[0].order >> RANK_BITS;
		uint32_t index = merge->heap[0].lane;
		struct kt_merge_lane *lane = &merge->lanes[index];

		if (lane->phase == KT_MERGE_GIVE_EVENT) {
			*event = lane->decoder.head;
			event->time = now;
			queue_event(merge, index, now);
			return true;
		}
		*event = (struct kt_event){ .time = now, .cpu = lane->decoder.head.cpu };
		if (lane->phase == KT_MERGE_OPEN_BLOCK) {
			describe_cpu(&lane->decoder.block->header, event);
			queue_event(merge, index, now);
		} else if (change_block(merge, index, now)) {
			event->type = KT_CPU_LOST;
		} else {
			continue;
		}
		if (is_main(index))
			return true;
	}
	return false;
}

uint32_t kt_merge_take_trips(struct kt_merge *merge, uint64_t limit, struct kt_trip *trips,
			     uint32_t room)
{
	uint32_t index = merge->heap[0].lane, count;
	struct kt_decoder *decoder = &merge->lanes[index].decoder;
	uint64_t nmi_order = merge->lanes[kt_stream_index(decoder->head.cpu, KT_STREAM_NMI)].order;

	if (decoder->head.time != merge->heap[0].order >> RANK_BITS)
		return 0;
	count = kt_decoder_take_trips(decoder, kt_earlier(limit, nmi_order >> RANK_BITS), trips,
				      room);
	if (count)
		queue_event(merge, index, decoder->head.time);
	return count;
}
