/* SPDX-License-Identifier: BSD-3-Clause */
/* The names that drivers give, beyond those of kt_trace_label(). */
#ifndef KT_READ_NAMES_H
#define KT_READ_NAMES_H

#include "postproc/read/trace.h"

/* These two return any bytes, or NULL if the trace has no such name. */
const char *kt_trace_text(const struct kt_trace *trace, uint32_t number);
const char *kt_trace_long_name(const struct kt_trace *trace, const struct kt_task *task);

#define KT_INCIDENT_TEXT_BYTES 256

/*
 * Returns @buffer, holding in printable ASCII "Xid 79 on 0000:3b:00.0: MESSAGE" or "OOM kill of
 * redis-server, thread 7". NULL for any other event.
 */
const char *kt_incident_text(const struct kt_machine *m, const struct kt_event *event,
			     char buffer[KT_INCIDENT_TEXT_BYTES]);

struct kt_chunks;

/* Whether a chunk of names may join the @count so far. If not, that is a fault of the file. */
bool kt_names_have_room(struct kt_chunks *chunks, size_t count);

/* The path of a cgroup, as "/system.slice/redis.service", or NULL. It may hold any bytes. */
const char *kt_trace_cgroup_path(const struct kt_trace *trace, uint64_t id);

/* The name of an idle state, as "C1E", or NULL. It may hold any bytes. */
const char *kt_trace_idle_state(const struct kt_trace *trace, uint32_t index);

#define KT_NO_RANK (-1)

/* RANK or RANK_ID in the environment that the thread's process started with, or KT_NO_RANK. */
static inline int32_t kt_task_rank(const struct kt_task *task)
{
	return (int32_t)(task->flags >> KT_TASK_RANK_SHIFT) - 1;
}

#endif
