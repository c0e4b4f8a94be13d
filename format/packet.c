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

void kt_packet_add_calls(struct kt_packet_builder *builder, const struct kt_gpu_call_record *calls,
			 size_t count)
{
	struct kt_gpu_packet *header = &builder->header;

	while (count) {
		uint64_t *place = claim(builder, KT_GPU_WORDS(sizeof(*calls)));
		size_t fitting = 1 + (KT_PACKET_MAX_BYTES - header->bytes) / sizeof(*calls);

		fitting = fitting < count ? fitting : count;
		memmove(place, calls, fitting * sizeof(*calls));
		header->bytes += (fitting - 1) * sizeof(*calls);
		header->markers += fitting;
		calls += fitting;
		count -= fitting;
	}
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
