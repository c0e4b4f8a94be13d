/* SPDX-License-Identifier: BSD-3-Clause */
/* The exported functions, and what every call goes through. Built once for each version. */
#include <stdlib.h>
#include <string.h>

#include "tests/fake-cuda/driver/driver.h"

enum rules {
	EARLY = 1, /* works before cuInit(), and takes no lock */
	GETTER = 2, /* may be called from a CUPTI callback */
	CONTEXT = 4, /* needs a current context that works */
	UNSAFE = 8, /* breaks a capture, unless the modes allow it */
	PER_THREAD = 16,
};

enum function_id {
	NO_FUNCTION,
#define ROW(name, suffix, twin, ...) ID_##name##suffix##twin,
#include "tests/fake-cuda/driver/rows.def"
	FUNCTIONS,
};

static struct function {
	const char *name;
	const char *symbol;
	void *address;
	int version;
	enum rules rules;
	bool fails;
	bool blocks;
	uint64_t calls;
} functions[FUNCTIONS] = {
	{ "", "", NULL, 0, 0, false, false, 0 },
#define ROW(name_, suffix, twin, version_, rules_, ...) \
	{ .name = #name_,                               \
	  .symbol = #name_ #suffix #twin,               \
	  .address = name_##suffix##twin,               \
	  .version = (version_),                        \
	  .rules = (rules_) },
#include "tests/fake-cuda/driver/rows.def"
};

__attribute__((constructor)) static void plant_faults(void)
{
	const char *fails = getenv("FAKE_CUDA_FAIL"), *blocks = getenv("FAKE_CUDA_BLOCK");

	for (struct function *function = functions; function < functions + FUNCTIONS; function++) {
		function->fails = fails && !strcmp(function->name, fails);
		function->blocks = blocks && !strcmp(function->name, blocks);
	}
}

static const char *launched_name(const struct fake_call *call)
{
	const char *name = functions[call->function].name;
	const CUfunction *handles = call->parameters;

	if (!strcmp(name, "cuLaunchKernel") || !strcmp(name, "cuLaunchCooperativeKernel"))
		return function_name(handles[0]);
	return strcmp(name, "cuLaunchKernelEx") ? NULL : function_name(handles[1]);
}

static CUresult enter(struct fake_call *call)
{
	static uint32_t correlation;
	struct function *function = &functions[call->function];
	CUresult result;

	call->symbol = function->symbol;
	call->per_thread = function->rules & PER_THREAD;
	call->outer = self.call;
	self.call = call;
	if (call->outer && !(function->rules & GETTER))
		fake_cuda_misuse("called from inside the driver, or from a callback");
	if (observer && !call->outer) {
		call->correlation = __atomic_add_fetch(&correlation, 1, __ATOMIC_RELAXED);
		call->context = current_context();
		call->kernel_name = launched_name(call);
		observer->call(call, false);
	}
	if (function->rules & EARLY)
		return CUDA_SUCCESS;
	if (function->blocks && has_endless_work)
		fake_wait_until(FAKE_FOREVER_NS);
	result = driver_state();
	if (result)
		return result;

	pthread_mutex_lock(&driver_lock);
	call->locked = true;
	function->calls++;
	if (deferrals)
		meetings_advance();
	if (function->fails)
		return CUDA_ERROR_OUT_OF_MEMORY;
	if (function->rules & CONTEXT)
		result = context_state(current_context());
	if (!result && (function->rules & UNSAFE))
		result = capture_check_unsafe_call();
	return result;
}

static CUresult leave(struct fake_call *call)
{
	if (call->locked)
		pthread_mutex_unlock(&driver_lock);
	if (call->return_ns)
		fake_wait_until(call->return_ns);
	if (call->correlation) {
		call->context = current_context();
		observer->call(call, true);
	}
	self.call = call->outer;
	return call->result;
}

#define ROW(name, suffix, twin, version_, rules, ...)                              \
	CUresult name##suffix##twin(PARAMETERS(__VA_ARGS__))                       \
	{                                                                          \
		struct {                                                           \
			FIELDS(__VA_ARGS__)                                        \
		} parameters = { ARGUMENTS(__VA_ARGS__) };                         \
		struct fake_call call = { .function = ID_##name##suffix##twin,     \
					  .parameters = &parameters };             \
                                                                                   \
		call.result = enter(&call);                                        \
		if (!call.result)                                                  \
			call.result = fake_##name##suffix(ARGUMENTS(__VA_ARGS__)); \
		return leave(&call);                                               \
	}
#include "tests/fake-cuda/driver/rows.def"

CUresult resolve(const char *name, void **address, int version, cuuint64_t flags,
		 CUdriverProcAddressQueryResult *status)
{
	bool per_thread = flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;

	if (!name || !address)
		return CUDA_ERROR_INVALID_VALUE;
	*address = NULL;
	*status = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
	for (struct function *function = functions + 1; function < functions + FUNCTIONS;
	     function++) {
		if (strcmp(function->name, name) != 0 ||
		    ((function->rules & PER_THREAD) && !per_thread))
			continue;
		if (function->version <= version)
			*address = function->address;
		*status = *address ? CU_GET_PROC_ADDRESS_SUCCESS :
				     CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
	}
	return CUDA_SUCCESS;
}

CUresult fake_cuDriverGetVersion(int *version)
{
	*version = FAKE_CUDA_VERSION;
	return CUDA_SUCCESS;
}

#if FAKE_CUDA_VERSION >= 99000
CUresult fake_cuLaunchHostFunc_v99(long a, long b, long c, long d, long e, long f, double g,
				   long *sum)
{
	*sum = a + b + c + d + e + f + (long)g;
	return CUDA_SUCCESS;
}
#endif

int64_t fake_cuda_calls(const char *name)
{
	int64_t calls = 0;

	for (struct function *function = functions; function < functions + FUNCTIONS; function++)
		calls += strcmp(function->name, name) ? 0 : function->calls;
	return calls;
}

void log_calls(void)
{
	for (struct function *function = functions; function < functions + FUNCTIONS; function++)
		if (function->calls)
			log_call_count(function->symbol, function->calls);
}
