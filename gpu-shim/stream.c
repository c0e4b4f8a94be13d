// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/stream.h"

#include "base/array.h"

struct kt_context *_Atomic kt_contexts;
struct kt_shim_stream *_Atomic kt_streams;
struct kt_gpu_device_record *_Atomic kt_devices[KT_MAX_DEVICES];

/* For a driver that does not number its streams. */
static _Atomic uint32_t last_id;

void kt_streams_start(void)
{
	kt_contexts = NULL;
	kt_streams = NULL;
}

static void describe_device(CUdevice device)
{
	struct kt_gpu_device_record *record, *none = NULL;
	CUuuid uuid = { 0 };

	if (device < 0 || device >= KT_MAX_DEVICES || kt_devices[device])
		return;
	record = malloc(sizeof(*record));
	if (!record)
		return;
	*record = (struct kt_gpu_device_record){ KT_GPU_HEAD(KT_GPU_DEVICE, *record),
						 .device = device };
	kt_driver_call(cuDeviceGetName, record->model, sizeof(record->model), device);
	/* Only the second version tells the instances of a partitioned GPU apart. */
	if (kt_driver_call(cuDeviceGetUuid_v2, &uuid, device))
		kt_driver_call(cuDeviceGetUuid, &uuid, device);
	memcpy(record->uuid, &uuid, sizeof(record->uuid));
	if (!atomic_compare_exchange_strong(&kt_devices[device], &none, record))
		free(record);
}

static CUdevice device_of(CUcontext handle)
{
	CUcontext before = kt_driver_enter(handle);
	CUdevice device = 0;

	kt_driver_call(cuCtxGetDevice, &device);
	kt_driver_enter(before);
	describe_device(device);
	return device;
}

struct kt_context *kt_context_find(CUcontext handle)
{
	kt_for_each_context(context)
		if (!context->gone && context->handle == handle)
			return context;
	return NULL;
}

static struct kt_context *add_context(CUcontext handle, CUdevice device)
{
	struct kt_context *context = kt_contexts;

	while (context && !context->gone)
		context = context->next;
	if (!context) {
		context = malloc(sizeof(*context));
		if (!context)
			return NULL;
		*context = (struct kt_context){ .next = kt_contexts, .gone = true };
		kt_contexts = context;
	}
	context->handle = handle;
	context->device = device;
	context->releases = 0;
	context->gone = false;
	return context;
}

static struct kt_shim_stream *find(CUstream handle, CUcontext context, uint32_t owner)
{
	kt_for_each_stream(stream)
		if (!stream->gone && stream->handle == handle && stream->owner == owner &&
		    stream->context->handle == context)
			return stream;
	return NULL;
}

static struct kt_shim_stream *add(const struct kt_shim_stream *wanted)
{
	struct kt_shim_stream *stream = kt_streams;

	while (stream && (!stream->gone || stream->pending))
		stream = stream->next;
	if (!stream) {
		stream = malloc(sizeof(*stream));
		if (!stream)
			return NULL;
		*stream = (struct kt_shim_stream){ .next = kt_streams, .gone = true };
		kt_streams = stream;
	}
	stream->context = wanted->context;
	stream->handle = wanted->handle;
	stream->owner = wanted->owner;
	stream->id = wanted->id;
	stream->device = wanted->context->device;
	stream->overlaps = false;
	stream->untimed.count = 0;
	stream->last_finished = NULL;
	stream->finished_call = 0;
	stream->reported_ns = 0;
	stream->gone = false;
	return stream;
}

static bool find_context(CUstream handle, CUcontext *context)
{
	if (kt_driver.cuStreamGetCtx && !kt_is_default_stream(handle))
		return !kt_driver.cuStreamGetCtx(handle, context);
	return !kt_driver.cuCtxGetCurrent || (!kt_driver.cuCtxGetCurrent(context) && *context);
}

/* Asking for the id of a stream during its capture would break that. */
static bool find_id(CUstream handle, uint32_t *id)
{
	CUstreamCaptureStatus capture = 0;
	unsigned long long own;

	if (kt_driver.cuStreamIsCapturing &&
	    (kt_driver.cuStreamIsCapturing(handle, &capture) || capture))
		return false;
	*id = kt_driver_call(cuStreamGetId, handle, &own) ? ++last_id : own % KT_GPU_NO_STREAM;
	return true;
}

struct kt_shim_stream *kt_stream_of(CUstream handle, uint32_t tid)
{
	struct kt_shim_stream wanted = { .handle = handle }, *stream;
	CUcontext context = NULL;
	CUdevice device;

	if (!find_context(handle, &context))
		return NULL;
	wanted.owner = handle == CU_STREAM_PER_THREAD ? tid : 0;
	pthread_mutex_lock(&kt_lock);
	stream = find(handle, context, wanted.owner);
	pthread_mutex_unlock(&kt_lock);
	if (stream || !find_id(handle, &wanted.id))
		return stream;

	kt_shim_driver_is_up();
	device = device_of(context);
	pthread_mutex_lock(&kt_lock);
	wanted.context = kt_context_find(context) ?: add_context(context, device);
	if (wanted.context)
		stream = find(handle, context, wanted.owner) ?: add(&wanted);
	pthread_mutex_unlock(&kt_lock);
	return stream;
}

void kt_stream_forget(CUstream handle, uint32_t tid)
{
	pthread_mutex_lock(&kt_lock);
	kt_for_each_stream(stream) {
		if (!stream->gone && stream->handle == handle && stream->owner == tid) {
			stream->gone = true;
			kt_generation++;
		}
	}
	pthread_mutex_unlock(&kt_lock);
}
