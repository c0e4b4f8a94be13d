/* SPDX-License-Identifier: BSD-3-Clause */
/* Packs one process's GPU records into packets. */
#ifndef KT_FORMAT_PACKET_H
#define KT_FORMAT_PACKET_H

#include <stdbool.h>
#include <stddef.h>

#include "format/job.h"

/* Set the process's fields of @header, and @send. The rest starts as zero. */
struct kt_packet_builder {
	union {
		struct kt_gpu_packet header;
		uint64_t words[KT_PACKET_MAX_BYTES / 8];
	};
	/* Takes header.bytes bytes, once it has set header.sent_ns. */
	void (*send)(struct kt_packet_builder *builder);
};

/* These send the packet first, if it lacks the room. */
void kt_packet_add(struct kt_packet_builder *builder, const struct kt_gpu_head *record);
void kt_packet_add_calls(struct kt_packet_builder *builder, const struct kt_gpu_call_record *calls,
			 size_t count);
void kt_packet_add_name(struct kt_packet_builder *builder, uint32_t id, const char *text,
			size_t bytes);

/* Turns @call into the one after it. @next must have KT_GPU_NEXT_CALL_LEAST_BYTES. */
void kt_advance_call(struct kt_gpu_call_record *call, const struct kt_gpu_next_call_record *next);

/* Sends the packet, unless it is empty. */
void kt_packet_flush(struct kt_packet_builder *builder);

/* The packet that starts @data, which is aligned. NULL unless it and its records fit in @bytes. */
const struct kt_gpu_packet *kt_packet_at(const void *data, size_t bytes);

#define kt_for_each_record(head, packet)                                      \
	for (const struct kt_gpu_head *(head) = (const void *)((packet) + 1); \
	     (const char *)(head) < (const char *)(packet) + (packet)->bytes; \
	     (head) += (head)->words)

static inline bool kt_is_marker(const struct kt_gpu_head *head)
{
	return head->type == KT_GPU_CALL || head->type == KT_GPU_NEXT_CALL ||
	       head->type == KT_GPU_RUN || head->type == KT_GPU_MARK ||
	       head->type == KT_GPU_COLLECTIVE;
}

/* The times between which a marker or a hang lies, unshifted. False for other records. */
bool kt_record_times(const struct kt_gpu_head *head, uint64_t times_ns[2]);

static inline size_t kt_piece_bytes(const struct kt_gpu_name_record *piece)
{
	size_t left = piece->total_bytes - piece->offset;

	return left < KT_GPU_NAME_PIECE_BYTES ? left : KT_GPU_NAME_PIECE_BYTES;
}

static inline uint64_t kt_loss_count(const struct kt_gpu_head *head)
{
	const struct kt_gpu_loss_record *loss = (const void *)head;

	return head->words * 8UL >= sizeof(*loss) ? loss->count : 0;
}

#endif
