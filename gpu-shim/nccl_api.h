/* SPDX-License-Identifier: BSD-3-Clause */
/* As much of NCCL's interface as the shim needs. Its enumerations are plain numbers here. */
#ifndef KT_SHIM_NCCL_API_H
#define KT_SHIM_NCCL_API_H

#include <stdbool.h>

#include "gpu-shim/cuda_api.h"

#ifndef NCCL_H_
typedef unsigned int ncclResult_t;
typedef unsigned int ncclDataType_t;
typedef unsigned int ncclRedOp_t;
typedef struct ncclComm *ncclComm_t;
typedef struct ncclConfig ncclConfig_t;
typedef struct ncclSimInfo ncclSimInfo_t;
typedef struct {
	char internal[128];
} ncclUniqueId;

#define ncclSuccess 0
#define ncclSystemError 2
#define ncclInProgress 7
#define NCCL_SPLIT_NOCOLOR (-1)
#endif

/* A communicator that does not block finishes a call in a thread of its own. */
static inline bool kt_nccl_failed(ncclResult_t result)
{
	return result != ncclSuccess && result != ncclInProgress;
}

/* 0 for a type that is newer than we are. */
static inline size_t kt_nccl_type_bytes(ncclDataType_t type)
{
	static const uint8_t bytes[] = { 1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1 };

	return type < sizeof(bytes) ? bytes[type] : 0;
}

#endif
