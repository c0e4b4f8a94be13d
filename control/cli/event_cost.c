// SPDX-License-Identifier: BSD-3-Clause
#include "control/cli/event_cost.h"

#include <math.h>

#include "base/clock.h"
#include "module/uapi/kutrace_event.h"

#define ROUNDS 15

#if defined(__x86_64__)
#define read_counter __builtin_ia32_rdtsc
#elif defined(__aarch64__)
#define read_counter read_virtual_counter

static uint64_t read_virtual_counter(void)
{
	uint64_t ticks;

	__asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
}
#endif

/* The best round is one that nothing interrupted. */
double kt_measure_event_cost(void)
{
	uint64_t best_ns = 0;

#ifdef read_counter
	static volatile uint64_t words[KT_BLOCK_WORDS] __attribute__((unused));

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t begin = kt_read_clock(CLOCK_MONOTONIC), ns;

		for (size_t i = 0; i < KT_BLOCK_WORDS; i++)
			words[i] = read_counter();
		ns = kt_read_clock(CLOCK_MONOTONIC) - begin;
		if (!round || ns < best_ns)
			best_ns = ns;
	}
#endif
	return best_ns ? (double)best_ns / (unsigned int)KT_BLOCK_WORDS : NAN;
}
