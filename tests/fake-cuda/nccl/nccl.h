/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * An NCCL for the fake driver, which moves no data. Its members may be in different processes: a
 * kernel ends 20 us, and 1 ns for each element, after all whom it needs have started theirs.
 *
 * A unique id is the name of a file in FAKE_NCCL_DIR, or else in the working directory, where the
 * members meet. PID.nccl in FAKE_CUDA_TRUTH gets a line for each collective that ends:
 *	function communicator sequence member members peer start end
 */
#ifndef FAKE_NCCL_H
#define FAKE_NCCL_H

#include "tests/fake-cuda/fake.h"

typedef enum {
	ncclSuccess = 0,
	ncclUnhandledCudaError = 1,
	ncclInvalidArgument = 4,
	ncclInvalidUsage = 5,
	ncclInProgress = 7,
} ncclResult_t;

typedef enum {
	ncclInt8 = 0,
	ncclFloat32 = 7,
	ncclNumTypes = 12
} ncclDataType_t;

typedef enum {
	ncclSum = 0
} ncclRedOp_t;

typedef struct ncclComm *ncclComm_t;
typedef struct ncclSimInfo ncclSimInfo_t;

typedef struct {
	char internal[128];
} ncclUniqueId;

typedef struct {
	size_t size;
	unsigned magic;
	unsigned version;
	int blocking;
} ncclConfig_t;

#define NCCL_SPLIT_NOCOLOR (-1)

/* Each has a second name, as for profilers, which the shim does not know. */
#define NCCL(name, ...)                                      \
	EXPORTED ncclResult_t name(PARAMETERS(__VA_ARGS__)); \
	EXPORTED ncclResult_t p##name(PARAMETERS(__VA_ARGS__));
#include "tests/fake-cuda/nccl/functions.def"
#undef NCCL

/* This thread's next submission waits so long before it launches, as when NCCL connects. */
EXPORTED void fake_nccl_connect_for(int64_t ns);

#endif
