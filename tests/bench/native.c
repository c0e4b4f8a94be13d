// SPDX-License-Identifier: GPL-2.0-only
/* Times the module's recorder on this processor, beside a bare counter read and store. */
#include <stdio.h>
#include <time.h>

#include "tests/unit/recorder_host.h"

#define CALLS 2000000
#define ROUNDS 15
#define BARE_WORDS (HOST_BLOCKS * KT_BLOCK_BYTES / 8)

static volatile u64 bare_buffer[BARE_WORDS];

/* As in the kernel, a hook is a call that the compiler cannot see through. */
static __attribute__((noipa)) void on_enter(const unsigned long *arg, int nr)
{
	if (!kt_try_record_call(KT_EV_CALL, nr, arg))
		kt_record_slow(KT_EV_CALL + nr, (u16)*arg);
}

static __attribute__((noipa)) void on_exit_call(const long *value)
{
	kt_record_return(*value);
}

static void record_calls(long value)
{
	unsigned long arg = 0;

	for (int i = 0; i < CALLS; i++) {
		on_enter(&arg, 39);
		on_exit_call(&value);
	}
}

static u64 read_counter(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	return kt_counter_ticks();
#endif
}

static void bare(long unused)
{
	for (unsigned int i = 0; i < 2 * CALLS; i++)
		bare_buffer[i % BARE_WORDS] = read_counter();
}

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void keep_best(double *best_ns, void (*run)(long value), long value)
{
	double start = now_ns();
	double ns;

	run(value);
	ns = (now_ns() - start) / (2 * CALLS);
	if (*best_ns == 0 || ns < *best_ns)
		*best_ns = ns;
}

int main(void)
{
	double bare_ns = 0, folded_ns = 0, unfolded_ns = 0;

	host_start(HOST_BLOCKS - KT_STREAM_KINDS, true);
	for (int round = 0; round < ROUNDS; round++) {
		keep_best(&bare_ns, bare, 0);
		keep_best(&folded_ns, record_calls, 100);
		keep_best(&unfolded_ns, record_calls, 100000);
	}
	printf("{\"bare\": %f, \"folded\": %f, \"unfolded\": %f}\n", bare_ns, folded_ns,
	       unfolded_ns);
	return 0;
}
