/* SPDX-License-Identifier: BSD-3-Clause */
/* Devices and contexts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/fake-cuda/driver/driver.h"

static struct device {
	long board;
	struct CUctx_st primary; /* keeps its address through a reset */
} devices[MAX_DEVICES];
static int device_count;

CUresult find_devices(void)
{
	int64_t boards = fake_cuda_setting("FAKE_CUDA_DEVICES", 2);
	char *visible = getenv("CUDA_VISIBLE_DEVICES");

	while (device_count < MAX_DEVICES && (!visible || *visible)) {
		long board = visible ? strtol(visible, &visible, 10) : device_count;

		if (board < 0 || board >= boards || (visible && *visible && *visible++ != ','))
			break;
		devices[device_count++].board = board;
	}
	return device_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

static bool exists(CUdevice device)
{
	return device >= 0 && device < device_count;
}

CUresult fake_cuDeviceGetCount(int *count)
{
	*count = device_count;
	return CUDA_SUCCESS;
}

CUresult fake_cuDeviceGet(CUdevice *device, int ordinal)
{
	*device = ordinal;
	return exists(ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult fake_cuDeviceGetName(char *name, int bytes, CUdevice device)
{
	if (!exists(device))
		return CUDA_ERROR_INVALID_DEVICE;
	snprintf(name, bytes, "Simulated GPU");
	return CUDA_SUCCESS;
}

CUresult fake_cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
	if (!exists(device))
		return CUDA_ERROR_INVALID_DEVICE;
	memset(uuid, 0xfa, sizeof(*uuid));
	uuid->bytes[15] = devices[device].board;
	return CUDA_SUCCESS;
}

CUresult fake_cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device)
{
	return fake_cuDeviceGetUuid(uuid, device);
}

static void set_up(CUcontext context, CUdevice device)
{
	*context = (struct CUctx_st){ .object.type = CONTEXT_OBJECT,
				      .device = device,
				      .retained = context->retained };
	context->legacy = stream_new(context, true);
	context->legacy->is_default = true;
}

static void deactivate(CUcontext primary)
{
	object_destroy_children(&primary->object);
	primary->object.type = DESTROYED;
}

CUresult fake_cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
	if (!exists(device))
		return CUDA_ERROR_INVALID_DEVICE;
	*context = &devices[device].primary;
	if ((*context)->object.type == DESTROYED)
		set_up(*context, device);
	(*context)->retained++;
	return CUDA_SUCCESS;
}

CUresult fake_cuDevicePrimaryCtxRelease_v2(CUdevice device)
{
	if (!exists(device) || !devices[device].primary.retained)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (!--devices[device].primary.retained)
		deactivate(&devices[device].primary);
	return CUDA_SUCCESS;
}

CUresult fake_cuDevicePrimaryCtxReset_v2(CUdevice device)
{
	if (!exists(device))
		return CUDA_ERROR_INVALID_DEVICE;
	deactivate(&devices[device].primary);
	return CUDA_SUCCESS;
}

CUresult fake_cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active)
{
	if (!exists(device))
		return CUDA_ERROR_INVALID_DEVICE;
	*flags = 0;
	*active = devices[device].primary.object.type != DESTROYED;
	return CUDA_SUCCESS;
}

CUresult fake_cuCtxCreate_v2(CUcontext *context, unsigned flags, CUdevice device)
{
	if (!exists(device))
		return CUDA_ERROR_INVALID_DEVICE;
	*context = object_new(CONTEXT_OBJECT, sizeof(**context), NULL);
	set_up(*context, device);
	return fake_cuCtxPushCurrent_v2(*context);
}

static bool is_primary(CUcontext context)
{
	return context == &devices[context->device].primary;
}

CUresult fake_cuCtxDestroy_v2(CUcontext context)
{
	if (!object_is(context, CONTEXT_OBJECT) || is_primary(context))
		return CUDA_ERROR_INVALID_CONTEXT;
	if (context == current_context())
		fake_cuCtxPopCurrent_v2(NULL);
	object_destroy(&context->object);
	return CUDA_SUCCESS;
}

/* Without cuCtxAttach(), a context has one user. */
CUresult fake_cuCtxDetach(CUcontext context)
{
	return fake_cuCtxDestroy_v2(context);
}

CUresult fake_cuCtxGetCurrent(CUcontext *context)
{
	*context = current_context();
	return CUDA_SUCCESS;
}

CUresult fake_cuCtxSetCurrent(CUcontext context)
{
	if (!context) {
		fake_cuCtxPopCurrent_v2(NULL);
		return CUDA_SUCCESS;
	}
	if (!is_primary(context) && !object_is(context, CONTEXT_OBJECT))
		return CUDA_ERROR_INVALID_CONTEXT;
	self.depth = self.depth ?: 1;
	self.contexts[self.depth] = context;
	return CUDA_SUCCESS;
}

CUresult fake_cuCtxPushCurrent_v2(CUcontext context)
{
	if (!context)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (++self.depth == MAX_CONTEXT_DEPTH)
		fake_cuda_misuse("contexts are pushed and not popped");
	return fake_cuCtxSetCurrent(context);
}

CUresult fake_cuCtxPopCurrent_v2(CUcontext *context)
{
	if (!self.depth)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (context)
		*context = current_context();
	self.depth--;
	return CUDA_SUCCESS;
}

CUresult context_state(CUcontext context)
{
	if (!context)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (context->object.type == DESTROYED)
		return CUDA_ERROR_CONTEXT_IS_DESTROYED;
	if (context->fault_ns && fake_now_ns() >= context->fault_ns)
		return CUDA_ERROR_ILLEGAL_ADDRESS;
	return CUDA_SUCCESS;
}

CUresult context_wait(CUcontext context, int64_t until_ns)
{
	bool faults = context->fault_ns && context->fault_ns <= until_ns;

	self.call->return_ns = faults ? context->fault_ns : until_ns;
	return faults ? CUDA_ERROR_ILLEGAL_ADDRESS : CUDA_SUCCESS;
}

CUresult fake_cuCtxGetDevice_v2(CUdevice *device, CUcontext context)
{
	context = context ?: current_context();
	if (!context || context->object.type == DESTROYED)
		return context_state(context);
	*device = context->device;
	return CUDA_SUCCESS;
}

CUresult fake_cuCtxGetDevice(CUdevice *device)
{
	return fake_cuCtxGetDevice_v2(device, NULL);
}

CUresult fake_cuCtxSynchronize_v2(CUcontext context)
{
	CUresult result;

	context = context ?: current_context();
	result = context_state(context);
	if (!result)
		result = capture_forbid(capture_in(context, false),
					CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	if (!result)
		meetings_await(context, NULL);
	return result ?: context_wait(context, context->done_ns);
}

CUresult fake_cuCtxSynchronize(void)
{
	return fake_cuCtxSynchronize_v2(NULL);
}
