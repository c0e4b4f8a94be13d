/* SPDX-License-Identifier: BSD-3-Clause */
/* The little of CUPTI that the shim needs. Its records have begun like this since CUDA 9. */
#ifndef KT_SHIM_CUPTI_API_H
#define KT_SHIM_CUPTI_API_H

#include "gpu-shim/cuda_api.h"

#define KT_CUPTI_DRIVER_API 1
#define KT_CUPTI_API_ENTER 0
#define KT_CUPTI_FLUSH_FORCED 1
#define KT_CUPTI_MULTIPLE_SUBSCRIBERS 39

enum kt_cupti_kind {
	KT_CUPTI_MEMCPY = 1,
	KT_CUPTI_MEMSET = 2,
	KT_CUPTI_CONCURRENT_KERNEL = 10,
	KT_CUPTI_MEMCPY2 = 22,
};

struct kt_cupti_call {
	int callbackSite;
	const char *functionName;
	const void *functionParams;
	void *functionReturnValue;
	const char *symbolName;
	CUcontext context;
	uint32_t contextUid;
	uint64_t *correlationData;
	uint32_t correlationId;
};

struct kt_cupti_kernel {
	uint32_t kind;
	uint16_t configuration;
	uint16_t registersPerThread;
	uint32_t caches[2];
	uint64_t start, end, completed;
	uint32_t deviceId, contextId, streamId;
	int32_t gridX, gridY, gridZ, blockX, blockY, blockZ;
	int32_t staticSharedMemory, dynamicSharedMemory;
	uint32_t localMemory[2];
	uint32_t correlationId;
	int64_t gridId;
	const char *name;
};

/* A copy or a memset. */
struct kt_cupti_transfer {
	uint32_t kind;
	uint8_t copyKind;
	uint8_t other[3];
	uint64_t bytes, start, end;
	uint32_t deviceId, contextId, streamId;
	uint32_t correlationId;
};

struct kt_cupti_peer_copy {
	uint32_t kind, kinds;
	uint64_t bytes, start, end;
	uint32_t deviceId, contextId, streamId;
	uint32_t peers[4];
	uint32_t correlationId;
};

typedef void (*kt_cupti_callback)(void *data, int domain, uint32_t id, const void *call);
typedef void (*kt_cupti_wants_buffer)(uint8_t **buffer, size_t *bytes, size_t *most_records);
typedef void (*kt_cupti_gives_buffer)(CUcontext context, uint32_t stream, uint8_t *buffer,
				      size_t bytes, size_t used_bytes);

#define KT_CUPTI_FUNCTIONS(X)                                                           \
	X(cuptiSubscribe, void **, kt_cupti_callback, void *)                           \
	X(cuptiUnsubscribe, void *)                                                     \
	X(cuptiEnableDomain, uint32_t, void *, int)                                     \
	X(cuptiEnableCallback, uint32_t, void *, int, uint32_t)                         \
	X(cuptiActivityRegisterTimestampCallback, uint64_t (*)(void))                   \
	X(cuptiActivityRegisterCallbacks, kt_cupti_wants_buffer, kt_cupti_gives_buffer) \
	X(cuptiActivityEnable, enum kt_cupti_kind)                                      \
	X(cuptiActivityGetNextRecord, uint8_t *, size_t, void **)                       \
	X(cuptiActivityGetNumDroppedRecords, CUcontext, uint32_t, size_t *)             \
	X(cuptiActivityFlushAll, uint32_t)

#define KT_CUPTI_MEMBER(name, ...) int (*name)(__VA_ARGS__);

struct kt_cupti {
	KT_CUPTI_FUNCTIONS(KT_CUPTI_MEMBER)
};

#endif
