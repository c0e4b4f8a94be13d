/* SPDX-License-Identifier: BSD-3-Clause */
/* What a function of the CUDA runtime, the CUDA driver or HIP does, going by its name. */
#ifndef KT_IMPORT_CALLS_H
#define KT_IMPORT_CALLS_H

#include "format/gpu.h"

/* Returns the kind and flags of a call record. */
struct kt_gpu_head kt_classify_call(const char *function);

#endif
