// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/cupti.h"

#include <dlfcn.h>

#include "base/array.h"
#include "gpu-shim/settings.h"

struct kt_cupti kt_cupti;

static void *subscriber;

/* The program's own copy comes first, since two in one process do not get along. */
static void *open_library(void)
{
	static const char *const names[] = { "libcupti.so.13", "libcupti.so.12", "libcupti.so",
					     "/usr/local/cuda/extras/CUPTI/lib64/libcupti.so",
					     "/usr/local/cuda/lib64/libcupti.so" };
	const char *chosen = getenv("KUTRACE_CUPTI");
	void *library = NULL;

	if (chosen && *chosen)
		return dlopen(chosen, RTLD_NOW);
	for (size_t i = 0; !library && i < ARRAY_SIZE(names); i++)
		library = dlopen(names[i], RTLD_NOW | RTLD_NOLOAD);
	for (size_t i = 0; !library && i < ARRAY_SIZE(names); i++)
		library = dlopen(names[i], RTLD_NOW);
	return library;
}

/* Returns what went wrong, or NULL. */
static const char *load(void)
{
	void *library = open_library();

#define LOAD(name, ...)                                                     \
	if (!library || !(kt_cupti.name = kt_real_dlsym()(library, #name))) \
		return dlerror();
	KT_CUPTI_FUNCTIONS(LOAD)
	return NULL;
}

/* Our clock is registered before anything is enabled, and only ever once. */
static int enable(void)
{
	static const enum kt_cupti_kind kinds[] = { KT_CUPTI_CONCURRENT_KERNEL, KT_CUPTI_MEMCPY,
						    KT_CUPTI_MEMCPY2, KT_CUPTI_MEMSET };
	int err = kt_cupti.cuptiActivityRegisterTimestampCallback(kt_now);

	err = err   ?:
		      kt_cupti.cuptiActivityRegisterCallbacks(kt_activity_lend_buffer,
							      kt_activity_take_buffer);
	err = err ?: kt_cupti.cuptiEnableDomain(1, subscriber, KT_CUPTI_DRIVER_API);
	for (size_t i = 0; !err && i < ARRAY_SIZE(kinds); i++)
		err = kt_cupti.cuptiActivityEnable(kinds[i]);
	return err;
}

static void subscribe(void)
{
	static const char otherwise[] =
		"under 'kutrace record' or LD_PRELOAD, events time the work instead";
	const char *failure = load();
	int err;

	if (failure) {
		kt_shim_say("cannot load CUPTI (%s); set KUTRACE_CUPTI to its path; %s", failure,
			    otherwise);
		return;
	}
	err = kt_cupti.cuptiSubscribe(&subscriber, kt_cupti_on_call, &subscriber);
	if (!err) {
		err = enable();
		if (err)
			kt_cupti.cuptiUnsubscribe(subscriber);
	}
	if (!err)
		kt_shim_yield_to_cupti();
	else
		kt_shim_say("CUPTI gave error %d: %s; %s", err,
			    err == KT_CUPTI_MULTIPLE_SUBSCRIBERS ?
				    "another profiler has it, so run without that one" :
				    "check that it matches the driver, and that you may profile",
			    otherwise);
}

int InitializeInjection(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, subscribe);
	return 1;
}

void kt_cupti_flush(bool forced)
{
	kt_cupti.cuptiActivityFlushAll(forced ? KT_CUPTI_FLUSH_FORCED : 0);
}
