// SPDX-License-Identifier: BSD-3-Clause
/* Finds the packets of GPU markers, counts what they hold, and passes them on. */
#include "postproc/read/internal.h"

#include "format/packet.h"

void kt_trace_take_packets(struct kt_trace *trace, struct kt_packet_taker *taker)
{
	trace->taker = taker;
}

int64_t kt_trace_time_of_raw(const struct kt_trace *trace, uint64_t raw_ns)
{
	return kt_time_of_raw(&trace->basis, raw_ns);
}

static void count_markers(struct kt_trace_info *info, const struct kt_gpu_packet *packet)
{
	kt_for_each_record(head, packet) {
		info->events += kt_is_marker(head);
		info->gpu_markers += kt_is_marker(head);
		if (head->type == KT_GPU_LOSS && head->kind == KT_GPU_LOST_MARKERS)
			info->lost.marks += kt_loss_count(head);
	}
}

void kt_packets_from_event(struct kt_trace *trace, const struct kt_event *event)
{
	const struct kt_gpu_packet *packet =
		kt_packet_at(event->payload, event->payload_words * 8UL);

	if (packet)
		count_markers(&trace->info, packet);
	if (trace->taker)
		trace->taker->take(trace->taker, packet, trace->machine->cpus[event->cpu].thread);
}

/* Without CPUs, the window is as long as the markers make it. */
static void take_stored(struct kt_trace *trace, const struct kt_gpu_packet *packet)
{
	int64_t sent_ns = kt_trace_time_of_raw(trace, packet->sent_ns + packet->shift_ns);
	struct kt_trace_info *info = &trace->info;

	if (!info->cpus && sent_ns > (int64_t)info->end_ns)
		info->end_ns = sent_ns;
	if (!info->cpus || (sent_ns >= (int64_t)info->begin_ns && sent_ns <= (int64_t)info->end_ns))
		count_markers(info, packet);
	if (trace->taker)
		trace->taker->take(trace->taker, packet, NULL);
}

void kt_packets_from_chunk(struct kt_trace *trace)
{
	const struct kt_gpu_packet *packet;
	size_t at = 0;

	while (trace->machine && (packet = kt_chunks_packet(&trace->chunks, &at)))
		take_stored(trace, packet);
}
