/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * libkutrace: marks, requests and locks, and control of the kernel's trace. Link with -lkutrace.
 *
 * Functions that return int give 0 or a negative errno. After any failure,
 * kutrace_error() has the cause and the remedy.
 */
#ifndef KUTRACE_H
#define KUTRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

/* Describes this thread's latest failure. */
const char *kutrace_error(void);

/*
 * Puts @label, of at most 1,024 bytes, on the calling thread's timeline. Any user
 * and any thread may call it. While no trace runs it returns -ESRCH, without a
 * system call. Once a process has marked, the module cannot be unloaded until
 * that process exits.
 *
 * The mark "/name" ends an interval that began with the mark "name".
 */
int kutrace_mark(const char *label);

/* An interval: the marks @label and "/@label", on one thread or two. */
int kutrace_begin(const char *label);
int kutrace_end(const char *label);

/* A mark that also asks "kutrace daemon" for a snapshot. It needs a trigger for calls. */
int kutrace_trigger(const char *reason);

/* Whether a mark would be recorded now. As cheap, and as open to all. */
bool kutrace_is_running(void);

/*
 * Requests. An @id is any number but 0, and means the same in every thread and process. A thread
 * works on one request at a time: the last that it began, resumed or dequeued, until it ends or
 * enqueues that. Names may be NULL, and their first 32 bytes are kept. These cost and fail as
 * marks do.
 */
int kutrace_request_begin(uint64_t id, const char *name);
int kutrace_request_end(uint64_t id);
int kutrace_request_enqueue(uint64_t id, const char *queue);
int kutrace_request_dequeue(uint64_t id, const char *queue);

/* The thread turns to this request, or with 0 to none. */
int kutrace_request_resume(uint64_t id);

/*
 * Locks of the program's own, known by their address. Report a wait when a lock is found held, and
 * then that it was acquired or given up. Report the release of each that was reported acquired,
 * just before it happens. @holder is a tid as gettid() gives it, or 0 if unknown.
 */
int kutrace_lock_wait(const void *lock, const char *name, int holder);
int kutrace_lock_acquire(const void *lock, const char *name);
int kutrace_lock_give_up(const void *lock);
int kutrace_lock_release(const void *lock);

/* A handle on the machine's one trace, which outlives both handle and process. */
struct kutrace_session;

/*
 * Needs root, or CAP_PERFMON and access to /dev/kutrace. On failure, NULL and errno, which is EPROTO
 * if the module or this library is too old for the other.
 */
struct kutrace_session *kutrace_session_open(void);
void kutrace_session_close(struct kutrace_session *session);

enum kutrace_stacks {
	KUTRACE_STACKS_NONE,
	KUTRACE_STACKS_FRAME_POINTERS,
	KUTRACE_STACKS_DWARF,
};

/* Hardware counters: cycles and instructions, and misses of the last-level cache. */
#define KUTRACE_COUNT_IPC 1U
#define KUTRACE_COUNT_LLC 2U

struct kutrace_options {
	size_t size; /* sizeof(struct kutrace_options) */
	uint64_t buffer_bytes; /* for all CPUs together; 0 for the default */
	bool ring; /* overwrite the oldest events rather than end when full */
	uint64_t history_ns; /* if not 0, a ring grows to hold this long, up to @buffer_bytes */
	const char *classes_off; /* such as "syscalls,faults", or NULL */
	uint64_t stacks; /* enum kutrace_stacks */
	uint64_t counters; /* KUTRACE_COUNT_* */
};

/*
 * @options may be NULL. -EBUSY if a trace is running or has not been discarded. Counters are refused
 * with -ENODEV if the CPUs have none, -ENXIO if they have none for misses, -ENOSPC if all are taken,
 * and -EOPNOTSUPP if the module cannot use any.
 */
int kutrace_session_start(struct kutrace_session *session, const struct kutrace_options *options);

/*
 * Stops recording; the trace stays in the kernel. -ESRCH if there is none, or if
 * the one that this handle started is gone. Stopping twice does no harm.
 */
int kutrace_session_stop(struct kutrace_session *session);

/* Stops, and writes the trace to @path, whole or not at all. It stays in the kernel. */
int kutrace_session_save(struct kutrace_session *session, const char *path);

/* Writes the last @last_ns of the running trace, or all of it if 0, and lets it run on. */
int kutrace_session_snapshot(struct kutrace_session *session, const char *path, uint64_t last_ns);

/* Stops, and frees the trace, so that another can start. */
int kutrace_session_discard(struct kutrace_session *session);

enum kutrace_state {
	KUTRACE_IDLE,
	KUTRACE_RUNNING,
	KUTRACE_STOPPED,
};

struct kutrace_status {
	size_t size; /* set to sizeof(struct kutrace_status) before the call */
	enum kutrace_state state;
	bool ring;
	bool full; /* events are being lost, or a ring is overwriting its oldest */
	uint32_t cpus;
	uint64_t buffer_bytes;
	uint64_t used_bytes;
	uint64_t used_blocks;
	uint64_t elapsed_ns;
	uint64_t lost_events;
	uint64_t history_ns; /* that the buffer holds */
};

int kutrace_session_status(struct kutrace_session *session, struct kutrace_status *status);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
