// SPDX-License-Identifier: BSD-3-Clause
/* Three wrappers for each entry of functions.h, one of which is exported under its symbol. */
#include "gpu-shim/hook.h"

#include "base/array.h"
#include "gpu-shim/timing.h"

/* clang-format off */

/* The wrapper's frame is set up only if there is something to do. */
#define ROUTE(storage, wrapper, route, symbol, is_idle, body, ...) \
	storage CUresult wrapper(KT_PARAMETERS(__VA_ARGS__)); \
	static __attribute__((noinline)) CUresult route##_##symbol(KT_PARAMETERS(__VA_ARGS__)) \
	{ \
		__typeof__(&symbol) target = kt_peek(targets_##symbol[route]); \
		CUresult result; \
		\
		if (unlikely(!target)) \
			return find_target(&targets_##symbol[route], #symbol) ? \
				wrapper(KT_ARGUMENTS(__VA_ARGS__)) : CUDA_ERROR_NOT_FOUND; \
		body; \
		return result; \
	} \
	storage CUresult wrapper(KT_PARAMETERS(__VA_ARGS__)) \
	{ \
		__typeof__(&symbol) target = kt_peek(targets_##symbol[route]); \
		\
		if ((is_idle) && likely(target)) \
			return target(KT_ARGUMENTS(__VA_ARGS__)); \
		return route##_##symbol(KT_ARGUMENTS(__VA_ARGS__)); \
	}

#define WRAPPERS(symbol, is_idle, body, ...) \
	KT_EXPORT CUresult symbol(KT_PARAMETERS(__VA_ARGS__)); \
	static void *_Atomic targets_##symbol[KT_ROUTES]; \
	ROUTE(, symbol, KT_LINKED, symbol, is_idle, body, __VA_ARGS__) \
	ROUTE(static, found_##symbol, KT_DLSYM, symbol, is_idle, body, __VA_ARGS__) \
	ROUTE(static, resolved_##symbol, KT_RESOLVED, symbol, is_idle, body, __VA_ARGS__)

#define ONE_TRACED(symbol, name, twin, since, action, ...) \
	static const struct kt_api api_##symbol = KT_API(name, twin); \
	WRAPPERS(symbol, !*kt_peek(kt_wrapper_gate), ({ \
		struct kt_shim_thread *self = kt_call_begin(&api_##symbol, 0); \
		\
		if (self) \
			action; \
		result = target(KT_ARGUMENTS(__VA_ARGS__)); \
		if (self) \
			kt_call_end(self, result); \
	}), __VA_ARGS__)

#define WATCHED(name, abi, since, before, after, ...) \
	WRAPPERS(name##abi, false, ({ \
		before; \
		result = target(KT_ARGUMENTS(__VA_ARGS__)); \
		after; \
	}), __VA_ARGS__)

#define RESOLVER(base, abi, since, ...) \
	WRAPPERS(base##abi, false, ({ \
		result = target(KT_ARGUMENTS(__VA_ARGS__)); \
		if (!result && name && function) \
			kt_wrap_resolved((void *)target, name, function, version, flags); \
	}), __VA_ARGS__)

/* The first call then starts over, since the gate may be shut. */
static __attribute__((cold, noinline)) bool find_target(void *_Atomic *target, const char *symbol)
{
	*target = kt_driver_next(symbol);
	return kt_peek(*target);
}

#include "gpu-shim/functions.h"

#undef ONE_TRACED
#undef WATCHED
#undef RESOLVER

#define ONE_TRACED(symbol, name, twin, since, ...) \
	{ #symbol, #name, since, twin, { symbol, found_##symbol, resolved_##symbol }, targets_##symbol },
#define WATCHED(name, abi, since, ...) ONE_TRACED(name##abi, name, KT_NO_TWIN, since, )
#define RESOLVER WATCHED

const struct kt_hook kt_hooks[] = {
#include "gpu-shim/functions.h"
};

const size_t kt_hook_count = ARRAY_SIZE(kt_hooks);

KT_CHECK_API_COUNT();
