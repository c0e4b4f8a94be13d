// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/names.h"

#include <stdio.h>

#include "base/array.h"
#include "base/demangle.h"
#include "base/map.h"
#include "format/job.h"
#include "gpu-shim/settings.h"

/* A program that builds a graph for each step must not make us grow. */
#define MAX_NUMBERED 1000

struct kt_shim_name *kt_names[KT_MAX_NAMES];

const struct kt_plain_work kt_plain_works[KT_WORK_NAMES] = {
	[KT_COPY_ANY] = { "Memcpy", KT_GPU_COPY },
	[KT_COPY_TO_DEVICE] = { "Memcpy HtoD", KT_GPU_COPY },
	[KT_COPY_TO_HOST] = { "Memcpy DtoH", KT_GPU_COPY },
	[KT_COPY_ON_DEVICE] = { "Memcpy DtoD", KT_GPU_COPY },
	[KT_COPY_TO_PEER] = { "Memcpy PtoP", KT_GPU_COPY },
	[KT_MEMSET] = { "Memset", KT_GPU_MEMSET },
	[KT_HOST_FUNCTION] = { "host function", KT_GPU_HOST_FUNCTION },
};

static struct table {
	struct kt_shim_name nameless;
	struct kt_map by_text;
	uint32_t count;
	struct kt_map kernels; /* struct kt_function, by handle */
	struct kt_map given; /* struct kt_shim_name, by a graph's handle or one that we watched */
	unsigned int graphs;
	unsigned int unnamed_kernels;
} table;

void kt_names_start(void)
{
	table = (struct table){ .nameless.text = "", .count = 1 };
	kt_names[0] = &table.nameless;
}

char *kt_name_demangled(const struct kt_shim_name *name)
{
	return kt_demangle(name->text) ?: strdup(name->text);
}

static bool passes_filter(const char *text)
{
	char *demangled = kt_demangle(text);
	bool passes = false;

	for (const char *part = kt_settings.filter; *part && !passes;) {
		size_t len;

		part += strspn(part, " ");
		len = strcspn(part, ",");
		passes = len && (memmem(text, strlen(text), part, len) ||
				 (demangled && memmem(demangled, strlen(demangled), part, len)));
		part += len + !!part[len];
	}
	free(demangled);
	return passes;
}

struct kt_shim_name *kt_name(const char *text)
{
	bool excluded = kt_settings.filter && !passes_filter(text);
	struct kt_shim_name *name = NULL;
	void **slot = NULL;

	pthread_mutex_lock(&kt_lock);
	if (table.count < KT_MAX_NAMES)
		slot = kt_map_slot(&table.by_text, text, strlen(text));
	if (slot && !*slot && (name = malloc(sizeof(*name)))) {
		*name = (struct kt_shim_name){ kt_map_key(slot), table.count, .excluded = excluded,
					       .is_nccls = kt_is_nccl_kernel(text) };
		kt_names[table.count++] = name;
		*slot = name;
	}
	name = slot && *slot ? *slot : &table.nameless;
	pthread_mutex_unlock(&kt_lock);
	return name;
}

static struct kt_shim_name *given_name(const void *handle)
{
	struct kt_shim_name *name;

	pthread_mutex_lock(&kt_lock);
	name = kt_map_get(&table.given, &handle, sizeof(handle));
	pthread_mutex_unlock(&kt_lock);
	return name;
}

static struct kt_shim_name *give_name(const void *handle, struct kt_shim_name *name)
{
	void **slot;

	pthread_mutex_lock(&kt_lock);
	slot = kt_map_slot(&table.given, &handle, sizeof(handle));
	if (slot)
		*slot = name;
	pthread_mutex_unlock(&kt_lock);
	return name;
}

static struct kt_shim_name *numbered(const void *handle, const char *what, unsigned int *count)
{
	struct kt_shim_name *name = given_name(handle);
	char text[64];

	if (name)
		return name;
	pthread_mutex_lock(&kt_lock);
	if (*count < MAX_NUMBERED)
		snprintf(text, sizeof(text), "%s %u", what, ++*count);
	else
		snprintf(text, sizeof(text), "%s", what);
	pthread_mutex_unlock(&kt_lock);
	return give_name(handle, kt_name(text));
}

struct kt_function kt_graph_of(CUgraphExec handle)
{
	return (struct kt_function){ handle, .name = numbered(handle, "graph", &table.graphs) };
}

static int attribute_of(CUfunction handle, bool is_kernel, CUfunction_attribute which,
			CUdevice device)
{
	int value = 0;

	if (is_kernel || kt_driver_call(cuFuncGetAttribute, &value, which, handle))
		kt_driver_call(cuKernelGetAttribute, &value, which, (CUkernel)handle, device);
	return value;
}

/* The handle of a launch may be a CUfunction or a CUkernel. */
static struct kt_function describe(CUfunction handle, CUdevice device, const char *symbol)
{
	struct kt_function function = { .handle = handle };
	const char *text = NULL;
	bool is_kernel = false;

	if (kt_driver_call(cuFuncGetName, &text, handle))
		is_kernel = !kt_driver_call(cuKernelGetName, &text, (CUkernel)handle);
	if (text || symbol)
		function.name = kt_name(text ?: symbol);
	else
		function.name = numbered(handle, "unnamed kernel", &table.unnamed_kernels);
	function.registers = attribute_of(handle, is_kernel, CU_FUNC_ATTRIBUTE_NUM_REGS, device);
	function.shared_bytes =
		attribute_of(handle, is_kernel, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, device);
	return function;
}

struct kt_function kt_kernel_of(CUfunction handle, CUdevice device, const char *symbol)
{
	struct kt_function function = { .name = handle ? NULL : &table.nameless }, *known;
	void **slot;

	pthread_mutex_lock(&kt_lock);
	known = kt_map_get(&table.kernels, &handle, sizeof(CUfunction));
	if (known)
		function = *known;
	pthread_mutex_unlock(&kt_lock);
	if (function.name)
		return function;

	function = describe(handle, device, symbol);
	pthread_mutex_lock(&kt_lock);
	slot = kt_map_slot(&table.kernels, &handle, sizeof(CUfunction));
	if (slot && !*slot && (*slot = malloc(sizeof(function))))
		memcpy(*slot, &function, sizeof(function));
	pthread_mutex_unlock(&kt_lock);
	return function;
}

static bool must_watch_handles(void)
{
	kt_driver_load();
	if (kt_driver.cuFuncGetName)
		return false;
	kt_shim_start();
	return true;
}

void kt_handle_named(const void *handle, const char *text)
{
	if (must_watch_handles())
		give_name(handle, kt_name(text));
}

void kt_handle_derived(const void *handle, const void *original)
{
	if (must_watch_handles())
		give_name(handle, given_name(original));
}

void kt_handles_stale(void)
{
	if (!kt_shim_has_started())
		return;
	pthread_mutex_lock(&kt_lock);
	kt_map_clear(&table.kernels, free);
	kt_generation++;
	pthread_mutex_unlock(&kt_lock);
}

void kt_graph_gone(CUgraphExec handle)
{
	if (!kt_shim_has_started() || !given_name(handle))
		return;
	give_name(handle, NULL);
	kt_generation++;
}
