// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/driver.h"

#include <dlfcn.h>
#include <pthread.h>

#include "base/array.h"
#include "gpu-shim/library.h"

struct kt_driver kt_driver;

static void *_Atomic first_pinned;

kt_dlsym_fn kt_real_dlsym(void)
{
	static const char *const versions[] = { "GLIBC_2.34", "GLIBC_2.17", "GLIBC_2.2.5" };
	static _Atomic kt_dlsym_fn real;

	for (size_t i = 0; !real && i < ARRAY_SIZE(versions); i++)
		real = dlvsym(RTLD_NEXT, "dlsym", versions[i]);
	return real;
}

static void *find_library(void)
{
	return dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD) ?: first_pinned;
}

void kt_driver_pin(void *function)
{
	void *library = kt_library_pin(function);

	if (!first_pinned)
		first_pinned = library;
}

/* A driver that came in as a plugin's dependency is not among the next libraries. */
void *kt_driver_next(const char *symbol)
{
	void *function = kt_real_dlsym()(RTLD_NEXT, symbol);
	void *library = function ? NULL : find_library();

	if (library)
		function = kt_real_dlsym()(library, symbol);
	if (function)
		kt_driver_pin(function);
	dlerror();
	return function;
}

static void load(void)
{
	void *library = find_library();

#define LOAD(name, ...) kt_driver.name = library ? kt_real_dlsym()(library, #name) : NULL;
	KT_DRIVER_FUNCTIONS(LOAD)
	dlerror();
}

void kt_driver_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
}

bool kt_driver_can_time(void)
{
	return kt_driver.cuEventCreate && kt_driver.cuEventRecord && kt_driver.cuEventQuery &&
	       kt_driver.cuEventElapsedTime && kt_driver.cuStreamCreate;
}

CUcontext kt_driver_enter(CUcontext context)
{
	CUcontext before = NULL;

	kt_driver_call(cuCtxGetCurrent, &before);
	if (before != context)
		kt_driver_call(cuCtxSetCurrent, context);
	return before;
}
