/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads the CPU's counter. This needs nothing of the kernel, so the benchmark can time it. */
#ifndef KT_ARCH_TICKS_H
#define KT_ARCH_TICKS_H

#if defined(__x86_64__)

/* At 3 GHz a tick is 5.3 ns, an epoch 5.6 ms, and the longest folded call 1.4 us. */
#define KT_COUNTER_SHIFT 4

static __always_inline u64 kt_counter_ticks(void)
{
	u64 low, high;

	/* Shifting the halves apart takes one instruction less than rdtsc() >> shift. */
	asm volatile("rdtsc" : "=a"(low), "=d"(high));
	return high << (32 - KT_COUNTER_SHIFT) | low >> KT_COUNTER_SHIFT;
}

#elif defined(__aarch64__)

/*
 * The counter runs at 24 MHz to 1 GHz. A tick is then 42 to 1 ns, an epoch 44 to 1 ms, and the
 * longest folded call 11 to 0.25 us.
 */
#define KT_COUNTER_SHIFT 0

static __always_inline u64 kt_counter_ticks(void)
{
	u64 ticks;

	/* Without the barrier the CPU may read it long before it gets here. */
	asm volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}

#endif
#endif
