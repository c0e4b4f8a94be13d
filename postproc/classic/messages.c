// SPDX-License-Identifier: BSD-3-Clause
/*
 * Estimates an RPC message's time on the wire. The kernel and the program each note a hash of its
 * first bytes, and the program's RPC point, on the same thread, gives its id and size.
 */
#include "postproc/classic/builder.h"

#define LENGTH_SHIFT 16
#define LEAST_LENGTH_CODE 64
#define UNITS_PER_BYTE_AT_1_MBIT 800

/* The code is ten times the logarithm of the size. */
static uint32_t bytes_of(uint32_t arg)
{
	static const double tenth_powers_of_2[] = {
		1.0,	     1.071773463, 1.148698355, 1.231144413, 1.319507911,
		1.414213562, 1.515716567, 1.624504793, 1.741101127, 1.866065983,
	};
	uint32_t code = arg >> LENGTH_SHIFT & UINT8_MAX;

	if (code < LEAST_LENGTH_CODE)
		code = LEAST_LENGTH_CODE;
	return (uint32_t)(tenth_powers_of_2[code % 10] * (1U << code / 10) + 0.5);
}

static void put_message(struct kt_builder *b, const struct kt_rpc_point *rpc, int32_t event,
			uint64_t packet_time)
{
	struct kt_json_span out = {
		.start = packet_time,
		.rpc = (int32_t)(rpc->arg & KT_LOW_16),
		.event = event,
		.arg = bytes_of(rpc->arg),
		.name = &rpc->name,
	};

	out.duration = kt_later((uint64_t)out.arg * UNITS_PER_BYTE_AT_1_MBIT /
					(b->json.link_mbit ?: KT_DEFAULT_LINK_MBIT),
				1);
	if (event == KT_CL_MESSAGE_IN) {
		out.duration = kt_earlier(out.duration, packet_time);
		out.start -= out.duration;
	}
	kt_json_add(&b->json, &out);
}

static struct kt_packet_note *note_of(struct kt_packet_note *notes, uint32_t hash)
{
	return &notes[(hash ^ hash >> 16) % KT_PACKET_NOTES];
}

void kt_builder_on_packet(struct kt_builder *b, const struct kt_line *line)
{
	struct kt_classic_thread *thread = &b->threads[line->pid];
	struct kt_packet_note *in = note_of(b->packets_in, line->arg);
	struct kt_packet_note *out = note_of(b->packets_out, line->arg);

	if (line->event == KT_CL_PACKET_IN) {
		*in = (struct kt_packet_note){ .open = true,
					       .hash = line->arg,
					       .time = line->time };
	} else if (line->event == KT_CL_USER_PACKET_IN) {
		thread->arrival = (struct kt_stretch){ .start = in->time,
						       .open = in->open && in->hash == line->arg };
		in->open &= !thread->arrival.open;
	} else if (line->event == KT_CL_USER_PACKET_OUT) {
		*out = (struct kt_packet_note){ .open = thread->latest_rpc.arg,
						.hash = line->arg,
						.rpc = thread->latest_rpc };
	} else if (out->open && out->hash == line->arg) {
		put_message(b, &out->rpc, KT_CL_MESSAGE_OUT, line->time);
		out->open = false;
	}
}

void kt_builder_note_rpc(struct kt_builder *b, const struct kt_line *line)
{
	struct kt_classic_thread *thread = &b->threads[line->pid];

	if (!(line->arg & KT_LOW_16))
		return;
	thread->latest_rpc = (struct kt_rpc_point){ line->name, line->arg };
	if (thread->arrival.open && line->event != KT_CL_RPC_RESUME) {
		put_message(b, &thread->latest_rpc, KT_CL_MESSAGE_IN, thread->arrival.start);
		thread->arrival.open = false;
	}
}
