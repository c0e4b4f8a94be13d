/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The marker of one call: kt_call_begin(), one of the kt_on_*(), the driver, kt_call_end().
 * This is the hot path. It takes no lock and makes no system call unless the call is timed.
 */
#ifndef KT_SHIM_CALL_H
#define KT_SHIM_CALL_H

#include "gpu-shim/thread.h"

struct kt_api {
	const char *name;
	uint16_t index; /* below KT_MAX_APIS */
	bool per_thread;
};

struct kt_launch_shape {
	unsigned int grid[3];
	unsigned int block[3];
	unsigned int shared_bytes;
};

/* Returns NULL if the call is to go unrecorded. An @id of 0 asks for the next one. */
struct kt_shim_thread *kt_call_begin(const struct kt_api *api, uint64_t id);
void kt_call_end(struct kt_shim_thread *self, CUresult result);

/* The rest of kt_on_kernel(). */
void kt_call_launch(struct kt_shim_thread *self, CUfunction function, CUstream stream);

static inline void kt_on_kernel(struct kt_shim_thread *self, CUfunction function, CUstream stream,
				struct kt_launch_shape shape)
{
	union kt_gpu_detail *detail = &self->call->detail;

	for (int i = 0; i < 3; i++) {
		detail->grid[i] = shape.grid[i];
		detail->block[i] = shape.block[i];
	}
	detail->shared_bytes = shape.shared_bytes;
	kt_call_launch(self, function, stream);
}

void kt_on_configured_kernel(struct kt_shim_thread *self, CUfunction function,
			     const CUlaunchConfig *config);
void kt_on_graph(struct kt_shim_thread *self, CUgraphExec graph, CUstream stream);
void kt_on_work(struct kt_shim_thread *self, enum kt_work_name what, uint64_t bytes,
		CUstream stream);
void kt_on_stream_sync(struct kt_shim_thread *self, CUstream stream);
void kt_on_device_sync(struct kt_shim_thread *self, CUcontext context);
void kt_on_event_sync(struct kt_shim_thread *self, CUevent event);
void kt_on_event_record(struct kt_shim_thread *self, CUevent event, CUstream stream);
void kt_on_memory(struct kt_shim_thread *self, uint64_t bytes);

static inline uint64_t kt_bytes_2d(const CUDA_MEMCPY2D *copy)
{
	return copy ? copy->WidthInBytes * copy->Height : 0;
}

#define kt_bytes_3d(copy) ((copy) ? (copy)->WidthInBytes * (copy)->Height * (copy)->Depth : 0)

static inline uint64_t kt_bytes_in_batch(const size_t *sizes, size_t count)
{
	uint64_t bytes = 0;

	while (sizes && count)
		bytes += sizes[--count];
	return bytes;
}

#endif
