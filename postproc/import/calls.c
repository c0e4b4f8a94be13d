// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/calls.h"

#include "base/array.h"

/* How a name goes on after "cuda", "cu" or "hip". The first match counts. */
static const struct {
	const char *stem;
	enum kt_gpu_kind kind;
} stems[] = {
	{ "LaunchHostFunc", KT_GPU_HOST_FUNCTION },
	{ "StreamAddCallback", KT_GPU_HOST_FUNCTION },
	{ "Launch", KT_GPU_KERNEL },
	{ "ExtLaunch", KT_GPU_KERNEL },
	{ "ModuleLaunch", KT_GPU_KERNEL },
	{ "ExtModuleLaunch", KT_GPU_KERNEL },
	{ "HccModuleLaunch", KT_GPU_KERNEL },
	{ "DrvLaunch", KT_GPU_KERNEL },
	{ "GraphLaunch", KT_GPU_GRAPH },
	{ "Memcpy", KT_GPU_COPY },
	{ "Memset", KT_GPU_MEMSET },
	{ "StreamSynchronize", KT_GPU_STREAM_SYNC },
	{ "DeviceSynchronize", KT_GPU_DEVICE_SYNC },
	{ "CtxSynchronize", KT_GPU_DEVICE_SYNC },
	{ "ThreadSynchronize", KT_GPU_DEVICE_SYNC },
	{ "EventSynchronize", KT_GPU_EVENT_SYNC },
	{ "EventRecord", KT_GPU_EVENT_RECORD },
	{ "Malloc", KT_GPU_MEMORY },
	{ "ExtMalloc", KT_GPU_MEMORY },
	{ "Free", KT_GPU_MEMORY },
	{ "HostAlloc", KT_GPU_MEMORY },
	{ "HostMalloc", KT_GPU_MEMORY },
	{ "HostFree", KT_GPU_MEMORY },
	{ "HostRegister", KT_GPU_MEMORY },
	{ "HostUnregister", KT_GPU_MEMORY },
	{ "MemAlloc", KT_GPU_MEMORY },
	{ "MemFree", KT_GPU_MEMORY },
	{ "MemHostAlloc", KT_GPU_MEMORY },
	{ "MemHostRegister", KT_GPU_MEMORY },
	{ "MemHostUnregister", KT_GPU_MEMORY },
	{ "MemCreate", KT_GPU_MEMORY },
	{ "MemRelease", KT_GPU_MEMORY },
	{ "MemMap", KT_GPU_MEMORY },
	{ "MemUnmap", KT_GPU_MEMORY },
};

struct kt_gpu_head kt_classify_call(const char *function)
{
	struct kt_gpu_head head = KT_GPU_HEAD(KT_GPU_CALL, struct kt_gpu_call_record);
	const char *stem = function;

	while (*stem >= 'a' && *stem <= 'z')
		stem++;
	head.kind = KT_GPU_OTHER_CALL;
	for (size_t i = 0; i < ARRAY_SIZE(stems) && head.kind == KT_GPU_OTHER_CALL; i++) {
		if (!strncmp(stem, stems[i].stem, strlen(stems[i].stem)))
			head.kind = stems[i].kind;
	}
	if (head.kind == KT_GPU_COPY && !strstr(stem, "Async"))
		head.flags = KT_GPU_CALL_BLOCKING;
	return head;
}
