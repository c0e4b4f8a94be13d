// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: burden switch|spin FRAMES
 * Works at the bottom of so many frames, and prints the nanoseconds that a switch took, or that
 * were taken from a tick's worth of spinning. Under --icount those are instructions.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/must.h"

#define ROUNDS 1000
#define SPINS 60000000
#define FRAME_SLOTS 30

static int there[2], back[2];

static double time_switches(void)
{
	int64_t start = 0;
	char byte = 0;

	must(pipe(there));
	must(pipe(back));
	if (!must(fork())) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1)
			must(write(back[1], &byte, 1));
		_exit(0);
	}
	for (int round = -ROUNDS / 10; round < ROUNDS; round++) {
		start = round ? start : monotonic_ns();
		must(write(there[1], &byte, 1));
		must(read(back[0], &byte, 1));
	}
	return (double)(monotonic_ns() - start) / (2 * ROUNDS);
}

static int64_t spin(long count)
{
	int64_t start = monotonic_ns();

	count_down(count);
	return monotonic_ns() - start;
}

static double time_ticks(void)
{
	struct timespec tick;
	double ns;

	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	spin(SPINS / 10);
	ns = (double)spin(SPINS);
	return (ns - 2.0 * SPINS) / (ns / (double)tick.tv_nsec);
}

/* A frame has 256 bytes. A third point to the heap, a tenth to the stack, and the rest are small. */
static __attribute__((noinline)) double descend(long frames, double (*work)(void)) // NOLINT
{
	volatile uintptr_t slots[FRAME_SLOTS];
	uintptr_t heap = (uintptr_t)sbrk(0);

	for (size_t i = 0; i < FRAME_SLOTS; i++)
		slots[i] = i % 10 == 1 ? (uintptr_t)&slots[i + 1] : i % 3 ? i : heap - 8 * i - 8;
	return frames > 1 ? descend(frames - 1, work) : work();
}

int main(int argc, char **argv)
{
	if (argc != 3)
		errx(2, "usage: burden switch|spin FRAMES");
	must(sbrk(PAGE_BYTES));
	printf("%f\n",
	       descend(number(argv[2]), strcmp(argv[1], "spin") ? time_switches : time_ticks));
	return 0;
}
