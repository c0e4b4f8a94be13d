// SPDX-License-Identifier: GPL-2.0-only
#include <linux/irqflags.h>
#include <linux/math64.h>
#include <linux/timekeeping.h>

#include "clock.h"

#define KERNEL_CLOCK_SHIFT 2
#define SAMPLE_TRIES 5

bool kt_clock_is_counter __read_mostly;
static u32 ticks_per_ms __read_mostly = NSEC_PER_MSEC >> KERNEL_CLOCK_SHIFT;

void kt_clock_choose(struct kt_status *status)
{
	u32 khz = kt_counter_khz();

	kt_clock_is_counter = khz;
	status->counter_shift = kt_clock_is_counter ? KT_COUNTER_SHIFT : KERNEL_CLOCK_SHIFT;
	status->counter_khz = kt_clock_is_counter ? khz : NSEC_PER_MSEC;
	ticks_per_ms = status->counter_khz >> status->counter_shift;
	if (!kt_clock_is_counter)
		status->flags |= KT_SESSION_KERNEL_CLOCK;
}

u64 kt_clock_ticks(void)
{
	if (kt_clock_is_counter)
		return kt_counter_ticks();
	return ktime_get_mono_fast_ns() >> KERNEL_CLOCK_SHIFT;
}

u64 kt_clock_ticks_to_ns(u64 ticks)
{
	return mul_u64_u32_div(ticks, NSEC_PER_MSEC, ticks_per_ms);
}

u64 kt_clock_ns_to_ticks(u64 ns)
{
	return mul_u64_u32_div(ns, ticks_per_ms, NSEC_PER_MSEC);
}

/* An NMI or a hypervisor can come between the readings, so keep the closest pair. */
void kt_clock_sample(struct kt_clocks *clocks)
{
	u64 narrowest = U64_MAX;

	guard(irqsave)();
	for (int try = 0; try < SAMPLE_TRIES; try++) {
		u64 before = kt_clock_ticks();
		u64 raw_ns = ktime_get_raw_ns();
		u64 ns = ktime_get_ns();
		u64 width = kt_clock_ticks() - before;

		if (try && width >= narrowest)
			continue;
		narrowest = width;
		clocks->ticks = before + width / 2;
		clocks->raw_ns = raw_ns;
		clocks->monotonic_ns = ns;
	}
	clocks->wall_ns = ktime_mono_to_real(clocks->monotonic_ns);
}

bool kt_clock_went_bad(void)
{
	return kt_clock_is_counter && !kt_counter_khz();
}
