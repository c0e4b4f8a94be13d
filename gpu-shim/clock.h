/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * kt_now() in a sixth of the instructions, where the kernel keeps time by the processor's counter.
 * A thread counts on from its last true reading, for a millisecond at most. All rounding is
 * down, so its times are never late and never go back. They can be a few hundred ticks early.
 */
#ifndef KT_SHIM_CLOCK_H
#define KT_SHIM_CLOCK_H

#include "gpu-shim/shim.h"

#define KT_TICK_FRACTION_BITS 32

/* The clock read @ns at some moment between the two counts. */
struct kt_reading {
	uint64_t from_ticks;
	uint64_t to_ticks;
	uint64_t ns;
};

/* It starts as zero, and belongs to one thread. */
struct kt_quick_clock {
	struct kt_reading first; /* the rate is measured from here */
	struct kt_reading last;
	uint64_t tick_ns; /* in fixed point */
	uint64_t reach_ticks; /* how long after @last it can be trusted */
};

/* The processor may read this ahead of the instructions before it. */
static inline uint64_t kt_ticks(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return 0;
#endif
}

/* Returns kt_now(), and counts on from there. */
uint64_t kt_quick_clock_set(struct kt_quick_clock *clock);

static inline uint64_t kt_quick_now(struct kt_quick_clock *clock)
{
	uint64_t ticks = kt_ticks() - clock->last.to_ticks;

	if (unlikely(ticks >= clock->reach_ticks))
		return kt_quick_clock_set(clock);
	return clock->last.ns + (ticks * clock->tick_ns >> KT_TICK_FRACTION_BITS);
}

/* Until this has found the counter fit, every time is kt_now(). */
void kt_quick_clocks_start(void);

#endif
