// SPDX-License-Identifier: BSD-3-Clause
/* Does for each of CUPTI's callbacks what the wrapper of that function would. */
#include "base/array.h"
#include "gpu-shim/call.h"
#include "gpu-shim/cupti.h"
#include "gpu-shim/expand.h"
#include "gpu-shim/timing.h"

#define MAX_CALLBACK_IDS 2048

struct handler {
	const char *symbol;
	void (*enter)(const struct kt_cupti_call *call);
	void (*leave)(const struct kt_cupti_call *call, CUresult result);
};

/* CUPTI gives the arguments as a struct. All are integers or pointers. */
static void take_field(void *to, size_t bytes, const struct kt_cupti_call *call, size_t *offset)
{
	*offset = (*offset + bytes - 1) / bytes * bytes;
	memcpy(to, (const char *)call->functionParams + *offset, bytes);
	*offset += bytes;
}

static struct kt_shim_thread *begin(const struct kt_api *api, const struct kt_cupti_call *call)
{
	struct kt_shim_thread *self = NULL;

	if (*kt_callback_gate)
		self = kt_call_begin(api, kt_activity_call_id(call->correlationId));
	*call->correlationData = !!self;
	return self;
}

static void end(const struct kt_cupti_call *call, CUresult result)
{
	if (*call->correlationData && kt_self && kt_self->call)
		kt_call_end(kt_self, result);
}

/* clang-format off */

#define FIELD(type, name) type name; take_field(&(name), sizeof(type), call, &unpacked);
#define FIELD_NONE
#define FIELD_THEN
#define UNPACK(...) size_t unpacked __attribute__((unused)) = 0; KT_MAP(FIELD, __VA_ARGS__)

#define ONE_TRACED(symbol_, name, twin, since, action, ...) \
	static void enter_##symbol_(const struct kt_cupti_call *call) \
	{ \
		static const struct kt_api api = KT_API(name, twin); \
		struct kt_shim_thread *self = begin(&api, call); \
		UNPACK(__VA_ARGS__) \
		\
		if (!self) \
			return; \
		self->symbol = &call->symbolName; \
		action; \
		self->symbol = NULL; \
		kt_activity_expect(self); \
	}

#define WATCHED(name, abi, since, before, after, ...) \
	static void enter_##name##abi(const struct kt_cupti_call *call) \
	{ \
		UNPACK(__VA_ARGS__) \
		before; \
	} \
	static void leave_##name##abi(const struct kt_cupti_call *call, \
				      CUresult result __attribute__((unused))) \
	{ \
		UNPACK(__VA_ARGS__) \
		after; \
	}

#define RESOLVER(...)

#include "gpu-shim/functions.h"

#undef ONE_TRACED
#undef WATCHED

#define ONE_TRACED(symbol, ...) { #symbol, enter_##symbol, end },
#define WATCHED(name, abi, ...) { #name #abi, enter_##name##abi, leave_##name##abi },

static const struct handler handlers[] = {
#include "gpu-shim/functions.h"
};

/* clang-format on */

KT_CHECK_API_COUNT();

static const struct handler *handler_of(uint32_t id, const char *symbol)
{
	static const struct handler *_Atomic by_id[MAX_CALLBACK_IDS];

	if (id < MAX_CALLBACK_IDS && by_id[id])
		return by_id[id];
	for (size_t i = 0; symbol && i < ARRAY_SIZE(handlers); i++) {
		if (strcmp(handlers[i].symbol, symbol) != 0)
			continue;
		if (id < MAX_CALLBACK_IDS)
			by_id[id] = &handlers[i];
		return &handlers[i];
	}
	return NULL;
}

/* Callbacks are known by name, so all start out on, and the others are turned off as they come. */
void kt_cupti_on_call(void *subscriber, int domain, uint32_t id, const void *data)
{
	const struct kt_cupti_call *call = data;
	const struct handler *handler;

	if (domain != KT_CUPTI_DRIVER_API || !kt_shim_uses_cupti())
		return;
	handler = handler_of(id, call->functionName);
	if (!handler)
		kt_cupti.cuptiEnableCallback(0, *(void **)subscriber, domain, id);
	else if (call->callbackSite == KT_CUPTI_API_ENTER)
		handler->enter(call);
	else
		handler->leave(call, *(const CUresult *)call->functionReturnValue);
}
