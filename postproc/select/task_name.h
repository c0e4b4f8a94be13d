/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_SELECT_TASK_NAME_H
#define KT_SELECT_TASK_NAME_H

#include <stdio.h>

#include "postproc/read/names.h"

/* A thread's whole name, of any bytes and never empty. It may be built in @buffer. */
static inline const char *kt_task_name(const struct kt_trace *trace, const struct kt_task *task,
				       char buffer[KT_TASK_NAME_BYTES + 1])
{
	snprintf(buffer, KT_TASK_NAME_BYTES + 1, "%.*s", KT_TASK_NAME_BYTES, task->name);
	return kt_trace_long_name(trace, task) ?: *buffer ? buffer : "(unnamed)";
}

#define KT_TASK_NAME(trace, task) kt_task_name(trace, task, (char[KT_TASK_NAME_BYTES + 1]){ 0 })

#endif
