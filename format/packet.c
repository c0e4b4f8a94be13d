// SPDX-License-Identifier: BSD-3-Clause
#include "format/packet.h"

#include <string.h>

void kt_packet_flush(struct kt_packet_builder *builder)
{
	if (builder->header.bytes > sizeof(builder->header))
		builder->send(builder);
	builder->header.bytes = sizeof(builder->header);
	builder->header.markers = 0;
}

static uint64_t *claim(struct kt_packet_builder *builder, size_t words)
{
	struct kt_gpu_packet *header = &builder->header;

	if (!header->bytes || header->bytes + words * 8 > KT_PACKET_MAX_BYTES)
		kt_packet_flush(builder);
	header->bytes += words * 8;
	return builder->words + header->bytes / 8 - words;
}

void kt_packet_add(struct kt_packet_builder *builder, const struct kt_gpu_head *record)
{
	/* For memcpy, GCC would see how short a record is and choose a slow "rep movs". */
	memmove(claim(builder, record->words), record, record->words * 8UL);
	builder->header.markers += kt_is_marker(record);
}

/* Unlike memcmp(), this is always inlined. */
static inline bool are_same_words(const void *a, const void *b, size_t bytes)
{
#pragma GCC unroll 4
	for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
		uint64_t left, right;

		memcpy(&left, (const char *)a + at, sizeof(left));
		memcpy(&right, (const char *)b + at, sizeof(right));
		if (left != right)
			return false;
	}
	return true;
}

/* Returns the words that it took to tell @call from @last, or 0 if that cannot be done. */
static inline size_t abridge(struct kt_gpu_next_call_record *next,
			     const struct kt_gpu_call_record *call,
			     const struct kt_gpu_call_record *last)
{
	uint64_t later_ns = call->enter_ns - last->enter_ns;
	uint64_t inside_ns = call->return_ns - call->enter_ns;

	if (call->id != last->id + 1 || (later_ns | inside_ns) > UINT32_MAX ||
	    !are_same_words(&call->tid, &last->tid, KT_GPU_CALL_ORIGIN_BYTES))
		return 0;
	next->head = call->head;
	next->head.type = KT_GPU_NEXT_CALL;
	next->later_ns = later_ns;
	next->inside_ns = inside_ns;
	if (are_same_words(&call->detail, &last->detail, sizeof(call->detail)))
		return next->head.words = KT_GPU_WORDS(KT_GPU_NEXT_CALL_LEAST_BYTES);
	next->detail = call->detail;
	return next->head.words = KT_GPU_WORDS(sizeof(*next));
}

/* Adds one call in full, and as many of the next as can be abridged and fit. Returns how many. */
static size_t add_series(struct kt_packet_builder *builder, const struct kt_gpu_call_record *calls,
			 size_t count)
{
	const uint64_t *last_place = builder->words + KT_GPU_WORDS(KT_PACKET_MAX_BYTES) -
				     KT_GPU_WORDS(sizeof(struct kt_gpu_next_call_record));
	uint64_t *place = claim(builder, KT_GPU_WORDS(sizeof(*calls)));
	const struct kt_gpu_call_record *call = calls + 1;

	memcpy(place, calls, sizeof(*calls));
	place += KT_GPU_WORDS(sizeof(*calls));
	for (; call != calls + count && place <= last_place; call++) {
		size_t words = abridge((void *)place, call, call - 1);

		if (!words)
			break;
		place += words;
	}
	builder->header.bytes = (place - builder->words) * sizeof(*place);
	builder->header.markers += call - calls;
	return call - calls;
}

void kt_packet_add_calls(struct kt_packet_builder *builder, const struct kt_gpu_call_record *calls,
			 size_t count)
{
	for (size_t added = 0; added < count;)
		added += add_series(builder, calls + added, count - added);
}

void kt_advance_call(struct kt_gpu_call_record *call, const struct kt_gpu_next_call_record *next)
{
	call->head.kind = next->head.kind;
	call->head.flags = next->head.flags;
	call->head.name = next->head.name;
	call->id++;
	call->enter_ns += next->later_ns;
	call->return_ns = call->enter_ns + next->inside_ns;
	if (next->head.words >= KT_GPU_WORDS(sizeof(*next)))
		call->detail = next->detail;
}

void kt_packet_add_name(struct kt_packet_builder *builder, uint32_t id, const char *text,
			size_t bytes)
{
	struct kt_gpu_name_record piece = {
		.head = { .type = KT_GPU_NAME, .name = id },
		.total_bytes = bytes < KT_GPU_NAME_MAX_BYTES ? bytes : KT_GPU_NAME_MAX_BYTES,
	};

	for (; piece.offset < piece.total_bytes; piece.offset += KT_GPU_NAME_PIECE_BYTES) {
		size_t len = kt_piece_bytes(&piece);
		uint64_t *place;

		piece.head.words = KT_GPU_WORDS(sizeof(piece) + len);
		place = claim(builder, piece.head.words);
		place[piece.head.words - 1] = 0;
		memcpy(place, &piece, sizeof(piece));
		memcpy((char *)place + sizeof(piece), text + piece.offset, len);
	}
}

const struct kt_gpu_packet *kt_packet_at(const void *data, size_t bytes)
{
	const struct kt_gpu_packet *packet = data;

	if (bytes < sizeof(*packet) || packet->bytes < sizeof(*packet) || packet->bytes > bytes ||
	    packet->bytes > KT_PACKET_MAX_BYTES || packet->bytes % 8)
		return NULL;
	kt_for_each_record(head, packet)
		if (!head->words ||
		    (const char *)head + head->words * 8UL > (const char *)packet + packet->bytes)
			return NULL;
	return packet;
}

bool kt_record_times(const struct kt_gpu_head *head, uint64_t times_ns[2])
{
	static const uint8_t offsets[] = {
		[KT_GPU_CALL] = offsetof(struct kt_gpu_call_record, enter_ns),
		[KT_GPU_RUN] = offsetof(struct kt_gpu_run_record, start_ns),
		[KT_GPU_MARK] = offsetof(struct kt_gpu_mark_record, begin_ns),
		[KT_GPU_HANG] = offsetof(struct kt_gpu_hang_record, since_ns),
		[KT_GPU_COLLECTIVE] = offsetof(struct kt_collective_record, enter_ns),
	};
	size_t offset = head->type < sizeof(offsets) ? offsets[head->type] : 0;

	if (!offset || offset + 2 * sizeof(*times_ns) > head->words * 8UL)
		return false;
	memcpy(times_ns, (const char *)head + offset, 2 * sizeof(*times_ns));
	return true;
}
