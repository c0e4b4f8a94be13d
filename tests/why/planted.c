// SPDX-License-Identifier: BSD-3-Clause
/*
 * Programs with one slow interval, "slow". They use no part of libkutrace.
 *
 *	planted mutex SECONDS	another thread holds a mutex, and computes
 *	planted swap FILE	writes to FILE, a cgroup's memory.reclaim, and reads its pages back
 *	planted ballast		leaves workers that share memory, which makes it dear to reclaim
 */
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/programs/must.h"

#define SWAPPED_BYTES (256 * PAGE_BYTES)
#define BALLAST_BYTES (12L << 20)
#define WORKERS 100

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t held;

static void mark(const char *label)
{
	int device = must(open("/dev/kutrace_mark", O_WRONLY));

	must(write(device, label, strlen(label)));
	close(device);
}

static void *hold(void *seconds)
{
	int64_t until = monotonic_ns() + number(seconds) * 1000000000LL;

	pthread_setname_np(pthread_self(), "holder");
	pthread_mutex_lock(&mutex);
	sem_post(&held);
	while (monotonic_ns() < until)
		;
	pthread_mutex_unlock(&mutex);
	return NULL;
}

static void wait_for_mutex(char *seconds)
{
	pthread_t holder;

	sem_init(&held, 0, 0);
	pthread_create(&holder, NULL, hold, seconds);
	sem_wait(&held);
	mark("slow");
	pthread_mutex_lock(&mutex);
	mark("/slow");
	pthread_mutex_unlock(&mutex);
	pthread_join(holder, NULL);
}

static char *filled_pages(size_t bytes)
{
	char *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages);
	return memset(pages, 1, bytes);
}

static size_t resident_pages(void *pages)
{
	unsigned char resident[SWAPPED_BYTES / PAGE_BYTES];
	size_t count = 0;

	must(mincore(pages, SWAPPED_BYTES, resident));
	for (size_t i = 0; i < sizeof(resident); i++)
		count += resident[i] & 1;
	return count;
}

static void read_swapped_pages(const char *reclaim_path)
{
	char *pages = filled_pages(SWAPPED_BYTES);
	int reclaim = must(open(reclaim_path, O_WRONLY));

	/* A write fails if it frees less than it asks for, which is no matter. */
	while (resident_pages(pages) > SWAPPED_BYTES / PAGE_BYTES / 10)
		if (write(reclaim, "2M", 2) < 0)
			usleep(50000);
	mark("slow");
	for (long at = 0; at < SWAPPED_BYTES; at += PAGE_BYTES)
		if (*(volatile char *)&pages[at] != 1)
			errx(1, "a page came back changed");
	mark("/slow");
}

static void leave_ballast(void)
{
	filled_pages(BALLAST_BYTES);
	for (int i = 0; i < WORKERS; i++)
		if (!must(fork()))
			pause();
}

int main(int argc, char **argv)
{
	if (argc == 3 && !strcmp(argv[1], "mutex"))
		wait_for_mutex(argv[2]);
	else if (argc == 3 && !strcmp(argv[1], "swap"))
		read_swapped_pages(argv[2]);
	else if (argc == 2 && !strcmp(argv[1], "ballast"))
		leave_ballast();
	else
		errx(2, "usage: planted mutex SECONDS | swap FILE | ballast");
	return 0;
}
