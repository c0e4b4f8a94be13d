/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The script's calls of the driver. A thread starts with "device" or "context".
 *
 *	device N	context N	destroy-context [api=detach]	reset N		release N
 *	stream S [blocking=1]		destroy-stream S	unload
 *	kernel NAME [time=10us] [api=ex|cooperative] [handle=kernel] [overlap=1]
 *		[grid=X,Y,Z] [block=X,Y,Z] [shared=BYTES]
 *	copy to-device|to-host|on-device|any|peer|blocking [bytes=4096]
 *	memset 8|32|blocking [bytes=4096]	host-function	graph G
 *	capture [mode=0]	end-capture G	record E	wait E		query E
 *	sync [stream=S | event=E | api=v2]	allocate BYTES	result		subscribe LIBRARY
 *
 * stream=S, which may also be "legacy" or "own", is stream 0 if left out. Work also takes
 * count=N, hold=TIME, and stall=, latency=, linger=, fail= and fault= of struct fake_plan.
 */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "tests/fake-cuda/cupti/cupti.h"
#include "tests/fake-cuda/fake.h"
#include "tests/fake-cuda/programs/routes.h"
#include "tests/fake-cuda/programs/script.h"

#define MEMORY_BYTES (4 << 20)

#define CALL(function, ...)            \
	report_result(line, #function, \
		      cu.function ? cu.function(__VA_ARGS__) : CUDA_ERROR_NOT_FOUND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kt_map streams, events, graphs;
static CUdeviceptr counter, memory;
static char host_memory[MEMORY_BYTES];
static uint64_t host_function_calls;

/* The code that this thread has loaded into its context. */
static __thread struct kt_map functions, kernels;
static __thread CUmodule module;
static __thread CUlibrary library;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
	pthread_mutex_unlock(&lock);
}

/* A script may fork while another of its threads has the lock. */
__attribute__((constructor)) static void guard_forks(void)
{
	pthread_atfork(take_lock, drop_lock, drop_lock);
}

void report_result(const struct line *line, const char *function, unsigned result)
{
	if (result)
		printf("%u: %s: %u\n", line->number, function, result);
}

void *named(struct kt_map *map, const char *name)
{
	void **slot;

	take_lock();
	slot = kt_map_slot(map, name, strlen(name));
	drop_lock();
	if (!slot)
		err(1, "%s", name);
	return slot;
}

CUstream stream_of(const struct line *line)
{
	const char *name = text_option(line, "stream", NULL);

	if (!name)
		return NULL;
	if (!strcmp(name, "legacy"))
		return CU_STREAM_LEGACY;
	return strcmp(name, "own") ? *(CUstream *)named(&streams, name) : CU_STREAM_PER_THREAD;
}

static CUevent event_named(const struct line *line, const char *name)
{
	CUevent *event = named(&events, name);

	if (!*event)
		CALL(cuEventCreate, event, 0);
	return *event;
}

static void forget_code(void)
{
	kt_map_clear(&functions, NULL);
	module = NULL;
}

static void settle_in(const struct line *line)
{
	forget_code();
	take_lock();
	if (!counter) {
		CALL(cuMemAlloc_v2, &counter, sizeof(uint64_t));
		CALL(cuMemAlloc_v2, &memory, MEMORY_BYTES);
	}
	drop_lock();
}

static void do_device(const struct line *line)
{
	CUcontext context = NULL;

	CALL(cuInit, 0);
	CALL(cuDevicePrimaryCtxRetain, &context, parse_number(line->operand));
	CALL(cuCtxSetCurrent, context);
	settle_in(line);
}

static void do_context(const struct line *line)
{
	CUcontext context;

	CALL(cuInit, 0);
	CALL(cuCtxCreate_v2, &context, 0, parse_number(line->operand));
	settle_in(line);
}

static void do_destroy_context(const struct line *line)
{
	CUcontext context = NULL;

	CALL(cuCtxGetCurrent, &context);
	if (!strcmp(text_option(line, "api", ""), "detach"))
		CALL(cuCtxDetach, context);
	else
		CALL(cuCtxDestroy_v2, context);
	forget_code();
}

static void do_reset(const struct line *line)
{
	CALL(cuDevicePrimaryCtxReset_v2, parse_number(line->operand));
	forget_code();
}

static void do_release(const struct line *line)
{
	CALL(cuDevicePrimaryCtxRelease_v2, parse_number(line->operand));
	forget_code();
}

static void do_stream(const struct line *line)
{
	CALL(cuStreamCreate, named(&streams, line->operand),
	     option(line, "blocking", 0) ? 0 : CU_STREAM_NON_BLOCKING);
}

static void do_destroy_stream(const struct line *line)
{
	CALL(cuStreamDestroy_v2, *(CUstream *)named(&streams, line->operand));
}

static void do_unload(const struct line *line)
{
	if (module)
		CALL(cuModuleUnload, module);
	if (library)
		CALL(cuLibraryUnload, library);
	forget_code();
	kt_map_clear(&kernels, NULL);
	library = NULL;
}

static CUfunction function_of(const struct line *line)
{
	bool from_library = text_option(line, "handle", NULL);
	CUfunction *function = named(from_library ? &kernels : &functions, line->operand);

	if (from_library && !library)
		CALL(cuLibraryLoadData, &library, "", NULL, NULL, 0, NULL, NULL, 0);
	if (!from_library && !module)
		CALL(cuModuleLoadData, &module, "");
	if (!*function && from_library)
		CALL(cuLibraryGetKernel, (CUkernel *)function, library, line->operand);
	else if (!*function)
		CALL(cuModuleGetFunction, function, module, line->operand);
	return *function;
}

/* Plants what the line asks for, and returns how often to submit the work. */
static int64_t prepare(const struct line *line, CUstream stream)
{
	static __thread __typeof__(fake_cuda_plan) *set_plan;
	static __thread __typeof__(fake_cuda_hold) *hold;
	int64_t count = option(line, "count", 1), hold_ns = option(line, "hold", 0);
	struct fake_plan plan = {
		.stall_ns = option(line, "stall", 0),
		.latency_ns = option(line, "latency", 0),
		.linger_ns = option(line, "linger", 0),
		.result = option(line, "fail", 0),
		.faults = option(line, "fault", 0),
	};

	if (!set_plan) {
		set_plan = dlsym(cu.library, "fake_cuda_plan");
		hold = dlsym(cu.library, "fake_cuda_hold");
	}
	if (!set_plan || !hold)
		errx(1, "scripts run only on the fake driver");
	set_plan(&plan);
	if (hold_ns)
		hold(stream, hold_ns);
	return count;
}

static void parse_dimensions(const char *text, unsigned *x, unsigned *y, unsigned *z)
{
	char *rest;

	*x = strtoul(text, &rest, 10);
	*y = *rest ? strtoul(rest + 1, &rest, 10) : 1;
	*z = *rest ? strtoul(rest + 1, &rest, 10) : 1;
}

static void do_kernel(const struct line *line)
{
	CUlaunchAttribute overlap = {
		.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
		.value.programmaticStreamSerializationAllowed = 1,
	};
	CUlaunchConfig c = {
		.sharedMemBytes = option(line, "shared", 0),
		.hStream = stream_of(line),
		.attrs = &overlap,
		.numAttrs = option(line, "overlap", 0),
	};
	const char *api = text_option(line, "api", c.numAttrs ? "ex" : "");
	bool ex = !strcmp(api, "ex"), cooperative = !strcmp(api, "cooperative");
	int64_t duration_ns = option(line, "time", 10000);
	void *arguments[] = { &duration_ns, &counter };
	CUfunction function = function_of(line);

	parse_dimensions(text_option(line, "grid", "1"), &c.gridDimX, &c.gridDimY, &c.gridDimZ);
	parse_dimensions(text_option(line, "block", "32"), &c.blockDimX, &c.blockDimY,
			 &c.blockDimZ);
	for (int64_t left = prepare(line, c.hStream); left > 0; left--) {
		if (ex)
			CALL(cuLaunchKernelEx, &c, function, arguments, NULL);
		else if (cooperative)
			CALL(cuLaunchCooperativeKernel, function, c.gridDimX, c.gridDimY,
			     c.gridDimZ, c.blockDimX, c.blockDimY, c.blockDimZ, c.sharedMemBytes,
			     c.hStream, arguments);
		else
			CALL(cuLaunchKernel, function, c.gridDimX, c.gridDimY, c.gridDimZ,
			     c.blockDimX, c.blockDimY, c.blockDimZ, c.sharedMemBytes, c.hStream,
			     arguments, NULL);
	}
}

static bool is(const struct line *line, const char *operand)
{
	return !strcmp(line->operand, operand);
}

static size_t bytes_of(const struct line *line)
{
	int64_t bytes = option(line, "bytes", 4096);

	if (bytes > MEMORY_BYTES)
		errx(2, "line %u: there are only %d bytes", line->number, MEMORY_BYTES);
	return bytes;
}

static void do_copy(const struct line *line)
{
	CUstream stream = stream_of(line);
	size_t bytes = bytes_of(line);

	for (int64_t left = prepare(line, stream); left > 0; left--) {
		if (is(line, "to-device"))
			CALL(cuMemcpyHtoDAsync_v2, memory, host_memory, bytes, stream);
		else if (is(line, "to-host"))
			CALL(cuMemcpyDtoHAsync_v2, host_memory, memory, bytes, stream);
		else if (is(line, "on-device"))
			CALL(cuMemcpyDtoDAsync_v2, memory, memory, bytes, stream);
		else if (is(line, "peer"))
			CALL(cuMemcpyPeerAsync, memory, NULL, memory, NULL, bytes, stream);
		else if (is(line, "blocking"))
			CALL(cuMemcpyHtoD_v2, memory, host_memory, bytes);
		else
			CALL(cuMemcpyAsync, memory, memory, bytes, stream);
	}
}

static void do_memset(const struct line *line)
{
	CUstream stream = stream_of(line);
	size_t bytes = bytes_of(line);

	for (int64_t left = prepare(line, stream); left > 0; left--) {
		if (is(line, "32"))
			CALL(cuMemsetD32Async, memory, 0x01020304, bytes / 4, stream);
		else if (is(line, "blocking"))
			CALL(cuMemsetD8_v2, memory, 5, bytes);
		else
			CALL(cuMemsetD8Async, memory, 7, bytes, stream);
	}
}

static void count_call(void *calls)
{
	++*(uint64_t *)calls;
}

static void do_host_function(const struct line *line)
{
	for (int64_t left = prepare(line, stream_of(line)); left > 0; left--)
		CALL(cuLaunchHostFunc, stream_of(line), count_call, &host_function_calls);
}

static void do_graph(const struct line *line)
{
	for (int64_t left = prepare(line, stream_of(line)); left > 0; left--)
		CALL(cuGraphLaunch, *(CUgraphExec *)named(&graphs, line->operand), stream_of(line));
}

static void do_capture(const struct line *line)
{
	CALL(cuStreamBeginCapture_v2, stream_of(line), option(line, "mode", 0));
}

static void do_end_capture(const struct line *line)
{
	CUgraph graph = NULL;

	CALL(cuStreamEndCapture, stream_of(line), &graph);
	CALL(cuGraphInstantiateWithFlags, named(&graphs, line->operand), graph, 0);
}

static void do_record(const struct line *line)
{
	CALL(cuEventRecord, event_named(line, line->operand), stream_of(line));
}

static void do_wait(const struct line *line)
{
	CALL(cuStreamWaitEvent, stream_of(line), event_named(line, line->operand), 0);
}

static void do_query(const struct line *line)
{
	CALL(cuEventQuery, event_named(line, line->operand));
}

static void do_sync(const struct line *line)
{
	const char *event = text_option(line, "event", NULL);
	CUcontext context = NULL;

	if (event) {
		CALL(cuEventSynchronize, event_named(line, event));
	} else if (text_option(line, "stream", NULL)) {
		CALL(cuStreamSynchronize, stream_of(line));
	} else if (text_option(line, "api", NULL)) {
		/* With no current context, only the argument can say which is meant. */
		CALL(cuCtxPopCurrent_v2, &context);
		CALL(cuCtxSynchronize_v2, context);
		CALL(cuCtxPushCurrent_v2, context);
	} else {
		report_result(line, "cuCtxSynchronize", cu.cuCtxSynchronize());
	}
}

static void do_allocate(const struct line *line)
{
	CUdeviceptr address = 0;

	CALL(cuMemAlloc_v2, &address, parse_number(line->operand));
	if (address)
		CALL(cuMemFree_v2, address);
}

/* Prints what the work has done, and the state that a tool might have disturbed. */
static void do_result(const struct line *line)
{
	CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_GLOBAL;
	uint64_t kernel_runs = 0, word = 0;
	CUdevice device = -1;

	CALL(cuMemcpyDtoH_v2, &kernel_runs, counter, sizeof(kernel_runs));
	CALL(cuMemcpyDtoH_v2, &word, memory, sizeof(word));
	CALL(cuCtxGetDevice, &device);
	if (cu.cuThreadExchangeStreamCaptureMode)
		CALL(cuThreadExchangeStreamCaptureMode, &mode);
	printf("kernels %" PRIu64 " host functions %" PRIu64 " memory %" PRIx64
	       " device %d mode %d\n",
	       kernel_runs, host_function_calls, word, device, mode);
}

static void ignore_call(void *user, uint32_t domain, uint32_t id, const void *data)
{
}

/* As a profiler inside the program would. */
static void do_subscribe(const struct line *line)
{
	void *cupti = dlopen(line->operand, RTLD_NOW), *handle;
	__typeof__(cuptiSubscribe) *subscribe = cupti ? dlsym(cupti, "cuptiSubscribe") : NULL;

	if (!subscribe)
		errx(1, "%s", dlerror());
	report_result(line, "cuptiSubscribe", (CUresult)subscribe(&handle, ignore_call, NULL));
}

const struct command cuda_commands[] = {
	{ "device", do_device },
	{ "context", do_context },
	{ "destroy-context", do_destroy_context },
	{ "reset", do_reset },
	{ "release", do_release },
	{ "stream", do_stream },
	{ "destroy-stream", do_destroy_stream },
	{ "unload", do_unload },
	{ "kernel", do_kernel },
	{ "copy", do_copy },
	{ "memset", do_memset },
	{ "host-function", do_host_function },
	{ "graph", do_graph },
	{ "capture", do_capture },
	{ "end-capture", do_end_capture },
	{ "record", do_record },
	{ "wait", do_wait },
	{ "query", do_query },
	{ "sync", do_sync },
	{ "allocate", do_allocate },
	{ "result", do_result },
	{ "subscribe", do_subscribe },
	{ 0 },
};
