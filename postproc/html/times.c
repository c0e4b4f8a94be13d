// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/times.h"

#define ONE_NS_Q32 (1ULL << 32)
#define LEAST_TICK_Q32 (4 * ONE_NS_Q32)
#define MOST_TICK_Q32 (1ULL << 52)
#define TRIED 32
#define NEAR_NS 2
/* A double holds any time below this exactly. */
#define LONGEST_NS (1ULL << 52)

struct clock {
	double tick_ns;
	double ticks_per_ns;
};

/* viewer/columns.ts multiplies in doubles too, and so gets the very same product. */
static int64_t to_ticks(const struct clock *clock, uint64_t ns, int64_t *remainder)
{
	int64_t ticks = ns < LONGEST_NS ? (int64_t)(2 * (double)ns * clock->ticks_per_ns + 1) / 2 :
					  0;

	*remainder = (int64_t)(ns - (int64_t)((double)ticks * clock->tick_ns));
	return ticks;
}

/* A GPU's times, and sums of many spans, do not. */
static bool keeps_to(const struct kt_column *times, const struct clock *clock)
{
	const uint8_t *next = times->bytes;
	unsigned int tried = 0, near = 0;
	int64_t remainder;

	for (; tried < TRIED && next < times->bytes + times->len; tried++) {
		to_ticks(clock, kt_varint_take(&next), &remainder);
		near += remainder >= -NEAR_NS && remainder <= NEAR_NS;
	}
	return 4 * near > 3 * tried;
}

uint64_t kt_times_split(const struct kt_column *times, uint64_t tick_ns_q32,
			struct kt_column parts[KT_TIMES_PARTS])
{
	struct clock clock = { (double)tick_ns_q32 / ONE_NS_Q32,
			       ONE_NS_Q32 / (double)(tick_ns_q32 ?: 1) };
	bool in_ticks = tick_ns_q32 >= LEAST_TICK_Q32 && tick_ns_q32 < MOST_TICK_Q32 &&
			keeps_to(times, &clock);
	uint8_t *ends[KT_TIMES_PARTS];

	/* Neither the ticks nor the remainder is more than a byte longer than the time. */
	kt_columns_clear(parts, KT_TIMES_PARTS);
	for (int i = 0; i < KT_TIMES_PARTS; i++) {
		parts[i].noisy = true;
		parts[i].out_of_memory = times->out_of_memory ||
					 !kt_reserve(parts[i].bytes, parts[i].room, 2 * times->len);
		if (parts[i].out_of_memory)
			return ONE_NS_Q32;
		ends[i] = parts[i].bytes;
	}
	for (const uint8_t *next = times->bytes; next < times->bytes + times->len;) {
		uint64_t number = kt_varint_take(&next);
		int64_t remainder;

		if (in_ticks) {
			number = to_ticks(&clock, number, &remainder);
			ends[KT_TIMES_REMAINDERS] =
				kt_varint_put(ends[KT_TIMES_REMAINDERS], kt_zigzag(remainder));
		}
		*ends[KT_TIMES_FIRST_BYTES]++ = number < 0x80 ? number : number | 0x80;
		if (number >= 0x80)
			ends[KT_TIMES_OTHER_BYTES] =
				kt_varint_put(ends[KT_TIMES_OTHER_BYTES], number >> 7);
	}
	for (int i = 0; i < KT_TIMES_PARTS; i++)
		parts[i].len = ends[i] - parts[i].bytes;
	return in_ticks ? tick_ns_q32 : ONE_NS_Q32;
}
