// SPDX-License-Identifier: BSD-3-Clause
#include "format/counts.h"

#include <string.h>

static struct kt_gain unpack(uint64_t arg, unsigned int ipc_bits, uint32_t known)
{
	uint64_t mask = (1ULL << ipc_bits) - 1;

	return (struct kt_gain){ { arg & mask, arg >> ipc_bits & mask, arg >> 2 * ipc_bits },
				 known };
}

static struct kt_gain gain_of(const struct kt_event *event)
{
	struct kt_gain gain = { .known = event->arg & KT_COUNTED_ALL };

	if (event->id == KT_EV_IPC)
		return unpack(event->arg, KT_IPC_BITS, KT_COUNTED_IPC);
	if (event->id == KT_EV_MISSES)
		return unpack(event->arg, 0, KT_COUNTED_MISSES);
	if (event->id == KT_EV_IPC_MISSES)
		return unpack(event->arg, KT_IPC_MISSES_BITS, KT_COUNTED_ALL);
	memcpy(&gain.counts, event->payload, sizeof(gain.counts));
	return gain;
}

void kt_gain_add(struct kt_gain *sum, const struct kt_event *event)
{
	struct kt_gain part = gain_of(event);

	sum->counts.cycles += part.counts.cycles;
	sum->counts.instructions += part.counts.instructions;
	sum->counts.misses += part.counts.misses;
	sum->known &= part.known;
}
