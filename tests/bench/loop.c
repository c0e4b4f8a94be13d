// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: loop getpid|pingpong|faults ROUNDS
 * Prints its pid and the nanoseconds per round, which under --icount are instructions.
 */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/programs/must.h"

#define PAGES 256

static int there[2], back[2];
static char pages[PAGES][PAGE_BYTES] __attribute__((aligned(PAGE_BYTES)));

static void call_getpid(void)
{
	syscall(SYS_getpid);
}

static void ping(void)
{
	char byte = 0;

	must(write(there[1], &byte, 1));
	must(read(back[0], &byte, 1));
}

static void start_partner(void)
{
	char byte;

	must(pipe(there));
	must(pipe(back));
	if (must(fork()))
		return;
	close(there[1]);
	while (read(there[0], &byte, 1) == 1)
		must(write(back[1], &byte, 1));
	_exit(0);
}

/* The same few pages go round, so that the allocator's history plays no part. */
static void touch_page(void)
{
	static int next;

	*(volatile char *)pages[next++] = 1;
	if (next == PAGES) {
		must(madvise(pages, sizeof(pages), MADV_DONTNEED));
		next = 0;
	}
}

static int64_t time_rounds(void (*round)(void), long rounds)
{
	int64_t start = monotonic_ns();

	for (long i = 0; i < rounds; i++)
		round();
	return monotonic_ns() - start;
}

int main(int argc, char **argv)
{
	void (*round)(void) = call_getpid;
	long rounds;

	if (argc != 3)
		errx(2, "usage: loop getpid|pingpong|faults ROUNDS");
	rounds = number(argv[2]);
	if (!strcmp(argv[1], "pingpong")) {
		start_partner();
		round = ping;
	} else if (!strcmp(argv[1], "faults")) {
		round = touch_page;
	}
	time_rounds(round, rounds / 10);
	printf("%d %f\n", getpid(), (double)time_rounds(round, rounds) / (double)rounds);
	return 0;
}
