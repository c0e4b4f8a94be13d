/* SPDX-License-Identifier: BSD-3-Clause */
/* Usage: lookups CASE. Prints the answers to unusual look-ups, which the shim must not change. */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>

#include "base/array.h"
#include "tests/fake-cuda/programs/routes.h"

static void *must_open(const char *path, int flags)
{
	void *library = dlopen(path, RTLD_NOW | flags);

	if (!library)
		errx(1, "%s", dlerror());
	return library;
}

static void print_symbol(void *library, const char *name)
{
	void *found;

	dlerror();
	found = dlsym(library, name);
	printf("%s: %s, %s\n", name, found ? "found" : "missing", dlerror() ? "error" : "no error");
}

static void foreign(void)
{
	void *first = must_open("libneighbour-first.so", RTLD_LOCAL), *second;
	const char *(*first_finds)(void *handle) = dlsym(first, "neighbour_finds");
	const char *(*create)(void) = dlsym(first, "cudnnCreate");

	printf("by handle: %s\n", create());
	printf("in its own scope: %s\n", first_finds(RTLD_DEFAULT));
	print_symbol(RTLD_DEFAULT, "cudnnCreate");
	print_symbol(first, "cuMemAlloc_v2");
	print_symbol(first, "cuGetProcAddress_v2");
	print_symbol(first, "");

	dlclose(first);
	second = must_open("libneighbour-second.so", RTLD_LOCAL);
	create = dlsym(second, "cudnnCreate");
	printf("by handle: %s\n", create());
}

/* For a process in which the neighbours are preloaded. */
static void next(void)
{
	const char *(*finds)(void *handle) = dlsym(RTLD_NEXT, "neighbour_finds");

	printf("after the first comes the %s\n", finds(RTLD_NEXT));
}

static void print_resolved(const char *name, int version, cuuint64_t flags)
{
	CUdriverProcAddressQueryResult status = -1;
	void *function = NULL, *old_function = NULL;
	CUresult result = cu.cuGetProcAddress_v2(name, &function, version, flags, &status);
	CUresult old_result = cu.cuGetProcAddress(name, &old_function, version, flags);

	printf("%s %d %d: %d %d %d, %d %d\n", name ?: "NULL", version, (int)flags, result, status,
	       !!function, old_result, !!old_function);
}

static void resolver(void)
{
	static const char *const names[] = {
		NULL,
		"",
		"cu",
		"cuNoSuchThing",
		"cuLaunchKernel",
		"cuLaunchKernel_ptsz",
		"cuLaunchKernelEx",
		"cuMemAlloc",
		"cuMemAlloc_v2",
		"cuMemAllocManaged",
		"cuCtxSynchronize",
		"cuGetProcAddress",
	};
	static const int versions[] = { 0, 2000, 3020, 7000, 11030, 12000, 13000 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		for (size_t j = 0; j < ARRAY_SIZE(versions) * 3; j++)
			print_resolved(names[i], versions[j / 3], j % 3);
		if (names[i])
			print_symbol(cu.library, names[i]);
	}
	printf("%d\n", cu.cuGetProcAddress_v2("cuLaunchKernel", NULL, 13000, 0, NULL));
}

static void enter_context(void)
{
	CUcontext context;

	if (cu.cuInit(0) || cu.cuDevicePrimaryCtxRetain(&context, 0) || cu.cuCtxSetCurrent(context))
		errx(1, "there is no context");
}

static void newer(void)
{
	CUresult (*function)(long, long, long, long, long, long, double, long *) = NULL;
	long sum = 0;

	enter_context();
	cu.cuGetProcAddress_v2("cuLaunchHostFunc", (void **)&function, 99000, 0, NULL);
	printf("%d", function(1, 2, 4, 8, 16, 32, 64, &sum));
	printf(" %ld\n", sum);
}

static void bad_arguments(void)
{
	CUdeviceptr address;
	CUresult result;

	enter_context();
	errno = EDOM;
	result = cu.cuMemAlloc_v2(&address, 8)			 ?:
			 cu.cuMemsetD8Async(address, 0, 8, NULL) ?:
								   cu.cuCtxSynchronize();
	printf("%d, errno %d\n", result, errno);
	printf("%d\n", cu.cuLaunchKernelEx(NULL, NULL, NULL, NULL));
	printf("%d\n", cu.cuLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
	printf("%d\n", cu.cuGraphLaunch(NULL, NULL));
	printf("%d\n", cu.cuEventRecord(NULL, NULL));
	printf("%d\n", cu.cuEventSynchronize(NULL));
	printf("%d\n", cu.cuStreamDestroy_v2(NULL));
	printf("%d\n", cu.cuCtxDestroy_v2(NULL));
	printf("%d\n", cu.cuDevicePrimaryCtxReset_v2(-1));
	printf("%d\n", cu.cuDevicePrimaryCtxRelease_v2(1000000));
	printf("%d\n", cu.cuModuleUnload(NULL));
}

static void inject_twice(void)
{
	int (*initialize)(void);

	enter_context();
	initialize = dlsym(must_open(getenv("CUDA_INJECTION64_PATH"), 0), "InitializeInjection");
	printf("%d\n", initialize());
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{ "foreign", foreign },
		{ "next", next },
		{ "resolver", resolver },
		{ "newer", newer },
		{ "bad-arguments", bad_arguments },
		{ "inject-twice", inject_twice },
	};

	for (size_t i = 0; argc == 2 && i < ARRAY_SIZE(cases); i++) {
		if (!strcmp(argv[1], cases[i].name) && reach_driver("dlsym", false)) {
			cases[i].run();
			return 0;
		}
	}
	errx(2, "usage: lookups CASE, with the fake driver on LD_LIBRARY_PATH");
}
