// SPDX-License-Identifier: BSD-3-Clause
/* Three wrappers for each entry of functions.h, one of which is exported under its symbol. */
#include "gpu-shim/hook.h"

#include "base/array.h"
#include "gpu-shim/repeat.h"

/* clang-format off */

/* A wrapper that jumps straight to its target while no trace runs, and otherwise to @traced. */
#ifdef __x86_64__
/* GCC would copy each argument on the stack onto itself, which takes 20 instructions more. */
#define GATE(storage, wrapper, traced, symbol, route, ...) \
	storage __attribute__((naked)) CUresult wrapper(KT_PARAMETERS(__VA_ARGS__)) \
	{ \
		__asm__("mov kt_wrapper_gate(%rip), %rax\n" \
			"cmpl $0, (%rax)\n" \
			"jne " #traced "\n" \
			"mov targets_" #symbol " + 8 * " #route "(%rip), %rax\n" \
			"test %rax, %rax\n" \
			"jz " #traced "\n" \
			"jmp *%rax"); \
	}
#else
#define GATE(storage, wrapper, traced, symbol, route, ...) \
	static __attribute__((noinline)) CUresult traced(KT_PARAMETERS(__VA_ARGS__)); \
	storage CUresult wrapper(KT_PARAMETERS(__VA_ARGS__)) \
	{ \
		__typeof__(&symbol) target = kt_peek(targets_##symbol[route]); \
		\
		return (*kt_peek(kt_wrapper_gate) || !target ? traced : target)(KT_ARGUMENTS(__VA_ARGS__)); \
	}
#endif

/* In a function that has one, GCC saves a copy of each argument on the stack. */
#define NO_TAIL_CALL() __asm__ volatile("")

#define BODY(storage, function, wrapper, symbol, route, body, ...) \
	storage CUresult function(KT_PARAMETERS(__VA_ARGS__)) \
	{ \
		__typeof__(&symbol) target = kt_peek(targets_##symbol[route]); \
		CUresult result; \
		\
		if (likely(target)) \
			body; \
		else if (find_target(&targets_##symbol[route], #symbol)) \
			result = wrapper(KT_ARGUMENTS(__VA_ARGS__)); \
		else \
			result = CUDA_ERROR_NOT_FOUND; \
		NO_TAIL_CALL(); \
		return result; \
	}

#define UNGATED(storage, wrapper, ...) BODY(storage, wrapper, wrapper, __VA_ARGS__)

#define GATED(storage, wrapper, symbol, route, body, ...) \
	GATE(storage, wrapper, traced_##wrapper, symbol, route, __VA_ARGS__) \
	BODY(static __attribute__((used)), traced_##wrapper, wrapper, symbol, route, body, __VA_ARGS__)

_Static_assert(KT_LINKED == 0 && KT_DLSYM == 1 && KT_RESOLVED == 2, "the assembler needs numbers");

#define WRAPPERS(KIND, symbol, body, ...) \
	KT_EXPORT CUresult symbol(KT_PARAMETERS(__VA_ARGS__)); \
	static void *_Atomic targets_##symbol[KT_ROUTES] __attribute__((used)); \
	KIND(, symbol, symbol, 0, body, __VA_ARGS__) \
	KIND(static, found_##symbol, symbol, 1, body, __VA_ARGS__) \
	KIND(static, resolved_##symbol, symbol, 2, body, __VA_ARGS__)

/* SHORTCUT(SHORTCUT_##action) takes repeat.h's way if one is listed here, and is otherwise NULL. */
#define SHORTCUT_kt_on_kernel(self, ...) , kt_repeat_kernel(self, api, __VA_ARGS__)
#define SHORTCUT_kt_on_configured_kernel(self, ...) , kt_repeat_configured_kernel(self, api, __VA_ARGS__)
#define SHORTCUT(...) SECOND(__VA_ARGS__, NULL, )
#define SECOND(first, second, ...) second

#define ONE_TRACED(symbol, name, twin, since, action, ...) \
	static const struct kt_api api_##symbol = KT_API(name, twin); \
	WRAPPERS(GATED, symbol, ({ \
		const struct kt_api *api = &api_##symbol; \
		struct kt_shim_thread *self = kt_self; \
		const struct kt_repeat *repeat = SHORTCUT(SHORTCUT_##action); \
		\
		if (likely(repeat)) \
			return kt_repeat_end(self, repeat, target(KT_ARGUMENTS(__VA_ARGS__))); \
		self = kt_call_begin(api, 0); \
		if (self) \
			action; \
		result = target(KT_ARGUMENTS(__VA_ARGS__)); \
		if (self) \
			kt_call_end(self, result); \
	}), __VA_ARGS__)

#define WATCHED(name, abi, since, before, after, ...) \
	WRAPPERS(UNGATED, name##abi, ({ \
		before; \
		result = target(KT_ARGUMENTS(__VA_ARGS__)); \
		after; \
	}), __VA_ARGS__)

#define RESOLVER(base, abi, since, ...) \
	WRAPPERS(UNGATED, base##abi, ({ \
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
