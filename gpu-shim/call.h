/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The marker of one call: kt_call_begin(), one of the kt_on_*(), the driver, kt_call_end().
 * It takes no lock and makes no system call unless the call is timed. repeat.h has a shortcut.
 */
#ifndef KT_SHIM_CALL_H
#define KT_SHIM_CALL_H

#include "gpu-shim/thread.h"

#define KT_HOT static inline __attribute__((always_inline))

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

extern _Atomic uint64_t kt_next_call_id KT_HIDDEN;

KT_HOT uint32_t kt_cache_slot(uintptr_t handle, int bits)
{
	return (uint32_t)handle * 0x9e3779b1U >> (32 - bits);
}

KT_HOT CUcontext kt_current_context(void)
{
	CUcontext context = NULL;

	kt_driver_call(cuCtxGetCurrent, &context);
	return context;
}

KT_HOT void kt_set_shape(union kt_gpu_detail *detail, struct kt_launch_shape shape)
{
#pragma GCC unroll 3
	for (int i = 0; i < 3; i++) {
		detail->grid[i] = shape.grid[i];
		detail->block[i] = shape.block[i];
	}
	detail->shared_bytes = shape.shared_bytes;
}

KT_HOT struct kt_launch_shape kt_shape_of(const CUlaunchConfig *config)
{
	return (struct kt_launch_shape){
		.grid = { config->gridDimX, config->gridDimY, config->gridDimZ },
		.block = { config->blockDimX, config->blockDimY, config->blockDimZ },
		.shared_bytes = config->sharedMemBytes,
	};
}

KT_HOT bool kt_may_overlap(const CUlaunchConfig *config)
{
	for (unsigned int i = 0; config->attrs && i < config->numAttrs; i++)
		if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION &&
		    config->attrs[i].value.programmaticStreamSerializationAllowed)
			return true;
	return false;
}

/* Lets the sender see a call that is not over yet. */
KT_HOT void kt_call_publish(struct kt_shim_thread *self, struct kt_gpu_call_record *call)
{
	atomic_store_explicit(&self->opened, call, memory_order_release);
	if (unlikely(kt_peek(kt_dozing)))
		kt_shim_wake();
}

KT_HOT void kt_call_close(struct kt_shim_thread *self, struct kt_gpu_call_record *call)
{
	self->call = NULL;
	atomic_store_explicit(&self->closed, call + 1, memory_order_release);
}

/* Returns NULL if the call is to go unrecorded. An @id of 0 asks for the next one. */
struct kt_shim_thread *kt_call_begin(const struct kt_api *api, uint64_t id);
void kt_call_end(struct kt_shim_thread *self, CUresult result);

/* The rest of kt_on_kernel(). */
void kt_call_launch(struct kt_shim_thread *self, CUfunction function, CUstream stream);

static inline void kt_on_kernel(struct kt_shim_thread *self, CUfunction function, CUstream stream,
				struct kt_launch_shape shape)
{
	kt_set_shape(&self->call->detail, shape);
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
