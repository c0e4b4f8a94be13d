/* SPDX-License-Identifier: BSD-3-Clause */
#include <dlfcn.h>
#include <err.h>
#include <string.h>

#include "base/array.h"
#include "tests/fake-cuda/programs/routes.h"

struct driver cu;

#ifdef LINKED
#define IMPORT(symbol) symbol
#else
#define IMPORT(symbol) NULL
#endif

static const struct entry {
	void **slot;
	const char *name;
	struct variant {
		const char *symbol;
		int version;
		void *imported;
	} variants[2];
} entries[] = {
#define VARIANT(symbol, version)                 \
	{                                        \
#symbol, version, IMPORT(symbol) \
	}
#define ONE(name, suffix, version, ...) TWO(name, suffix, version, , version, )
#define TWO(name, suffix, version, twin, twin_version, ...) \
	{ (void **)&cu.name##suffix,                        \
	  #name,                                            \
	  { VARIANT(name##suffix, version), VARIANT(name##suffix##twin, twin_version) } },
#include "tests/fake-cuda/functions.def"
};

static void *resolve(const char *name, int version, bool per_thread)
{
	static __typeof__(cuGetProcAddress_v2) *new_resolver;
	cuuint64_t flags = per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
	CUdriverProcAddressQueryResult status = -1;
	void *function = NULL;

	/* cudart asks the resolver for itself, and uses the answer from then on. */
	if (!new_resolver) {
		new_resolver = dlsym(cu.library, "cuGetProcAddress_v2");
		if (!new_resolver ||
		    new_resolver("cuGetProcAddress", (void **)&new_resolver, 12000, 0, NULL) ||
		    !new_resolver)
			errx(1, "the driver has no cuGetProcAddress_v2");
	}
	if (new_resolver(name, &function, version, flags, &status))
		return NULL;
	if (function && status != CU_GET_PROC_ADDRESS_SUCCESS)
		errx(1, "asked for '%s', the resolver gave %p with status %d", name, function,
		     status);
	return function;
}

static void *resolve_as_of_old(const char *name, int version, bool per_thread)
{
	static __typeof__(cuGetProcAddress) *old_resolver;
	cuuint64_t flags = per_thread ? CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM : 0;
	void *function = NULL;

	if (!old_resolver) {
		old_resolver = dlsym(cu.library, "cuGetProcAddress");
		if (!old_resolver ||
		    old_resolver("cuGetProcAddress", (void **)&old_resolver, 11030, 0))
			errx(1, "the driver has no cuGetProcAddress");
	}
	return old_resolver(name, &function, version, flags) ? NULL : function;
}

static void *look_up(const char *route, const struct entry *entry, bool per_thread)
{
	const struct variant *variant = &entry->variants[per_thread];

	if (!strcmp(route, "dlsym"))
		return dlsym(cu.library, variant->symbol);
	if (!strcmp(route, "resolver"))
		return resolve(entry->name, variant->version, per_thread);
	if (!strcmp(route, "old-resolver"))
		return resolve_as_of_old(entry->name, variant->version, per_thread);
	if (strcmp(route, "linked") != 0 || !variant->imported)
		errx(2, "this program has no route called %s", route);
	return variant->imported;
}

bool reach_driver(const char *route, bool per_thread)
{
	cu.library = dlopen("libcuda.so.1", RTLD_NOW);
	if (!cu.library)
		return false;
	if (!strcmp(route, "resolver") && resolve("", 0, false))
		errx(1, "the resolver found a function with no name");
	for (size_t i = 0; i < ARRAY_SIZE(entries); i++) {
		/* cudart asks for both twins, so the later answer must not displace the earlier. */
		*entries[i].slot = look_up(route, &entries[i], per_thread);
		look_up(route, &entries[i], !per_thread);
	}
	return true;
}
