/* SPDX-License-Identifier: BSD-3-Clause */
/* As much of CUPTI 13.0 as the fake one has. Fields that it leaves zero are lumped together. */
#ifndef FAKE_CUDA_CUPTI_H
#define FAKE_CUDA_CUPTI_H

#include "tests/fake-cuda/cuda.h"

typedef enum {
	CUPTI_SUCCESS = 0,
	CUPTI_ERROR_INVALID_PARAMETER = 1,
	CUPTI_ERROR_INVALID_OPERATION = 7,
	CUPTI_ERROR_MAX_LIMIT_REACHED = 12,
	CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED = 39,
} CUptiResult;

enum {
	CUPTI_ACTIVITY_KIND_MEMCPY = 1,
	CUPTI_ACTIVITY_KIND_MEMSET = 2,
	CUPTI_ACTIVITY_KIND_KERNEL = 3,
	CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL = 10,
	CUPTI_ACTIVITY_KIND_MEMCPY2 = 22,
	CUPTI_ACTIVITY_FLAG_FLUSH_FORCED = 1,
	CUPTI_CB_DOMAIN_DRIVER_API = 1,
	CUPTI_API_ENTER = 0,
	CUPTI_API_EXIT = 1,
};

typedef struct {
	uint32_t callbackSite;
	const char *functionName;
	const void *functionParams;
	void *functionReturnValue;
	const char *symbolName;
	CUcontext context;
	uint32_t contextUid;
	uint64_t *correlationData;
	uint32_t correlationId;
} CUpti_CallbackData;

typedef struct {
	uint32_t kind;
	uint8_t unset_0[2];
	uint16_t registersPerThread;
	uint32_t unset_1[2];
	uint64_t start;
	uint64_t end;
	uint64_t completed;
	uint32_t deviceId;
	uint32_t contextId;
	uint32_t streamId;
	int32_t gridX;
	int32_t gridY;
	int32_t gridZ;
	int32_t blockX;
	int32_t blockY;
	int32_t blockZ;
	int32_t staticSharedMemory;
	int32_t dynamicSharedMemory;
	uint32_t unset_2[2];
	uint32_t correlationId;
	int64_t gridId;
	const char *name;
	uint32_t unset_3[11];
	uint32_t graphId;
	uint64_t unset_4[7];
} CUpti_ActivityKernel10;

typedef struct {
	uint32_t kind;
	uint8_t copyKind;
	uint8_t unset_0[3];
	uint64_t bytes;
	uint64_t start;
	uint64_t end;
	uint32_t deviceId;
	uint32_t contextId;
	uint32_t streamId;
	uint32_t correlationId;
	uint64_t unset_1[3];
	uint32_t graphId;
	uint32_t unset_2[5];
} CUpti_ActivityMemcpy6;

typedef struct {
	uint32_t kind;
	uint8_t copyKind;
	uint8_t unset_0[3];
	uint64_t bytes;
	uint64_t start;
	uint64_t end;
	uint32_t deviceId;
	uint32_t contextId;
	uint32_t streamId;
	uint32_t unset_1[4];
	uint32_t correlationId;
	uint64_t unset_2[2];
	uint32_t graphId;
	uint32_t unset_3[3];
} CUpti_ActivityMemcpyPtoP4;

typedef struct {
	uint32_t kind;
	uint32_t value;
	uint64_t bytes;
	uint64_t start;
	uint64_t end;
	uint32_t deviceId;
	uint32_t contextId;
	uint32_t streamId;
	uint32_t correlationId;
	uint64_t unset_0[3];
	uint32_t graphId;
	uint32_t unset_1[3];
} CUpti_ActivityMemset4;

typedef void (*CUpti_CallbackFunc)(void *user, uint32_t domain, uint32_t id, const void *data);
typedef void (*CUpti_BuffersCallbackRequestFunc)(uint8_t **buffer, size_t *bytes,
						 size_t *max_records);
typedef void (*CUpti_BuffersCallbackCompleteFunc)(CUcontext context, uint32_t stream,
						  uint8_t *buffer, size_t bytes, size_t used);
typedef uint64_t (*CUpti_TimestampCallbackFunc)(void);

EXPORTED CUptiResult cuptiGetVersion(uint32_t *version);
EXPORTED CUptiResult cuptiSubscribe(void **handle, CUpti_CallbackFunc callback, void *user);
EXPORTED CUptiResult cuptiUnsubscribe(void *handle);
EXPORTED CUptiResult cuptiEnableDomain(uint32_t enable, void *handle, uint32_t domain);
EXPORTED CUptiResult cuptiEnableCallback(uint32_t enable, void *handle, uint32_t domain,
					 uint32_t id);
EXPORTED CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc clock);
EXPORTED CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc request,
						    CUpti_BuffersCallbackCompleteFunc complete);
EXPORTED CUptiResult cuptiActivityEnable(uint32_t kind);
EXPORTED CUptiResult cuptiActivityDisable(uint32_t kind);
EXPORTED CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, void **record);
EXPORTED CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream,
						       size_t *count);
EXPORTED CUptiResult cuptiActivityFlushAll(uint32_t flags);

#endif
