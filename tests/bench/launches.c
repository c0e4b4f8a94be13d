// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: launches time|mixed COUNT PAUSE | launches memory COUNT | launches driver
 * Launches kernels on the fake driver, with a loop of PAUSE instructions after each, or else
 * calls the functions that the shim calls. Prints lines of "KEY VALUE". A time is for each
 * launch or call, and under --icount is a number of instructions. "mixed" is "time" with two
 * kernels in turn, whose grids differ.
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fake-cuda/fake.h"
#include "tests/fake-cuda/programs/routes.h"
#include "tests/programs/must.h"

#define CALIBRATION_ROUNDS 2000
/* No fewer than the calibration's own loop takes, so that too little is left out, not too much. */
#define CALLER_INSTRUCTIONS 10L

static CUfunction functions[2];
static bool is_mixed;
static CUstream stream;

static void check(CUresult result)
{
	if (result)
		errx(1, "the driver gave error %d", result);
}

static int64_t thread_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	return used.tv_sec * 1000000000LL + used.tv_nsec;
}

static void launch(long count, long pause)
{
	uint64_t duration_ns = 100, counter = 0;
	void *arguments[] = { &duration_ns, &counter };

	for (long i = 0; i < count; i++) {
		long turns = pause / 2 + 1;
		unsigned int which = i & is_mixed;

		check(cu.cuLaunchKernel(functions[which], 1 + which, 1, 1, 32, 1, 1, 0, stream,
					arguments, NULL));
		count_down(turns);
	}
}

static void print_each(const char *key, int64_t total, long count)
{
	printf("%s %f\n", key, (double)total / (double)count);
}

/* The shim's frequent calls. The driver's work in any other is charged to the shim. */
#define DRIVER_CALLS(X)                         \
	X(cuCtxGetCurrent, &current)            \
	X(cuStreamIsCapturing, stream, &status) \
	X(cuStreamGetId, stream, &id)           \
	X(cuEventRecord, event, stream)         \
	X(cuEventQuery, event)                  \
	X(cuEventElapsedTime, &ms, event, event)

static void count_calls(int64_t *counts)
{
	__typeof__(fake_cuda_calls) *calls = dlsym(cu.library, "fake_cuda_calls");

#define COUNT(name, ...) *counts = calls(#name) - *counts, counts++;
	DRIVER_CALLS(COUNT)
}

/* The first half uses up the shim's burst, and leaves it as much to finish as the second does. */
static void time_launches(long count, long pause)
{
	int64_t all_ns, own_ns, counts[16] = { 0 }, *next = counts;

	launch(count, pause);
	count_calls(counts);
	own_ns = thread_ns();
	all_ns = monotonic_ns();
	launch(count, pause);
	all_ns = monotonic_ns() - all_ns;
	own_ns = thread_ns() - own_ns;
	count_calls(counts);
	printf("launches %ld\n", 2 * count);
	print_each("all", all_ns, count);
	print_each("thread", own_ns, count);
#define PRINT_COUNT(name, ...) print_each(#name, *next++, count);
	DRIVER_CALLS(PRINT_COUNT)
}

static long peak_kib(void)
{
	FILE *status = fopen("/proc/self/status", "re");
	char line[256];

	while (status && fgets(line, sizeof(line), status)) {
		if (!strncmp(line, "VmHWM:", strlen("VmHWM:"))) {
			fclose(status);
			return strtol(line + strlen("VmHWM:"), NULL, 10);
		}
	}
	errx(1, "/proc/self/status does not give VmHWM");
}

static void watch_memory(long count)
{
	launch(count / 10, 0);
	printf("early %ld\n", peak_kib());
	launch(count - count / 10, 0);
	printf("late %ld\n", peak_kib());
}

static void time_driver(void)
{
	CUstreamCaptureStatus status;
	unsigned long long id;
	CUcontext current;
	int64_t start_ns;
	CUevent event;
	Dl_info place;
	float ms;

	check(cu.cuEventCreate(&event, 0));
#define TIME(name, ...)                                                                         \
	check(cu.cuCtxSynchronize());                                                           \
	start_ns = monotonic_ns();                                                              \
	for (int i = 0; i < CALIBRATION_ROUNDS; i++)                                            \
		check(cu.name(__VA_ARGS__));                                                    \
	print_each(#name, monotonic_ns() - start_ns - CALIBRATION_ROUNDS * CALLER_INSTRUCTIONS, \
		   CALIBRATION_ROUNDS);
	DRIVER_CALLS(TIME)
	dladdr(cu.cuLaunchKernel, &place);
	printf("offset %td\n", (char *)cu.cuLaunchKernel - (char *)place.dli_fbase);
}

int main(int argc, char **argv)
{
	CUcontext context;
	CUmodule module;

	if (!reach_driver("resolver", false))
		errx(1, "%s; set LD_LIBRARY_PATH to the fake driver's folder", dlerror());
	check(cu.cuInit(0));
	check(cu.cuDevicePrimaryCtxRetain(&context, 0));
	check(cu.cuCtxSetCurrent(context));
	check(cu.cuModuleLoadData(&module, ""));
	check(cu.cuModuleGetFunction(&functions[0], module, "_Z6kernelPf"));
	check(cu.cuModuleGetFunction(&functions[1], module, "_Z5otherPf"));
	check(cu.cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
	is_mixed = argc == 4 && !strcmp(argv[1], "mixed");
	if (is_mixed || (argc == 4 && !strcmp(argv[1], "time")))
		time_launches(number(argv[2]), number(argv[3]));
	else if (argc == 3 && !strcmp(argv[1], "memory"))
		watch_memory(number(argv[2]));
	else if (argc == 2 && !strcmp(argv[1], "driver"))
		time_driver();
	else
		errx(2, "usage: launches time|mixed COUNT PAUSE | memory COUNT | driver");
	return 0;
}
