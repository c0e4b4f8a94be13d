/* SPDX-License-Identifier: BSD-3-Clause */
/* What the names of marks and kernels tell of a job. */
#ifndef KT_JOB_LABELS_H
#define KT_JOB_LABELS_H

#include "format/job.h"
#include "postproc/job/list.h"

/*
 * Whether a mark is of a step: it matches @pattern, or without one is "step" or "ProfilerStep",
 * with or without a number. @number is the one that it ends in, or KT_JOB_UNKNOWN.
 */
bool kt_is_step_label(const char *label, const char *pattern, int64_t *number);

/* Whether PyTorch gave a mark this name for as long as a collective of Gloo's ran. */
bool kt_is_gloo_label(const char *label);

/* By a name as "ncclKernel_AllReduce_RING" or "all_gather". */
enum kt_collective_kind kt_kind_of_collective(const char *name);

#endif
