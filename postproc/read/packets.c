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

static void count_record(struct kt_trace_info *info, const struct kt_gpu_head *head)
{
	info->events += kt_is_marker(head);
	if (head->type == KT_GPU_COLLECTIVE)
		info->collectives++;
	else
		info->gpu_markers += kt_is_marker(head);
	if (head->type == KT_GPU_LOSS && head->kind == KT_GPU_LOST_MARKERS)
		info->lost.marks += kt_loss_count(head);
}

static void count_markers(struct kt_trace_info *info, const struct kt_gpu_packet *packet)
{
	kt_for_each_record(head, packet)
		count_record(info, head);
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

/* An excerpt also holds markers from around its window, which explain those inside. */
static void count_in_excerpt(struct kt_trace *trace, const struct kt_gpu_packet *packet)
{
	uint64_t ns[2];

	kt_for_each_record(head, packet)
		if (!kt_record_times(head, ns) ||
		    (kt_trace_time_of_raw(trace, ns[1] + packet->shift_ns) >= 0 &&
		     kt_trace_time_of_raw(trace, ns[0] + packet->shift_ns) <=
			     (int64_t)trace->info.end_ns))
			count_record(&trace->info, head);
}

/* Without CPUs, the window is as long as the markers make it. */
static void take_stored(struct kt_trace *trace, const struct kt_gpu_packet *packet)
{
	int64_t sent_ns = kt_trace_time_of_raw(trace, packet->sent_ns + packet->shift_ns);
	struct kt_trace_info *info = &trace->info;
	bool end_is_stated = kt_has_stated_end(&trace->session);

	if (!info->cpus && !end_is_stated && sent_ns > (int64_t)info->end_ns)
		info->end_ns = sent_ns;
	if (end_is_stated)
		count_in_excerpt(trace, packet);
	else if (!info->cpus ||
		 (sent_ns >= (int64_t)info->begin_ns && sent_ns <= (int64_t)info->end_ns))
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
