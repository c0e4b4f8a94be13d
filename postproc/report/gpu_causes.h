/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_REPORT_GPU_CAUSES_H
#define KT_REPORT_GPU_CAUSES_H

#include "postproc/report/gpu.h"

/*
 * Gives each gap its causes and its mark, playing the kernel's events again if there are any.
 * Returns false having said why, or having set @report->out_of_memory.
 */
bool kt_gpu_find_causes(struct kt_gpu_report *report);

#endif
