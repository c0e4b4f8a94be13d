/* SPDX-License-Identifier: BSD-3-Clause */
/* Verifies a trace: its chunks, its nesting, and that spans tile every CPU and thread. */
#ifndef KT_REPORT_CHECK_H
#define KT_REPORT_CHECK_H

#include <stdio.h>

#include "postproc/read/trace.h"

/* Plays @trace and prints the findings. Returns whether it passed. */
bool kt_check(struct kt_trace *trace, bool json, FILE *out);

#endif
