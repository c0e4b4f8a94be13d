/* SPDX-License-Identifier: GPL-2.0-only */
/* Ticks: the TSC where the kernel trusts it across CPUs, and otherwise the kernel's clock. */
#ifndef KT_CLOCK_H
#define KT_CLOCK_H

#include "kernel.h"
#include "uapi/kutrace_ioctl.h"

/* At 3 GHz a tick is 5.3 ns, an epoch 5.6 ms, and the longest folded call 1.4 us. */
#define KT_COUNTER_SHIFT 4

#ifndef kt_counter_ticks
static __always_inline u64 kt_counter_ticks(void)
{
	u64 low, high;

	/* Shifting the halves apart takes one instruction less than rdtsc() >> shift. */
	asm volatile("rdtsc" : "=a"(low), "=d"(high));
	return high << (32 - KT_COUNTER_SHIFT) | low >> KT_COUNTER_SHIFT;
}
#endif

/* Whether ticks are kt_counter_ticks(). Constant during a session. */
extern bool kt_clock_is_counter;

/* Chooses the clock for a new session, and describes it in @status. */
void kt_clock_choose(struct kt_status *status);

/* Any context. */
u64 kt_clock_ticks(void);

u64 kt_clock_ticks_to_ns(u64 ticks);
u64 kt_clock_ns_to_ticks(u64 ns);

void kt_clock_sample(struct kt_clocks *clocks);

/* The kernel may lose faith in the counter at any time, and tells no module. */
bool kt_clock_went_bad(void);

#endif
