// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: metered loop NAME TURNS ROUNDS | free | hog BEFORE DURING
 *   loop  takes NAME, and ROUNDS times runs 2 * TURNS instructions between getppid and getuid
 *   free  prints how many of CPU 0's hardware counters it can have
 *   hog   runs the shell command BEFORE, and then DURING with all those counters taken from it
 */
#include <linux/perf_event.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/programs/must.h"

#define MORE_THAN_ANY_PMU_HAS 40

static int events[MORE_THAN_ANY_PMU_HAS];

static void loop(long turns, long rounds)
{
	while (rounds--) {
		long left = turns;

		syscall(SYS_getppid);
#ifdef __aarch64__
		__asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(left) : : "cc");
#else
		__asm__ volatile("1: dec %0; jnz 1b" : "+r"(left) : : "cc");
#endif
		syscall(SYS_getuid);
	}
}

/* Among pinned events the oldest wins, even if it is enabled last. */
static void open_events(void)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_HARDWARE,
					.size = sizeof(attr),
					.config = PERF_COUNT_HW_CPU_CYCLES,
					.disabled = 1,
					.pinned = 1 };

	for (int i = 0; i < MORE_THAN_ANY_PMU_HAS; i++)
		events[i] = (int)must(
			syscall(SYS_perf_event_open, &attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC));
}

/* Returns how many got a counter. The others read as empty. */
static int enable_events(void)
{
	int counting = 0;
	uint64_t count;

	for (int i = 0; i < MORE_THAN_ANY_PMU_HAS; i++) {
		must(ioctl(events[i], PERF_EVENT_IOC_ENABLE, 0));
		counting += must(read(events[i], &count, sizeof(count))) > 0;
	}
	return counting;
}

static void run(const char *command)
{
	if (system(command)) /* NOLINT(cert-env33-c) */
		errx(1, "'%s' failed", command);
}

int main(int argc, char **argv)
{
	if (argc == 5 && !strcmp(argv[1], "loop")) {
		prctl(PR_SET_NAME, argv[2]);
		loop(number(argv[3]), number(argv[4]));
	} else if (argc == 2 && !strcmp(argv[1], "free")) {
		open_events();
		printf("%d\n", enable_events());
	} else if (argc == 4 && !strcmp(argv[1], "hog")) {
		open_events();
		run(argv[2]);
		enable_events();
		run(argv[3]);
	} else {
		errx(2, "usage: metered loop NAME TURNS ROUNDS | free | hog BEFORE DURING");
	}
	return 0;
}
