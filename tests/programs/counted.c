// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: counted WORKERS
 * Starts workers that count every system call of their lives, and prints their
 * counts. It leaves them asleep for good, so that the kernel's own counters
 * stand still until a test has read them.
 */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "tests/programs/must.h"

#define ROUNDS 300
#define PAGES_PER_ROUND 2
#define MAX_WORKERS 16

#define CALL(call)                                  \
	{                                           \
		.name = #call, .number = SYS_##call \
	}

static const struct {
	const char *name;
	long number;
} calls[] = {
	CALL(getpid), CALL(read),  CALL(write), CALL(sched_yield), CALL(nanosleep),
	CALL(prctl),  CALL(ppoll), CALL(close), CALL(getrusage),
};

struct worker {
	long tid;
	long counts[ARRAY_SIZE(calls)];
	struct rusage usage;
	volatile int done;
};

static struct worker *own;
static char pages[ROUNDS * PAGES_PER_ROUND][PAGE_BYTES];

static void count(long nr)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		own->counts[i] += calls[i].number == nr;
}

static long call(long nr, long first, const void *second, long third)
{
	count(nr);
	return syscall(nr, first, second, third);
}

static void spin(void)
{
	for (volatile int i = 0; i < 20000; i++)
		;
}

/* The workers pass bytes round a circle of pipes. */
static void work(int from, int to)
{
	static const struct timespec nap = { 0, 100000 };
	char byte = 0;

	call(SYS_prctl, PR_SET_NAME, "worker", 0);
	for (int round = 0; round < ROUNDS; round++) {
		call(SYS_write, to, &byte, 1);
		call(SYS_read, from, &byte, 1);
		for (int i = 0; i < 20; i++)
			call(SYS_getpid, 0, NULL, 0);
		for (int i = 0; i < PAGES_PER_ROUND; i++)
			*(volatile char *)pages[round * PAGES_PER_ROUND + i] = 1;
		call(SYS_close, -1, NULL, 0);
		call(round % 16 ? SYS_sched_yield : SYS_nanosleep, (long)&nap, NULL, 0);
		spin();
	}
	call(SYS_getrusage, RUSAGE_THREAD, &own->usage, 0);
	count(SYS_ppoll);
	own->done = 1;
	syscall(SYS_ppoll, NULL, 0, NULL, NULL, 0);
}

static bool is_paused(const struct worker *worker)
{
	char path[64], text[64] = "";
	FILE *file;

	/* The file reads "running" until the thread is off its CPU. */
	snprintf(path, sizeof(path), "/proc/%ld/syscall", worker->tid);
	file = fopen(path, "r");
	if (!file || !fgets(text, sizeof(text), file))
		err(1, "%s", path);
	fclose(file);
	return number(text) == SYS_ppoll;
}

static void report(const struct worker *worker)
{
	const struct rusage *usage = &worker->usage;

	while (!worker->done || !is_paused(worker))
		usleep(20000);
	printf("{\"tid\": %ld, \"touched\": %d, \"faults\": %ld, \"voluntary\": %ld, \"involuntary\": %ld, \"syscalls\": {",
	       worker->tid, ROUNDS * PAGES_PER_ROUND, usage->ru_minflt + usage->ru_majflt,
	       usage->ru_nvcsw, usage->ru_nivcsw);
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		printf("%s\"%s\": %ld", i ? ", " : "", calls[i].name, worker->counts[i]);
	puts("}}");
}

int main(int argc, char **argv)
{
	long total = argc == 2 ? number(argv[1]) : 0;
	int pipes[MAX_WORKERS][2];
	struct worker *workers;

	if (total < 1 || total > MAX_WORKERS)
		errx(2, "usage: counted WORKERS");
	workers = mmap(NULL, total * sizeof(*workers), PROT_READ | PROT_WRITE,
		       MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	must(workers);
	/* With huge pages, a page touched would be no fault. */
	must(prctl(PR_SET_THP_DISABLE, 1L, 0L, 0L, 0L));
	for (long i = 0; i < total; i++)
		must(pipe(pipes[i]));
	for (long i = 0; i < total; i++) {
		/* The C library's fork() would make calls of its own in the child. */
		long tid = must(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));

		if (!tid) {
			own = &workers[i];
			work(pipes[i][0], pipes[(i + 1) % total][1]);
		}
		workers[i].tid = tid;
	}
	for (long i = 0; i < total; i++)
		report(&workers[i]);
	return 0;
}
