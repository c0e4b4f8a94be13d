/* SPDX-License-Identifier: BSD-3-Clause */
/* Another library in the process, called NAME. It too wraps the driver, as GPU sharers do. */
#include <dlfcn.h>
#include <stdio.h>

#include "tests/fake-cuda/cuda.h"

#ifndef NAME
#define NAME "neighbour"
#endif

EXPORTED const char *cudnnCreate(void);
EXPORTED const char *neighbour_finds(void *handle);

const char *cudnnCreate(void)
{
	return NAME;
}

/* RTLD_NEXT and RTLD_DEFAULT depend on who asks. */
const char *neighbour_finds(void *handle)
{
	__typeof__(cudnnCreate) *found = dlsym(handle, "cudnnCreate");

	return found ? found() : "nothing";
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
			unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
			CUstream stream, void **arguments, void **extra)
{
	__typeof__(cuLaunchKernel) *next = dlsym(RTLD_NEXT, "cuLaunchKernel");

	puts(NAME " saw a launch");
	if (!next || next == cuLaunchKernel)
		return CUDA_ERROR_NOT_FOUND;
	return next(function, grid_x, grid_y, grid_z, block_x, block_y, block_z, shared_bytes,
		    stream, arguments, extra);
}
