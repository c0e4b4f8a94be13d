/* SPDX-License-Identifier: BSD-3-Clause */
/* The device's memory is the host's. */
#include <stdlib.h>

#include "tests/fake-cuda/driver/driver.h"

#define DEVICE_BYTES (1ULL << 32)
#define SETUP_NS 2000
#define BYTES_PER_NS 10

static void *pointer(CUdeviceptr address)
{
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

CUresult fake_cuMemAlloc_v2(CUdeviceptr *address, size_t bytes)
{
	if (!bytes)
		return CUDA_ERROR_INVALID_VALUE;
	*address = bytes > DEVICE_BYTES ? 0 : (CUdeviceptr)calloc(1, bytes);
	return *address ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

CUresult fake_cuMemFree_v2(CUdeviceptr address)
{
	free(pointer(address));
	return fake_cuCtxSynchronize();
}

static CUresult move(CUstream stream, struct fake_work *work)
{
	work->duration_ns = SETUP_NS + work->bytes / BYTES_PER_NS;
	return work->to ? submit(stream, work) : CUDA_ERROR_INVALID_VALUE;
}

static CUresult copy(enum fake_direction direction, void *to, const void *from, size_t bytes,
		     CUstream stream)
{
	return move(stream, &(struct fake_work){ .kind = FAKE_COPY,
						 .direction = direction,
						 .to = to,
						 .from = from,
						 .bytes = bytes });
}

static CUresult fill(CUdeviceptr to, uint32_t pattern, size_t bytes, CUstream stream)
{
	return move(stream, &(struct fake_work){ .kind = FAKE_MEMSET,
						 .to = pointer(to),
						 .pattern = pattern,
						 .bytes = bytes });
}

CUresult fake_cuMemcpyHtoDAsync_v2(CUdeviceptr to, const void *from, size_t bytes, CUstream stream)
{
	return copy(FAKE_HOST_TO_DEVICE, pointer(to), from, bytes, stream);
}

CUresult fake_cuMemcpyDtoHAsync_v2(void *to, CUdeviceptr from, size_t bytes, CUstream stream)
{
	return copy(FAKE_DEVICE_TO_HOST, to, pointer(from), bytes, stream);
}

CUresult fake_cuMemcpyDtoDAsync_v2(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
	return copy(FAKE_DEVICE_TO_DEVICE, pointer(to), pointer(from), bytes, stream);
}

CUresult fake_cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream)
{
	return fake_cuMemcpyDtoDAsync_v2(to, from, bytes, stream);
}

CUresult fake_cuMemcpyPeerAsync(CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
				CUcontext from_context, size_t bytes, CUstream stream)
{
	return copy(FAKE_PEER_TO_PEER, pointer(to), pointer(from), bytes, stream);
}

CUresult fake_cuMemcpyHtoD_v2(CUdeviceptr to, const void *from, size_t bytes)
{
	return fake_cuMemcpyHtoDAsync_v2(to, from, bytes, NULL) ?: fake_cuStreamSynchronize(NULL);
}

CUresult fake_cuMemcpyDtoH_v2(void *to, CUdeviceptr from, size_t bytes)
{
	return fake_cuMemcpyDtoHAsync_v2(to, from, bytes, NULL) ?: fake_cuStreamSynchronize(NULL);
}

CUresult fake_cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream)
{
	return fill(to, value * 0x01010101U, count, stream);
}

CUresult fake_cuMemsetD8_v2(CUdeviceptr to, unsigned char value, size_t count)
{
	return fake_cuMemsetD8Async(to, value, count, NULL);
}

CUresult fake_cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream)
{
	return fill(to, value, 4 * count, stream);
}
