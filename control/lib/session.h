/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What our own programs can do with a session, beyond kutrace.h. These return 0 or a negative
 * errno, and set kutrace_error().
 */
#ifndef KT_CONTROL_SESSION_H
#define KT_CONTROL_SESSION_H

#include "control/kutrace.h"
#include "format/chunk.h"

#define KT_DEVICE "/dev/" KT_DEVICE_NAME

struct kutrace_session {
	int fd;
	struct kt_version module;
	uint64_t own; /* the trace that this handle started or stopped, or 0 */
	uint32_t wanted; /* classes */
	uint32_t wanted_extras;
	struct kt_namer *namer; /* for the files that it saves, or NULL */
	struct kt_status status; /* as of the latest call */
};

int kt_session_start(struct kutrace_session *session, const struct kt_start *start);

/* Reads the status, and disturbs no other CPU. */
int kt_session_refresh(struct kutrace_session *session);

/* The same, but -ESRCH unless a trace is running. */
int kt_session_attach(struct kutrace_session *session);

/*
 * These four act on the trace that session->status names, and give -ESTALE once that no
 * longer runs. See KT_IOC_SYNC and KT_IOC_CLASSES.
 */
int kt_session_sync(struct kutrace_session *session, uint32_t flags);
int kt_session_switch_classes(struct kutrace_session *session, uint32_t on, uint32_t off);
int kt_session_want_classes(struct kutrace_session *session, uint32_t wanted);
int kt_session_want_extras(struct kutrace_session *session, uint32_t flags);

/* The KT_SESSION_* flags for an enum kutrace_stacks. */
uint32_t kt_stack_flags(uint64_t stacks);

/* Those for the stacks and the counters of @options. */
uint32_t kt_extra_flags(const struct kutrace_options *options);

/* Rules need no running trace, and outlast one. -EBUSY if another process has armed some. */
int kt_session_arm(struct kutrace_session *session, const struct kt_rule *rules, size_t count);
int kt_session_take_alerts(struct kutrace_session *session, struct kt_alert *alerts, size_t count);

struct kt_snapshot {
	uint64_t from_ns; /* CLOCK_MONOTONIC; 0 for all that there is */
	uint64_t last_ns; /* or this much at most, if not 0 */
	const struct kt_trigger_chunk *trigger; /* or NULL */
	struct kt_encoder *encoder; /* or NULL */
	void (*on_copied)(void); /* or NULL; from then on there is no hurry */
	uint64_t saved_ns; /* out: how long a time the file holds */
};

/* Saves up to the present, whole or not at all. It needs as much memory as that takes in the ring. */
int kt_session_snapshot(struct kutrace_session *session, const char *path,
			struct kt_snapshot *snapshot);

/* Explains the failure of one of the module's ioctls. */
int kt_fail_ioctl(int err, const char *action);

/* A number of ticks, at their rate over the session so far. */
uint64_t kt_status_ns(const struct kt_status *status, uint64_t ticks);

/* How far back the running trace can be read. */
static inline uint64_t kt_status_history_ns(const struct kt_status *status)
{
	return kt_status_ns(status, status->end_ticks - status->begin_ticks);
}

#endif
