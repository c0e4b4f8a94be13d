/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts work on streams: kernels, graphs and host functions. */
#include <string.h>

#include "tests/fake-cuda/driver/driver.h"

#define MAX_BLOCK_THREADS 1024
#define HOST_FUNCTION_NS 10000

bool has_endless_work;

void fake_cuda_plan(const struct fake_plan *plan)
{
	self.plan = *plan;
}

static void take_effect(const struct fake_work *work)
{
	if (work->kind == FAKE_KERNEL && work->to)
		++*(uint64_t *)work->to;
	else if (work->kind == FAKE_COPY)
		memmove(work->to, work->from, work->bytes);
	else if (work->kind == FAKE_HOST_FUNCTION)
		work->host_function(work->to);
	else if (work->kind == FAKE_MEMSET)
		for (size_t i = 0; i < work->bytes; i++)
			((uint8_t *)work->to)[i] = work->pattern >> (i % 4 * 8);
}

static void run(CUstream stream, const struct fake_call *call, struct fake_work *work,
		int64_t start_ns)
{
	work->device = stream->context->device;
	work->stream = stream->id;
	work->start_ns = start_ns;
	work->end_ns = start_ns + work->duration_ns;
	if (work->end_ns >= FAKE_FOREVER_NS) {
		work->end_ns = FAKE_FOREVER_NS;
		has_endless_work = true;
	}
	take_effect(work);
	log_work(call, work);
	if (observer)
		observer->work(call, work);
}

static void stall(int64_t until_ns)
{
	pthread_mutex_unlock(&driver_lock);
	fake_wait_until(until_ns);
	pthread_mutex_lock(&driver_lock);
}

static void run_nodes(CUstream stream, const struct fake_call *call, const struct CUgraph_st *graph,
		      int64_t start_ns)
{
	for (size_t i = 0; i < graph->count; i++) {
		struct fake_work node = graph->nodes[i];

		node.graph = graph->id;
		run(stream, call, &node, start_ns);
		start_ns = node.end_ns;
	}
}

void work_start(CUstream stream, const struct fake_call *call, struct fake_work *work,
		int64_t start_ns)
{
	run(stream, call, work, start_ns);
	if (work->kind == FAKE_GRAPH)
		run_nodes(stream, call, work->from, start_ns);
	stream_advance(stream, work->end_ns);
	if (work->kind == FAKE_KERNEL)
		stream->overlap_ns = start_ns + work->duration_ns / 2;
}

CUresult submit(CUstream stream, struct fake_work *work)
{
	int64_t enter_ns = fake_now_ns(), start_ns, earliest_ns;
	struct fake_plan plan = self.plan;
	CUresult result;

	self.plan = (struct fake_plan){ 0 };
	self.call->enter_ns = enter_ns;
	if (plan.stall_ns)
		stall(enter_ns + plan.stall_ns);
	result = plan.result ?: stream_use(&stream);
	if (result)
		return result;
	if (stream->capture && work->kind == FAKE_GRAPH)
		return capture_forbid(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	if (stream->capture)
		return capture_add(stream->capture, work);

	start_ns = work->may_overlap && stream->overlap_ns ? stream->overlap_ns :
							     stream_ready_ns(stream);
	earliest_ns = enter_ns + later(plan.latency_ns, plan.stall_ns + settings.latency_ns);
	if (plan.meeting || stream->deferred_count)
		defer((struct deferred){ .stream = stream,
					 .earliest_ns = earliest_ns,
					 .work = *work,
					 .meeting = plan.meeting });
	else
		work_start(stream, self.call, work, later(start_ns, earliest_ns));
	if (plan.faults && !stream->context->fault_ns)
		stream->context->fault_ns = work->end_ns;
	if (plan.linger_ns || settings.launch_cost_ns)
		self.call->return_ns =
			enter_ns + later(plan.stall_ns + plan.linger_ns, settings.launch_cost_ns);
	return CUDA_SUCCESS;
}

CUresult fake_cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
			       void **extra)
{
	struct fake_work work = { .kind = FAKE_KERNEL };
	uint64_t threads;
	CUresult result;

	if (!config || !arguments)
		return CUDA_ERROR_INVALID_VALUE;
	threads = (uint64_t)config->blockDimX * config->blockDimY * config->blockDimZ;
	if (!config->gridDimX || !config->gridDimY || !config->gridDimZ || !threads ||
	    threads > MAX_BLOCK_THREADS)
		return CUDA_ERROR_INVALID_VALUE;
	result = function_describe(function, &work);
	if (result)
		return result;
	memcpy(work.grid, &config->gridDimX, sizeof(work.grid));
	memcpy(work.block, &config->blockDimX, sizeof(work.block));
	work.dynamic_shared_bytes = config->sharedMemBytes;
	memcpy(&work.duration_ns, arguments[0], sizeof(work.duration_ns));
	memcpy(&work.to, arguments[1], sizeof(work.to));
	for (unsigned i = 0; i < config->numAttrs; i++)
		if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
			work.may_overlap =
				config->attrs[i].value.programmaticStreamSerializationAllowed;
	return submit(config->hStream, &work);
}

CUresult fake_cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
			     unsigned block_x, unsigned block_y, unsigned block_z,
			     unsigned shared_bytes, CUstream stream, void **arguments, void **extra)
{
	CUlaunchConfig config = { grid_x,  grid_y,	 grid_z, block_x, block_y,
				  block_z, shared_bytes, stream, NULL,	  0 };

	return extra ? CUDA_ERROR_INVALID_VALUE :
		       fake_cuLaunchKernelEx(&config, function, arguments, NULL);
}

CUresult fake_cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
					unsigned grid_z, unsigned block_x, unsigned block_y,
					unsigned block_z, unsigned shared_bytes, CUstream stream,
					void **arguments)
{
	return fake_cuLaunchKernel(function, grid_x, grid_y, grid_z, block_x, block_y, block_z,
				   shared_bytes, stream, arguments, NULL);
}

CUresult fake_cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
	struct fake_work work = {
		.kind = FAKE_HOST_FUNCTION,
		.duration_ns = HOST_FUNCTION_NS,
		.host_function = function,
		.to = data,
	};

	return function ? submit(stream, &work) : CUDA_ERROR_INVALID_VALUE;
}

CUresult fake_cuGraphLaunch(CUgraphExec exec, CUstream stream)
{
	CUgraph graph = (CUgraph)exec;
	struct fake_work work = { .kind = FAKE_GRAPH, .from = graph };

	if (!graph)
		return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < graph->count; i++)
		work.duration_ns += graph->nodes[i].duration_ns;
	return submit(stream, &work);
}
