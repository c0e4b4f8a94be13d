// SPDX-License-Identifier: BSD-3-Clause
/* Hands out wrappers to a program that asks dlsym(), or the driver's resolver, for a function. */
#include <dlfcn.h>
#include <string.h>

#include "gpu-shim/hook.h"
#include "gpu-shim/library.h"
#include "gpu-shim/output.h"
#include "gpu-shim/settings.h"

#define for_each_hook(hook) \
	for (const struct kt_hook *(hook) = kt_hooks; (hook) < kt_hooks + kt_hook_count; (hook)++)

static bool is_ours(const void *function)
{
	return kt_are_in_one_library(function, kt_hooks);
}

/* The program may make no other calls, and its trace must still say why it is empty. */
static void count_unwrapped(void)
{
	kt_shim_start();
	kt_output_loss(KT_GPU_LOST_FUNCTIONS, 1);
}

/*
 * A wrapper leads to one function for good. Should another library's turn up, that is most
 * likely an interposer's, which ends in our wrapper anyway.
 */
static void *wrap(const struct kt_hook *hook, enum kt_route route, void *function)
{
	void *target = NULL;

	if (is_ours(function))
		return function;
	if (atomic_compare_exchange_strong(&hook->targets[route], &target, function)) {
		kt_driver_pin(function);
	} else if (target != function) {
		if (kt_are_in_one_library(target, function))
			count_unwrapped();
		return function;
	}
	return hook->wrappers[route];
}

static const struct kt_hook *hook_by_name(const char *name, int version, uint64_t flags)
{
	bool per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
	enum kt_twin twin = per_thread ? KT_PER_THREAD_TWIN : KT_LEGACY_TWIN;
	const struct kt_hook *best = NULL;

	for_each_hook(hook)
		if (hook->since <= version && (hook->twin == twin || hook->twin == KT_NO_TWIN) &&
		    (!best || hook->since > best->since) && !strcmp(hook->name, name))
			best = hook;
	return best;
}

/* A later release's function has an ABI that we know if it is also the one for our release. */
static bool has_known_abi(kt_resolver resolver, const char *name, const void *function, int version,
			  uint64_t flags)
{
	CUdriverProcAddressQueryResult status;
	void *known = NULL;

	return version <= KT_KNOWN_CUDA_VERSION ||
	       (!resolver(name, &known, KT_KNOWN_CUDA_VERSION, flags, &status) &&
		known == function);
}

void kt_wrap_resolved(kt_resolver resolver, const char *name, void **function, int version,
		      uint64_t flags)
{
	const struct kt_hook *hook = *function ? hook_by_name(name, version, flags) : NULL;

	if (hook && has_known_abi(resolver, name, *function, version, flags))
		*function = wrap(hook, KT_RESOLVED, *function);
	else if (hook)
		count_unwrapped();
	if (kt_shim_is_verbose())
		kt_shim_say("resolver: %s %d %u%s", name, version, (unsigned int)flags,
			    *function && is_ours(*function) ? " wrapped" : "");
}

static const struct kt_hook *hook_by_symbol(const char *symbol)
{
	if (!symbol || symbol[0] != 'c' || symbol[1] != 'u')
		return NULL;
	for_each_hook(hook)
		if (!strcmp(hook->symbol, symbol))
			return hook;
	return NULL;
}

/* With the usual message. A tail call would ask on the program's behalf, and find our export. */
static void *fail_to_find(const char *symbol)
{
	void *volatile function = kt_real_dlsym()(RTLD_NEXT, symbol);

	return function;
}

static void *find_wrapper(void *handle, const char *symbol)
{
	const struct kt_hook *hook = hook_by_symbol(symbol);
	void *function = kt_real_dlsym()(handle, symbol);

	/* Our export must not pass for a driver that is not there. */
	if (function == hook->wrappers[KT_LINKED] && !kt_driver_next(symbol))
		return fail_to_find(symbol);
	return function ? wrap(hook, KT_DLSYM, function) : NULL;
}

static const struct kt_hook *nccl_hook_by_symbol(const char *symbol)
{
	if (!symbol || symbol[0] != 'n' || symbol[1] != 'c')
		return NULL;
	for (size_t i = 0; i < kt_nccl_hook_count; i++)
		if (!strcmp(kt_nccl_hooks[i].symbol, symbol))
			return &kt_nccl_hooks[i];
	return NULL;
}

/* The functions of a second NCCL in the process go unwrapped, and it is known by its kernels. */
static void *find_nccl_wrapper(void *handle, const char *symbol)
{
	const struct kt_hook *hook = nccl_hook_by_symbol(symbol);
	void *function = kt_real_dlsym()(handle, symbol), *target = NULL;

	if (!function)
		return NULL;
	if (function == hook->wrappers[KT_LINKED])
		function = kt_library_default(
			handle == RTLD_DEFAULT ? __builtin_return_address(0) : NULL, symbol);
	if (!function)
		return fail_to_find(symbol);
	if (atomic_compare_exchange_strong(&hook->targets[KT_DLSYM], &target, function))
		kt_library_pin(function);
	else if (target != function)
		return function;
	return hook->wrappers[KT_DLSYM];
}

/* Whoever asks for the next definition either finds our export, or was called by it. */
static __attribute__((used)) kt_dlsym_fn choose_dlsym(void *handle, const char *symbol)
{
	if (handle != RTLD_NEXT && hook_by_symbol(symbol))
		return find_wrapper;
	return handle != RTLD_NEXT && nccl_hook_by_symbol(symbol) ? find_nccl_wrapper :
								    kt_real_dlsym();
}

/* The real dlsym() goes by its return address, so it takes a jump that no compiler can undo. */
__asm__(".pushsection .text\n"
	".globl dlsym\n"
	".type dlsym, %function\n"
	"dlsym:\n"
#if defined(__x86_64__)
	"	endbr64\n"
	"	push %rdi\n"
	"	push %rsi\n"
	"	push %rax\n"
	"	call choose_dlsym\n"
	"	pop %rcx\n"
	"	pop %rsi\n"
	"	pop %rdi\n"
	"	jmp *%rax\n"
#elif defined(__aarch64__)
	"	hint 34\n"
	"	stp x29, x30, [sp, -32]!\n"
	"	stp x0, x1, [sp, 16]\n"
	"	bl choose_dlsym\n"
	"	mov x16, x0\n"
	"	ldp x0, x1, [sp, 16]\n"
	"	ldp x29, x30, [sp], 32\n"
	"	br x16\n"
#else
#error "The CUDA shim is for x86-64 and arm64"
#endif
	".size dlsym, . - dlsym\n"
	".popsection");
