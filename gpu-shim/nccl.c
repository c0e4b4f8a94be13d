// SPDX-License-Identifier: BSD-3-Clause
/* Two wrappers for each entry of nccl_functions.h, one of which is exported under its name. */
#include <errno.h>

#include "base/array.h"
#include "gpu-shim/group.h"
#include "gpu-shim/hook.h"
#include "gpu-shim/library.h"

/* NCCL calls some of its own functions by their exported names, and so do its stubs. */
static __thread bool is_inside __attribute__((tls_model("initial-exec")));

/* clang-format off */

#define KEEPING_ERRNO(action) ({ int saved_errno = errno; action; errno = saved_errno; })

#define WRAPPER(wrapper, function, before, after, ...) \
	ncclResult_t wrapper(KT_PARAMETERS(__VA_ARGS__)) \
	{ \
		__typeof__(&wrapper) target = function; \
		ncclResult_t result; \
		\
		if (!target) \
			return ncclSystemError; \
		if (is_inside) \
			return target(KT_ARGUMENTS(__VA_ARGS__)); \
		is_inside = true; \
		KEEPING_ERRNO(before); \
		result = target(KT_ARGUMENTS(__VA_ARGS__)); \
		KEEPING_ERRNO(after); \
		is_inside = false; \
		return result; \
	}

#define NCCL(name, before, after, ...) \
	static void *_Atomic targets_##name[KT_ROUTES]; \
	KT_EXPORT ncclResult_t name(KT_PARAMETERS(__VA_ARGS__)); \
	WRAPPER(name, kt_library_binding(__builtin_return_address(0), #name), ({ before; }), ({ after; }), __VA_ARGS__) \
	static WRAPPER(found_##name, targets_##name[KT_DLSYM], ({ before; }), ({ after; }), __VA_ARGS__)

#include "gpu-shim/nccl_functions.h"

#undef NCCL
#define NCCL(name_, ...) { .symbol = #name_, .wrappers = { name_, found_##name_ }, .targets = targets_##name_ },

const struct kt_hook kt_nccl_hooks[] = {
#include "gpu-shim/nccl_functions.h"
};

const size_t kt_nccl_hook_count = ARRAY_SIZE(kt_nccl_hooks);
