/* SPDX-License-Identifier: BSD-3-Clause */
/* The driver's own functions, which the shim calls past its wrappers. */
#ifndef KT_SHIM_DRIVER_H
#define KT_SHIM_DRIVER_H

#include <stdbool.h>

#include "gpu-shim/cuda_api.h"

#define KT_DRIVER_FUNCTIONS(X)                                                   \
	X(cuCtxGetCurrent, CUcontext *)                                          \
	X(cuCtxGetDevice, CUdevice *)                                            \
	X(cuCtxSetCurrent, CUcontext)                                            \
	X(cuDeviceGetName, char *, int, CUdevice)                                \
	X(cuDeviceGetUuid, CUuuid *, CUdevice)                                   \
	X(cuDeviceGetUuid_v2, CUuuid *, CUdevice)                                \
	X(cuDevicePrimaryCtxGetState, CUdevice, unsigned int *, int *)           \
	X(cuEventCreate, CUevent *, unsigned int)                                \
	X(cuEventElapsedTime, float *, CUevent, CUevent)                         \
	X(cuEventQuery, CUevent)                                                 \
	X(cuEventRecord, CUevent, CUstream)                                      \
	X(cuFuncGetAttribute, int *, CUfunction_attribute, CUfunction)           \
	X(cuFuncGetName, const char **, CUfunction)                              \
	X(cuKernelGetAttribute, int *, CUfunction_attribute, CUkernel, CUdevice) \
	X(cuKernelGetName, const char **, CUkernel)                              \
	X(cuStreamCreate, CUstream *, unsigned int)                              \
	X(cuStreamGetCtx, CUstream, CUcontext *)                                 \
	X(cuStreamGetId, CUstream, unsigned long long *)                         \
	X(cuStreamIsCapturing, CUstream, CUstreamCaptureStatus *)                \
	X(cuThreadExchangeStreamCaptureMode, CUstreamCaptureMode *)

#define KT_DRIVER_MEMBER(name, ...) CUresult (*name)(__VA_ARGS__);

/* A member is NULL if the driver lacks it. */
extern struct kt_driver {
	KT_DRIVER_FUNCTIONS(KT_DRIVER_MEMBER)
} kt_driver __attribute__((visibility("hidden")));

#define kt_driver_call(name, ...) \
	(kt_driver.name ? kt_driver.name(__VA_ARGS__) : CUDA_ERROR_NOT_FOUND)

/* Fills kt_driver, once the program has loaded a driver. */
void kt_driver_load(void);

/* Whether it has all that timing by events needs. */
bool kt_driver_can_time(void);

/* What the program would have bound to without the shim, or NULL. */
void *kt_driver_next(const char *symbol);

/* Keeps the library that has @function loaded, since a wrapper now points into it. */
void kt_driver_pin(void *function);

/* Makes @context current for this thread, and returns the one that was. */
CUcontext kt_driver_enter(CUcontext context);

typedef void *(*kt_dlsym_fn)(void *handle, const char *symbol);

/* The C library's dlsym(). */
kt_dlsym_fn kt_real_dlsym(void);

#endif
