/* SPDX-License-Identifier: BSD-3-Clause */
/* Where packets go: the process's own file if the settings name a folder, or else the kernel. */
#ifndef KT_SHIM_SINK_H
#define KT_SHIM_SINK_H

#include "control/lib/gpu_file.h"
#include "format/packet.h"

#define KT_SINK_BUFFER_BYTES 65536

struct kt_sink_of_packets {
	struct kt_packet_builder builder;
	bool to_file;
	uint32_t file_audience; /* 0 if the file could not be made */
	struct kt_gpu_file file;
	int first_error;
	uint64_t lost_markers;
	size_t buffered_bytes;
	uint64_t buffer[KT_SINK_BUFFER_BYTES / 8];
};

void kt_sink_open(struct kt_sink_of_packets *sink);

/* See kt_output_gate(). This one needs no lock. */
const volatile uint32_t *kt_sink_gate(const struct kt_sink_of_packets *sink);

/* 0 while packets go nowhere. It changes whenever what was sent so far may not be there. */
uint32_t kt_sink_audience(const struct kt_sink_of_packets *sink);

/* Whether old packets may be overwritten. */
static inline bool kt_sink_forgets(const struct kt_sink_of_packets *sink)
{
	return !sink->to_file;
}

void kt_sink_flush(struct kt_sink_of_packets *sink);

/* Says how many markers could not be stored, if any. */
void kt_sink_report(const struct kt_sink_of_packets *sink);

#endif
