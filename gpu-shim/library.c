// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "gpu-shim/driver.h"
#include "gpu-shim/settings.h"
#include "gpu-shim/shim.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kt_map bindings;

void *kt_library_pin(const void *address)
{
	void *library = NULL;
	Dl_info info;

	if (dladdr(address, &info))
		library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	dlerror();
	return library;
}

bool kt_are_in_one_library(const void *first, const void *second)
{
	Dl_info a, b;

	return dladdr(first, &a) && dladdr(second, &b) && a.dli_fbase == b.dli_fbase;
}

static void *find_in(void *library, const char *symbol)
{
	void *function = library ? kt_real_dlsym()(library, symbol) : NULL;

	dlerror();
	return function && !kt_are_in_one_library(function, &bindings) ? function : NULL;
}

void *kt_library_beside(const void *address, const char *symbol)
{
	return find_in(kt_library_pin(address), symbol);
}

void *kt_library_default(const void *caller, const char *symbol)
{
	return find_in(RTLD_NEXT, symbol) ?: kt_library_beside(caller, symbol);
}

struct search {
	size_t to_skip;
	char *path;
};

static int copy_path(struct dl_phdr_info *info, size_t bytes __attribute__((unused)), void *data)
{
	struct search *search = data;

	if (search->to_skip--)
		return 0;
	search->path = strdup(info->dlpi_name);
	return 1;
}

/* A tail call hides its caller. The loader must not be called from inside its own iteration. */
static void *find_anywhere(const char *symbol)
{
	void *function = NULL, *library;

	for (size_t index = 0; !function; index++) {
		struct search search = { index, NULL };

		if (!dl_iterate_phdr(copy_path, &search) || !search.path)
			break;
		library = dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD);
		free(search.path);
		function = find_in(library, symbol);
		if (library && !function)
			dlclose(library);
	}
	return function;
}

void *kt_library_binding(const void *caller, const char *symbol)
{
	const void *key[] = { caller, symbol };
	int saved_errno = errno;
	void *function, **slot;

	pthread_mutex_lock(&lock);
	function = kt_map_get(&bindings, key, sizeof(key));
	pthread_mutex_unlock(&lock);
	if (function)
		return function;
	function = kt_library_default(caller, symbol) ?: find_anywhere(symbol);
	if (!function) {
		kt_shim_say(
			"the program calls %s, which no library of its own has; load NCCL first",
			symbol);
		return NULL;
	}
	kt_library_pin(function);
	pthread_mutex_lock(&lock);
	slot = kt_map_slot(&bindings, key, sizeof(key));
	if (slot)
		*slot = function;
	pthread_mutex_unlock(&lock);
	errno = saved_errno;
	return function;
}
