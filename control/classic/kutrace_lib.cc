// SPDX-License-Identifier: BSD-3-Clause
/*
 * For KUtrace's build lines, which name this file and no library: it loads libkutrace when that is
 * first needed. Before glibc 2.34, add -ldl. A program that links with -lkutrace needs none of this.
 */
#include "kutrace_lib.h"

#include <dlfcn.h>

#define KUTRACE_LIB_FOLDER ""
#define KUTRACE_LIB_NAME "libkutrace.so.1"

static void *load()
{
	void *library = dlopen(KUTRACE_LIB_FOLDER KUTRACE_LIB_NAME, RTLD_NOW);

	if (!library)
		library = dlopen(KUTRACE_LIB_NAME, RTLD_NOW);
	if (!library)
		fprintf(stderr,
			"kutrace: %s, so nothing is traced; install kutrace-ng, or set LD_LIBRARY_PATH\n",
			dlerror());
	return library;
}

static void *loaded()
{
	static void *library = load();

	return library;
}

template <typename Function> static Function *find(Function *, const char *name)
{
	void *library = loaded();
	void *address = library ? dlsym(library, name) : NULL;
	Function *function;

	if (library && !address)
		fprintf(stderr, "kutrace: " KUTRACE_LIB_NAME " lacks %s; upgrade kutrace-ng\n",
			name);
	memcpy(&function, &address, sizeof(function));
	return function;
}

uint64_t kutrace_classic_control(uint64_t command, uint64_t arg)
{
	static uint64_t (*control)(uint64_t, uint64_t) = find(kutrace_classic_control, __func__);

	return control ? control(command, arg) : ~0ULL;
}

uint64_t kutrace_classic_mark(const char *label)
{
	static uint64_t (*mark)(const char *) = find(kutrace_classic_mark, __func__);

	return mark ? mark(label) : ~0ULL;
}

uint64_t kutrace_classic_dump(const char *path)
{
	static uint64_t (*dump)(const char *) = find(kutrace_classic_dump, __func__);

	return dump ? dump(path) : ~0ULL;
}
