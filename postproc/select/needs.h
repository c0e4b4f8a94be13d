/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * How a report says that the trace lacks what it needs. Ask after the play. Each returns false
 * having said so, with @what as the subject: "--mark", "the latency of calls".
 */
#ifndef KT_SELECT_NEEDS_H
#define KT_SELECT_NEEDS_H

#include "postproc/read/trace.h"

bool kt_needs_kernel_events(const struct kt_trace *trace, const char *what);

/* @classes are KT_CLASS_*. A class that was on for part of the time will do, and has a note. */
bool kt_needs_classes(const struct kt_trace *trace, uint32_t classes, const char *what);

#endif
