// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/clock.h"

#include <string.h>

#include "control/lib/host.h"

#define CLOCKSOURCE_PATH "/sys/devices/system/clocksource/clocksource0/current_clocksource"

/* A reading that took longer was interrupted, or did not come from the counter. */
#define MAX_READING_TICKS 256

/* Counting on for this part of the time over which the rate was measured loses 32 ticks at most. */
#define REACH_SHARE 16
#define MAX_REACH_TICKS (1U << 20)

/* Across a longer silence the machine may have slept, with the counter running. */
#define MAX_SILENCE_TICKS (1U << 27)

static bool counter_is_fit;

void kt_quick_clocks_start(void)
{
	char source[16] = "";

	kt_read_field(CLOCKSOURCE_PATH, "", source, sizeof(source));
	counter_is_fit = kt_ticks() && !strcmp(source, "tsc");
}

static uint64_t ordered_ticks(void)
{
#ifdef __x86_64__
	__builtin_ia32_lfence();
#endif
	return kt_ticks();
}

uint64_t kt_quick_clock_set(struct kt_quick_clock *clock)
{
	struct kt_reading now;
	uint64_t span_ticks;

	if (!counter_is_fit)
		return kt_now();
	now.from_ticks = kt_ticks();
	now.ns = kt_now();
	now.to_ticks = ordered_ticks();
	clock->reach_ticks = 0;
	if (now.to_ticks - now.from_ticks - 1 >= MAX_READING_TICKS)
		return now.ns;
	if (now.to_ticks - clock->last.to_ticks > MAX_SILENCE_TICKS || !clock->first.ns)
		clock->first = now;
	clock->last = now;

	span_ticks = now.to_ticks - clock->first.from_ticks;
	clock->tick_ns = (uint64_t)((double)(int64_t)(now.ns - clock->first.ns) /
				    (double)(int64_t)span_ticks * (1ULL << KT_TICK_FRACTION_BITS));
	clock->reach_ticks = span_ticks / REACH_SHARE;
	if (clock->reach_ticks > MAX_REACH_TICKS)
		clock->reach_ticks = MAX_REACH_TICKS;
	return now.ns;
}
