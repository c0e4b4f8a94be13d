// SPDX-License-Identifier: BSD-3-Clause
/* Usage: library mutex | request. Prints the nanoseconds for a lock and unlock, or for one event. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "control/kutrace.h"
#include "tests/programs/must.h"

#define ROUNDS 20000

static void use_mutex(void)
{
	static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

static void send_request(void)
{
	kutrace_request_resume(1);
}

/* glibc takes a short cut in a process that never had a second thread. */
static void *measure(void *name)
{
	void (*step)(void) = strcmp(name, "mutex") ? send_request : use_mutex;
	int64_t start;

	step();
	start = monotonic_ns();
	for (int i = 0; i < ROUNDS; i++)
		step();
	printf("%.1f\n", (double)(monotonic_ns() - start) / ROUNDS);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 2)
		errx(2, "usage: library mutex | request");
	return pthread_create(&thread, NULL, measure, argv[1]) || pthread_join(thread, NULL);
}
