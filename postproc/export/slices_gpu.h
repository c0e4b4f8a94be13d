/* SPDX-License-Identifier: BSD-3-Clause */
/* Tracks for each stream, and for each thread's CUDA calls and marks, with flows from launches. */
#ifndef KT_EXPORT_SLICES_GPU_H
#define KT_EXPORT_SLICES_GPU_H

#include "postproc/export/tasks.h"

/* Plays @gpu. Returns false, having said why. */
bool kt_slices_put_gpu(struct kt_tasks *tasks, struct kt_gpu *gpu);

#endif
