/* SPDX-License-Identifier: BSD-3-Clause */
/* Names of kernels, copies and calls, and what the program's handles stand for. */
#ifndef KT_SHIM_NAMES_H
#define KT_SHIM_NAMES_H

#include "format/gpu.h"
#include "gpu-shim/driver.h"
#include "gpu-shim/shim.h"

#define KT_MAX_NAMES (1U << 20)

/* One for each different text. It is never freed. */
struct kt_shim_name {
	const char *text;
	uint32_t id;
	bool excluded; /* by FUNC_NAME_FILTER */
	_Atomic bool is_nccls; /* such a kernel is timed outside the budget, and never a repeat */
	_Atomic uint8_t timed; /* launches so far, as long as they are few */
	_Atomic uint64_t launches; /* counted only if the settings are picky */

	/* output.c's own. */
	uint32_t sent_to;
	bool owed;
	struct kt_shim_name *next_owed;
};

/* A kernel or a graph. */
struct kt_function {
	const void *handle;
	struct kt_shim_name *name;
	uint32_t shared_bytes; /* static */
	uint16_t registers;
};

/* Names of work that has no handle. */
enum kt_work_name {
	KT_COPY_ANY,
	KT_COPY_TO_DEVICE,
	KT_COPY_TO_HOST,
	KT_COPY_ON_DEVICE,
	KT_COPY_TO_PEER,
	KT_MEMSET,
	KT_HOST_FUNCTION,
	KT_WORK_NAMES,
};

extern const struct kt_plain_work {
	const char *text;
	enum kt_gpu_kind kind;
} kt_plain_works[KT_WORK_NAMES] KT_HIDDEN;

/* By id. Entry 0 is the name of all that there was no memory for. */
extern struct kt_shim_name *kt_names[KT_MAX_NAMES] KT_HIDDEN;

void kt_names_start(void);

/* These never fail. */
struct kt_shim_name *kt_name(const char *text);
struct kt_function kt_kernel_of(CUfunction handle, CUdevice device, const char *symbol);
struct kt_function kt_graph_of(CUgraphExec handle);

/* For people, and to be freed. */
char *kt_name_demangled(const struct kt_shim_name *name);

/* A driver before 12.3 cannot name a handle, so we watch the program get them. */
void kt_handle_named(const void *handle, const char *text);
void kt_handle_derived(const void *handle, const void *original);

/* A module, graph or context is gone, and the driver may use its handles again. */
void kt_handles_stale(void);
void kt_graph_gone(CUgraphExec handle);

#endif
