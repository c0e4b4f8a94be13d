// SPDX-License-Identifier: BSD-3-Clause
#include "base/demangle.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stddef.h>

static char *(*demangle)(const char *symbol, char *buffer, size_t *size, int *status);

/* Loaded late, so that nothing of ours needs it to build or to start. */
static void load(void)
{
	void *library = dlopen("libstdc++.so.6", RTLD_LAZY);

	if (library)
		demangle = dlsym(library, "__cxa_demangle");
}

char *kt_demangle(const char *symbol)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	int status;

	/* A plain name such as "f" would be read as a type. */
	if (!kt_is_mangled(symbol))
		return NULL;
	pthread_once(&once, load);
	return demangle ? demangle(symbol, NULL, NULL, &status) : NULL;
}
