/* SPDX-License-Identifier: BSD-3-Clause */
/* A library that is linked to NCCL, as PyTorch's is. It calls each function for the script. */
#include "tests/fake-cuda/nccl/nccl.h"

#define NCCL(name, ...)                                             \
	EXPORTED ncclResult_t user_##name(PARAMETERS(__VA_ARGS__)); \
	ncclResult_t user_##name(PARAMETERS(__VA_ARGS__))           \
	{                                                           \
		return name(ARGUMENTS(__VA_ARGS__));                \
	}
#include "tests/fake-cuda/nccl/functions.def"
