/* SPDX-License-Identifier: BSD-3-Clause */
/* The wrappers of wrappers.c, as lookup.c hands them out. */
#ifndef KT_SHIM_HOOK_H
#define KT_SHIM_HOOK_H

#include "gpu-shim/call.h"
#include "gpu-shim/expand.h"

/* Each has a wrapper of its own, since it may lead to another function or interposer. */
enum kt_route {
	KT_LINKED,
	KT_DLSYM,
	KT_RESOLVED,
	KT_ROUTES,
};

struct kt_hook {
	const char *symbol;
	const char *name;
	int since;
	enum kt_twin twin;
	void *wrappers[KT_ROUTES];
	void *_Atomic *targets; /* by route; set once, before the wrapper is handed out */
};

extern const struct kt_hook kt_hooks[] KT_HIDDEN;
extern const size_t kt_hook_count KT_HIDDEN;

/* Those of nccl.c. They have no resolver, and only KT_DLSYM has a target. */
extern const struct kt_hook kt_nccl_hooks[] KT_HIDDEN;
extern const size_t kt_nccl_hook_count KT_HIDDEN;

/* The driver's resolver, in either ABI: the older ignores its last argument. */
typedef CUresult (*kt_resolver)(const char *name, void **function, int version, uint64_t flags,
				CUdriverProcAddressQueryResult *status);

/* Puts a wrapper in place of what @resolver has just given, if we have one that fits. */
void kt_wrap_resolved(kt_resolver resolver, const char *name, void **function, int version,
		      uint64_t flags);

#endif
