/* SPDX-License-Identifier: BSD-3-Clause */
/* Where packets go: a file of the process's own in some folder, or else the kernel. */
#ifndef KT_CONTROL_SINK_H
#define KT_CONTROL_SINK_H

#include "control/lib/gpu_file.h"
#include "format/packet.h"

#define KT_SINK_BUFFER_BYTES 65536

struct kt_sink_of_packets {
	struct kt_packet_builder builder;
	void (*on_loss)(enum kt_gpu_loss reason, uint64_t count); /* to be sent later */
	bool to_file;
	uint32_t file_audience; /* 0 if the file could not be made */
	struct kt_gpu_file file;
	int first_error;
	uint64_t lost_markers;
	size_t buffered_bytes;
	uint64_t buffer[KT_SINK_BUFFER_BYTES / 8];
};

/* Sets what a packet's header says of this process. */
void kt_identify_sender(struct kt_gpu_packet *header, int32_t rank, int32_t local_rank);

/* Set @sink to zero but for on_loss. @folder may be NULL. Returns 0, or the errno of its file. */
int kt_sink_open(struct kt_sink_of_packets *sink, const char *folder, int32_t rank,
		 int32_t local_rank);

/* Where kt_sink_audience() reads, or NULL for nowhere yet. It needs no lock. */
const volatile uint32_t *kt_sink_gate(const struct kt_sink_of_packets *sink);

/* 0 while packets go nowhere. It changes whenever what was sent so far may not be there. */
uint32_t kt_sink_audience(const struct kt_sink_of_packets *sink);

/* Whether old packets may be overwritten. */
static inline bool kt_sink_forgets(const struct kt_sink_of_packets *sink)
{
	return !sink->to_file;
}

void kt_sink_flush(struct kt_sink_of_packets *sink);

/* For a message about sink->first_error: where packets go, and what to do. */
const char *kt_sink_name(const struct kt_sink_of_packets *sink);
const char *kt_sink_remedy(const struct kt_sink_of_packets *sink);

#endif
