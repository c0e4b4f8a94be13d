/* SPDX-License-Identifier: BSD-3-Clause */
/* The driver's start, fork and exit, and its log of the truth. */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/fake-cuda/driver/driver.h"

__thread struct thread self;
struct settings settings;
const struct fake_observer *observer;
pthread_mutex_t driver_lock = PTHREAD_MUTEX_INITIALIZER;

static _Atomic CUresult state = CUDA_ERROR_NOT_INITIALIZED;
static FILE *work_log, *call_log;

CUresult driver_state(void)
{
	return state;
}

int64_t fake_cuda_setting(const char *name, int64_t otherwise)
{
	const char *text = getenv(name);

	return text ? strtoll(text, NULL, 10) : otherwise;
}

void fake_cuda_misuse(const char *what)
{
	fprintf(stderr, "fake CUDA: misuse: %s: %s\n", self.call ? self.call->symbol : "CUPTI",
		what);
	abort();
}

void fake_cuda_observe(const struct fake_observer *new_observer)
{
	observer = new_observer;
}

static FILE *open_log(const char *ending)
{
	const char *folder = getenv("FAKE_CUDA_TRUTH");
	char path[PATH_MAX];
	FILE *log;

	if (!folder)
		return NULL;
	snprintf(path, sizeof(path), "%s/%d.%s", folder, getpid(), ending);
	log = fopen(path, "we");
	if (!log)
		err(1, "%s", path);
	return log;
}

void log_work(const struct fake_call *call, const struct fake_work *work)
{
	static const char *const kinds[] = { "kernel", "graph", "copy", "memset", "host_function" };

	if (work_log)
		fprintf(work_log, "%s %ld %u %u %u %" PRId64 " %" PRId64 " %" PRId64 " %s\n",
			kinds[work->kind], call->tid ?: syscall(SYS_gettid), work->device,
			work->stream, work->graph, call->enter_ns, work->start_ns, work->end_ns,
			work->name ?: "");
}

void log_call_count(const char *symbol, uint64_t count)
{
	fprintf(call_log, "%s %" PRIu64 "\n", symbol, count);
}

/* Exit handlers that were registered before cuInit() find the driver gone. */
static void shut_down(void)
{
	if (state)
		return;
	pthread_mutex_lock(&driver_lock);
	state = CUDA_ERROR_DEINITIALIZED;
	call_log = open_log("calls");
	if (call_log)
		log_calls();
	pthread_mutex_unlock(&driver_lock);
}

static void disown_in_child(void)
{
	state = CUDA_ERROR_NOT_INITIALIZED;
	if (work_log)
		__fpurge(work_log);
}

static void inject(const char *path)
{
	void *library = path ? dlopen(path, RTLD_NOW) : NULL;
	int (*initialize)(void) = library ? dlsym(library, "InitializeInjection") : NULL;

	if (initialize)
		initialize();
	else if (path)
		warnx("fake CUDA: %s", dlerror());
}

static void start(void)
{
	CUresult found = find_devices();

	settings = (struct settings){
		.offset_ns = fake_cuda_setting("FAKE_CUDA_OFFSET_NS", 3595600000),
		.drift_ppm = fake_cuda_setting("FAKE_CUDA_DRIFT_PPM", 100),
		.tick_ns = fake_cuda_setting("FAKE_CUDA_TICK_NS", 32),
		.latency_ns = fake_cuda_setting("FAKE_CUDA_LATENCY_NS", 1000),
		.launch_cost_ns = fake_cuda_setting("FAKE_CUDA_LAUNCH_COST_NS", 0),
		.event_cost_ns = fake_cuda_setting("FAKE_CUDA_EVENT_COST_NS", 0),
		.has_one_queue = fake_cuda_setting("FAKE_CUDA_ONE_QUEUE", 0),
	};
	work_log = open_log("work");
	pthread_atfork(NULL, NULL, disown_in_child);
	atexit(shut_down);
	inject(getenv("CUDA_INJECTION64_PATH"));
	state = found;
}

CUresult fake_cuInit(unsigned flags)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, start);
	return state;
}

CUresult fake_cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
				  CUdriverProcAddressQueryResult *status)
{
	CUdriverProcAddressQueryResult unwanted;

	return resolve(name, function, version, flags, status ?: &unwanted);
}

CUresult fake_cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
	CUresult result = fake_cuGetProcAddress_v2(name, function, version, flags, NULL);

	return result || *function ? result : CUDA_ERROR_NOT_FOUND;
}
