/* SPDX-License-Identifier: BSD-3-Clause */
/* Packs one process's GPU records into packets. */
#ifndef KT_FORMAT_PACKET_H
#define KT_FORMAT_PACKET_H

#include <stdbool.h>
#include <stddef.h>

#include "format/gpu.h"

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
void kt_packet_add_name(struct kt_packet_builder *builder, uint32_t id, const char *text,
			size_t bytes);

/* Sends the packet, unless it is empty. */
void kt_packet_flush(struct kt_packet_builder *builder);

/* The packet that starts @data, which is aligned, or NULL if it does not fit in @bytes. */
const struct kt_gpu_packet *kt_packet_at(const void *data, size_t bytes);

#endif
