/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The driver's functions that the shim wraps. Whoever includes this defines:
 *
 *	TRACED(name, abi, since, action, parameters)
 *	TWINS(name, abi, twin, since, action, parameters)
 *	WATCHED(name, abi, since, before, after, parameters)
 *	RESOLVER(name, abi, since, parameters)
 *
 * The symbol is name and abi together, and a resolver gives it for name from version since on.
 * A twin's symbol has one more suffix, and takes stream 0 for the thread's own. An action has
 * "self", and runs only while tracing. A watched function is always watched; after has "result".
 * Parameters are a count, and that many pairs of type and name.
 */

/* clang-format off */

#define GEOMETRY(function, stream) \
	kt_on_kernel(self, function, stream, (struct kt_launch_shape){ { gx, gy, gz }, { bx, by, bz }, shared })
#define GEOMETRY_PARAMETERS \
	CUfunction, function, unsigned int, gx, unsigned int, gy, unsigned int, gz, \
	unsigned int, bx, unsigned int, by, unsigned int, bz, unsigned int, shared, \
	CUstream, stream, void **, arguments
#define OLD_LAUNCH(gx, gy, stream) \
	kt_on_kernel(self, function, stream, (struct kt_launch_shape){ .grid = { gx, gy, 1 } })

TWINS(cuLaunchKernel, , _ptsz, 4000, GEOMETRY(function, stream), 11, GEOMETRY_PARAMETERS, void **, extra)
TWINS(cuLaunchCooperativeKernel, , _ptsz, 9000, GEOMETRY(function, stream), 10, GEOMETRY_PARAMETERS)
TWINS(cuLaunchKernelEx, , _ptsz, 11060, kt_on_configured_kernel(self, function, config),
      4, const CUlaunchConfig *, config, CUfunction, function, void **, arguments, void **, extra)
TWINS(cuGraphLaunch, , _ptsz, 10000, kt_on_graph(self, graph, stream),
      2, CUgraphExec, graph, CUstream, stream)
TWINS(cuLaunchHostFunc, , _ptsz, 10000, kt_on_work(self, KT_HOST_FUNCTION, 0, stream),
      3, CUstream, stream, CUhostFn, function, void *, data)
TRACED(cuLaunch, , 2000, OLD_LAUNCH(1, 1, NULL), 1, CUfunction, function)
TRACED(cuLaunchGrid, , 2000, OLD_LAUNCH(width, height, NULL), 3, CUfunction, function, int, width, int, height)
TRACED(cuLaunchGridAsync, , 2000, OLD_LAUNCH(width, height, stream),
       4, CUfunction, function, int, width, int, height, CUstream, stream)

/* Each comes as a call that waits and one that takes a stream. */
#define WORK(name, abi, since, what, bytes, count, with_stream, ...) \
	TWINS(name, abi, _ptds, since, kt_on_work(self, what, bytes, NULL), count, __VA_ARGS__) \
	TWINS(name##Async, abi, _ptsz, since, kt_on_work(self, what, bytes, stream), \
	      with_stream, __VA_ARGS__, CUstream, stream)

WORK(cuMemcpy, , 4000, KT_COPY_ANY, bytes, 3, 4, CUdeviceptr, to, CUdeviceptr, from, size_t, bytes)
WORK(cuMemcpyHtoD, _v2, 3020, KT_COPY_TO_DEVICE, bytes, 3, 4, CUdeviceptr, to, const void *, from, size_t, bytes)
WORK(cuMemcpyDtoH, _v2, 3020, KT_COPY_TO_HOST, bytes, 3, 4, void *, to, CUdeviceptr, from, size_t, bytes)
WORK(cuMemcpyDtoD, _v2, 3020, KT_COPY_ON_DEVICE, bytes, 3, 4, CUdeviceptr, to, CUdeviceptr, from, size_t, bytes)
WORK(cuMemcpyPeer, , 4000, KT_COPY_TO_PEER, bytes, 5, 6,
     CUdeviceptr, to, CUcontext, to_context, CUdeviceptr, from, CUcontext, from_context, size_t, bytes)
WORK(cuMemcpyHtoA, _v2, 3020, KT_COPY_TO_DEVICE, bytes, 4, 5, CUarray, to, size_t, offset, const void *, from, size_t, bytes)
WORK(cuMemcpyAtoH, _v2, 3020, KT_COPY_TO_HOST, bytes, 4, 5, void *, to, CUarray, from, size_t, offset, size_t, bytes)
WORK(cuMemcpy2D, _v2, 3020, KT_COPY_ANY, kt_bytes_2d(copy), 1, 2, const CUDA_MEMCPY2D *, copy)
WORK(cuMemcpy3D, _v2, 3020, KT_COPY_ANY, kt_bytes_3d(copy), 1, 2, const CUDA_MEMCPY3D *, copy)
WORK(cuMemcpy3DPeer, , 4000, KT_COPY_TO_PEER, kt_bytes_3d(copy), 1, 2, const CUDA_MEMCPY3D_PEER *, copy)
TWINS(cuMemcpy2DUnaligned, _v2, _ptds, 3020, kt_on_work(self, KT_COPY_ANY, kt_bytes_2d(copy), NULL),
      1, const CUDA_MEMCPY2D *, copy)

#define BATCH kt_on_work(self, KT_COPY_ANY, kt_bytes_in_batch(sizes, count), stream)
#define BATCH_PARAMETERS \
	CUdeviceptr *, to, CUdeviceptr *, from, size_t *, sizes, size_t, count, \
	CUmemcpyAttributes *, attributes, size_t *, indexes, size_t, attribute_count

TWINS(cuMemcpyBatchAsync, , _ptsz, 12080, BATCH, 9, BATCH_PARAMETERS, size_t *, failed, CUstream, stream)
TWINS(cuMemcpyBatchAsync, _v2, _ptsz, 13000, BATCH, 8, BATCH_PARAMETERS, CUstream, stream)
TWINS(cuMemcpy3DBatchAsync, , _ptsz, 12080, kt_on_work(self, KT_COPY_ANY, 0, stream),
      5, size_t, count, CUDA_MEMCPY3D_BATCH_OP *, copies, size_t *, failed, unsigned long long, flags, CUstream, stream)
TWINS(cuMemcpy3DBatchAsync, _v2, _ptsz, 13000, kt_on_work(self, KT_COPY_ANY, 0, stream),
      4, size_t, count, CUDA_MEMCPY3D_BATCH_OP *, copies, unsigned long long, flags, CUstream, stream)

#define MEMSET(name, bytes, count, with_stream, ...) \
	TWINS(name, _v2, _ptds, 3020, kt_on_work(self, KT_MEMSET, bytes, NULL), count, __VA_ARGS__) \
	TWINS(name##Async, , _ptsz, 3020, kt_on_work(self, KT_MEMSET, bytes, stream), \
	      with_stream, __VA_ARGS__, CUstream, stream)
#define MEMSETS(bits, type) \
	MEMSET(cuMemsetD##bits, count * sizeof(type), 3, 4, CUdeviceptr, to, type, value, size_t, count) \
	MEMSET(cuMemsetD2D##bits, width * height * sizeof(type), 5, 6, \
	       CUdeviceptr, to, size_t, pitch, type, value, size_t, width, size_t, height)

MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned int)

TWINS(cuStreamSynchronize, , _ptsz, 2000, kt_on_stream_sync(self, stream), 1, CUstream, stream)
TRACED(cuCtxSynchronize, , 2000, kt_on_device_sync(self, NULL), 0, )
TRACED(cuCtxSynchronize, _v2, 13000, kt_on_device_sync(self, context), 1, CUcontext, context)
TRACED(cuEventSynchronize, , 2000, kt_on_event_sync(self, event), 1, CUevent, event)
TWINS(cuEventRecord, , _ptsz, 2000, kt_on_event_record(self, event, stream), 2, CUevent, event, CUstream, stream)
TWINS(cuEventRecordWithFlags, , _ptsz, 11010, kt_on_event_record(self, event, stream),
      3, CUevent, event, CUstream, stream, unsigned int, flags)

#define GETS kt_on_memory(self, bytes)
#define FREES kt_on_memory(self, 0)

TRACED(cuMemAlloc, _v2, 3020, GETS, 2, CUdeviceptr *, address, size_t, bytes)
TRACED(cuMemAllocPitch, _v2, 3020, kt_on_memory(self, width * height),
       5, CUdeviceptr *, address, size_t *, pitch, size_t, width, size_t, height, unsigned int, element)
TRACED(cuMemAllocManaged, , 6000, GETS, 3, CUdeviceptr *, address, size_t, bytes, unsigned int, flags)
TRACED(cuMemFree, _v2, 3020, FREES, 1, CUdeviceptr, address)
TRACED(cuMemAllocHost, _v2, 3020, GETS, 2, void **, address, size_t, bytes)
TRACED(cuMemHostAlloc, , 2020, GETS, 3, void **, address, size_t, bytes, unsigned int, flags)
TRACED(cuMemFreeHost, , 2000, FREES, 1, void *, address)
TRACED(cuMemHostRegister, _v2, 6050, GETS, 3, void *, address, size_t, bytes, unsigned int, flags)
TRACED(cuMemHostUnregister, , 4000, FREES, 1, void *, address)
TWINS(cuMemAllocAsync, , _ptsz, 11020, GETS, 3, CUdeviceptr *, address, size_t, bytes, CUstream, stream)
TWINS(cuMemAllocFromPoolAsync, , _ptsz, 11020, GETS,
      4, CUdeviceptr *, address, size_t, bytes, CUmemoryPool, pool, CUstream, stream)
TWINS(cuMemFreeAsync, , _ptsz, 11020, FREES, 2, CUdeviceptr, address, CUstream, stream)
TRACED(cuMemCreate, , 10020, GETS, 4, CUmemGenericAllocationHandle *, handle, size_t, bytes,
       const CUmemAllocationProp *, properties, unsigned long long, flags)
TRACED(cuMemRelease, , 10020, FREES, 1, CUmemGenericAllocationHandle, handle)
TRACED(cuMemMap, , 10020, GETS, 5, CUdeviceptr, address, size_t, bytes, size_t, offset,
       CUmemGenericAllocationHandle, handle, unsigned long long, flags)
TRACED(cuMemUnmap, , 10020, GETS, 2, CUdeviceptr, address, size_t, bytes)

/* Their first ABIs are still in use, and take the same arguments. */
#define IN_BOTH_ABIS(name, first, second, ...) \
	WATCHED(name, , first, __VA_ARGS__) \
	WATCHED(name, _v2, second, __VA_ARGS__)

IN_BOTH_ABIS(cuStreamDestroy, 2000, 4000, kt_on_stream_destroy(stream), , 1, CUstream, stream)
IN_BOTH_ABIS(cuCtxDestroy, 2000, 4000, kt_on_context_destroy(context), kt_handles_stale(), 1, CUcontext, context)
IN_BOTH_ABIS(cuDevicePrimaryCtxReset, 7000, 11000, kt_on_device_reset(device), kt_handles_stale(), 1, CUdevice, device)
IN_BOTH_ABIS(cuDevicePrimaryCtxRelease, 7000, 11000, kt_before_release(device), kt_after_release(device), 1, CUdevice, device)
/* It destroys a context that has no other user, and is how PyCUDA does that. */
WATCHED(cuCtxDetach, , 2000, kt_on_context_destroy(context), kt_handles_stale(), 1, CUcontext, context)
WATCHED(cuGreenCtxDestroy, , 12040, kt_on_device_reset(-1), , 1, CUgreenCtx, context)
WATCHED(cuModuleUnload, , 2000, , kt_handles_stale(), 1, CUmodule, module)
WATCHED(cuLibraryUnload, , 12000, , kt_handles_stale(), 1, CUlibrary, library)
WATCHED(cuGraphExecDestroy, , 10000, kt_graph_gone(graph), , 1, CUgraphExec, graph)
WATCHED(cuModuleGetFunction, , 2000, , if (!result) kt_handle_named(*function, name),
	3, CUfunction *, function, CUmodule, module, const char *, name)
WATCHED(cuLibraryGetKernel, , 12000, , if (!result) kt_handle_named(*kernel, name),
	3, CUkernel *, kernel, CUlibrary, library, const char *, name)
WATCHED(cuKernelGetFunction, , 12000, , if (!result) kt_handle_derived(*function, kernel),
	2, CUfunction *, function, CUkernel, kernel)

RESOLVER(cuGetProcAddress, , 11030, 4, const char *, name, void **, function, int, version, uint64_t, flags)
RESOLVER(cuGetProcAddress, _v2, 12000, 5, const char *, name, void **, function, int, version, uint64_t, flags,
	 CUdriverProcAddressQueryResult *, status)
