/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What only the fake driver has. It runs no thread: work takes effect when it is submitted,
 * and gets its start and end then, which queries and syncs compare with the clock. So it is
 * exact under any load. Times are nanoseconds of CLOCK_MONOTONIC_RAW.
 *
 * Every kernel is kernel(u64 ns, u64 *counter): it lasts ns, and adds 1 to any counter. It has
 * 16 registers and 64 bytes of static shared memory for each byte of its name, up to 15.
 *
 * FAKE_CUDA_DEVICES		how many there are (2); CUDA_VISIBLE_DEVICES picks by number
 * FAKE_CUDA_OFFSET_NS		the device's clock is this far ahead (3.6 s),
 * FAKE_CUDA_DRIFT_PPM		runs this much faster (100),
 * FAKE_CUDA_TICK_NS		and counts in such steps (32)
 * FAKE_CUDA_LATENCY_NS		from submitting anything until the device can act on it (1000)
 * FAKE_CUDA_LAUNCH_COST_NS	the least that a launch takes of its caller (0),
 * FAKE_CUDA_EVENT_COST_NS	and the recording of an event (0)
 * FAKE_CUDA_ONE_QUEUE=1	an event waits for the work of all its context's streams
 * FAKE_CUDA_FAIL		a function that always fails, with CUDA_ERROR_OUT_OF_MEMORY
 * FAKE_CUDA_BLOCK		a function that never returns once endless work is submitted
 * FAKE_CUDA_TRUTH		a folder for PID.work, with each piece of work and its times,
 *				and PID.calls, with the number of calls of each function
 */
#ifndef FAKE_CUDA_FAKE_H
#define FAKE_CUDA_FAKE_H

#include <stdbool.h>
#include <time.h>

#include "tests/fake-cuda/cuda.h"

#define FAKE_FOREVER_NS (1LL << 61)

/* Memory that processes share. It is 0 until one of them sets it, once. */
typedef _Atomic int64_t fake_cell;

EXPORTED void fake_cuda_set_cell(fake_cell *cell, int64_t value);
EXPORTED int64_t fake_cuda_await_cell(fake_cell *cell);

/*
 * Makes a kernel wait for those of other processes. It puts its start in its own cells, and its
 * duration counts from the latest start in those that it needs. Until then, what follows it on
 * its stream has no times yet; blocking copies and the legacy stream's implicit waits ignore it.
 */
struct fake_meeting {
	fake_cell **own;
	size_t own_count;
	fake_cell **needed;
	size_t needed_count;
	void (*done)(struct fake_meeting *meeting, int64_t start_ns, int64_t end_ns);
};

/* What is to happen to this thread's next piece of work. */
struct fake_plan {
	int64_t stall_ns; /* the call takes this long before it submits, as when code is loaded */
	int64_t latency_ns; /* it starts no sooner after the call's entry; no event shows this */
	int64_t linger_ns; /* the call takes this long after it submits */
	CUresult result; /* the call fails */
	bool faults; /* at its end, the context fails for good */
	struct fake_meeting *meeting;
};

EXPORTED void fake_cuda_plan(const struct fake_plan *plan);

/* Keeps a stream from doing anything more until @ns from now, as unseen work would. */
EXPORTED void fake_cuda_hold(CUstream stream, int64_t ns);

/* How often a function has been called, in any of its versions. */
EXPORTED int64_t fake_cuda_calls(const char *name);

enum fake_work_kind {
	FAKE_KERNEL,
	FAKE_GRAPH,
	FAKE_COPY,
	FAKE_MEMSET,
	FAKE_HOST_FUNCTION,
};

enum fake_direction {
	FAKE_HOST_TO_DEVICE = 1,
	FAKE_DEVICE_TO_HOST = 2,
	FAKE_DEVICE_TO_DEVICE = 8,
	FAKE_PEER_TO_PEER = 10,
};

struct fake_work {
	enum fake_work_kind kind;
	const char *name;
	int64_t duration_ns;
	bool may_overlap;
	unsigned grid[3];
	unsigned block[3];
	unsigned registers;
	unsigned static_shared_bytes;
	unsigned dynamic_shared_bytes;
	enum fake_direction direction;
	void *to; /* or a kernel's counter, or a host function's data */
	const void *from;
	size_t bytes;
	uint32_t pattern;
	CUhostFn host_function;

	/* Known once it is submitted. */
	int64_t start_ns;
	int64_t end_ns;
	unsigned device;
	unsigned stream;
	unsigned graph;
};

struct fake_call {
	unsigned function; /* its row in functions.def, from 1, with twins counted */
	const char *symbol;
	const void *parameters;
	const char *kernel_name;
	CUcontext context;
	uint32_t correlation;
	uint64_t observer_data;
	CUresult result;
	bool per_thread;
	bool locked;
	long tid; /* 0 for the calling thread */
	int64_t enter_ns;
	int64_t return_ns; /* it waits until then */
	struct fake_call *outer;
};

/* The fake CUPTI's way in. Only @work is called with the driver's lock held. */
struct fake_observer {
	void (*call)(struct fake_call *call, bool returning);
	void (*work)(const struct fake_call *call, const struct fake_work *work);
};

EXPORTED void fake_cuda_observe(const struct fake_observer *observer);
EXPORTED int64_t fake_cuda_setting(const char *name, int64_t otherwise);

/* Aborts, for what would crash, hang or corrupt with the real libraries. */
EXPORTED _Noreturn void fake_cuda_misuse(const char *what);

static inline int64_t fake_now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_RAW, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* Sleeps, but for the last stretch. */
static inline void fake_wait_until(int64_t then_ns)
{
	const int64_t stretch_ns = 100000, nap_ns = 500000000;
	int64_t left_ns;

	while ((left_ns = then_ns - fake_now_ns() - stretch_ns) > 0)
		nanosleep(&(struct timespec){ .tv_nsec = left_ns < nap_ns ? left_ns : nap_ns },
			  NULL);
	while (fake_now_ns() < then_ns)
		;
}

#endif
