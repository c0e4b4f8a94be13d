/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * The module's two devices. docs/recorder.md describes a session's life.
 *
 * A program that was built with this file works with every later module. An ioctl's struct may grow
 * at its end, where 0 means what was meant before, and the ioctl's number says how long the caller's
 * is. Zero a struct before filling it in. docs/versions.md has the rules.
 */
#ifndef KUTRACE_UAPI_IOCTL_H
#define KUTRACE_UAPI_IOCTL_H

#include <linux/ioctl.h>

#include "kutrace_event.h"
#include "kutrace_stack.h"

#define KT_DEVICE_NAME "kutrace"
#define KT_MARK_DEVICE_NAME "kutrace_mark"

/* What a module may lack, because of its age or of its kernel. */
#define KT_FEATURE_COUNTERS 1ULL /* KT_SESSION_COUNTERS, if the machine has them */

struct kt_version {
	__u32 interface; /* the module's own KT_INTERFACE, of kutrace_version.h */
	__u32 oldest_program; /* and its KT_OLDEST_PROGRAM */
	__u64 features;
	char release[32]; /* NUL terminated */
};

enum kt_session_state {
	KT_SESSION_IDLE,
	KT_SESSION_RUNNING,
	KT_SESSION_STOPPED, /* readable, until it is discarded */
};

/* Flags of a session. KT_SESSION_RING, KT_SESSION_DAEMON and the extras can be asked for. */
#define KT_SESSION_RING 1U
#define KT_SESSION_FILLED 2U /* the buffer ran out at @end_ticks */
#define KT_SESSION_WRAPPED 4U /* the ring overwrote the time before @begin_ticks */
#define KT_SESSION_KERNEL_CLOCK 8U /* ticks come from the kernel's clock */
#define KT_SESSION_UNSTABLE_CLOCK 16U /* the kernel stopped trusting the counter */
#define KT_SESSION_SUSPENDED 32U /* stopped because the machine went to sleep */
#define KT_SESSION_DAEMON 64U /* the daemon's, and so the next daemon's if this one is killed */
#define KT_SESSION_CAPPED 128U /* the ring may grow no further, and is short of @history_ns */
#define KT_SESSION_STACKS 256U
#define KT_SESSION_DWARF 512U /* beside that: with all that an unwinder needs */
#define KT_SESSION_TRACEPOINTS 1024U /* the kernel lacks the patch, so less is seen */
#define KT_SESSION_NO_IPI_SENDS 8192U /* the kernel has no tracepoint for those */
#define KT_SESSION_NO_FORK_RETURNS 16384U /* nor for a new thread's return from its call */
#define KT_SESSION_ANY_STACKS (KT_SESSION_STACKS | KT_SESSION_DWARF)
#define KT_SESSION_IPC 2048U /* count cycles and instructions */
#define KT_SESSION_LLC 4096U /* count misses of the last-level cache */
#define KT_SESSION_COUNTERS (KT_SESSION_IPC | KT_SESSION_LLC)
#define KT_SESSION_EXTRAS (KT_SESSION_ANY_STACKS | KT_SESSION_COUNTERS)

#define KT_MAX_HISTORY_NS (24 * 3600 * 1000000000ULL)

struct kt_start {
	__u64 buffer_bytes; /* for all CPUs together; 0 for the default */
	__u32 flags;
	__u32 classes_off;
	__u64 history_ns; /* if not 0, a ring grows to hold this long, up to @buffer_bytes */
};

struct kt_losses {
	__u64 full; /* events that found the buffer full */
	__u64 nmi; /* events that interrupted the NMI stream's writer */
	__u64 marks; /* marks and GPU markers over the rate limit */
};

struct kt_status {
	__u64 session; /* differs for each start */
	__u32 state;
	__u32 flags;
	__u32 cpus; /* one more than the highest CPU present */
	__u32 counter_shift; /* a tick is the counter shifted right by this */
	__u64 counter_khz;
	__u64 blocks;
	__u64 used_blocks;
	__u64 history_ns;
	__u64 opened_blocks;
	__u64 written_events; /* in closed blocks, and in open ones up to the latest sync */
	__u64 overwritten_events;
	struct kt_losses lost;
	struct kt_clocks start;
	struct kt_clocks stop; /* the present, while running */
	__u64 begin_ticks; /* the window that all CPUs cover */
	__u64 end_ticks;
	__u64 listed_ticks; /* when the listing of the threads began */
	__u64 mark_lost_ticks; /* when a mark was last dropped, or 0 */
	__u64 classes_ticks; /* when @classes_off last changed, or 0 */
	__u32 classes_off;
	__u32 classes_ever_off;
};

enum kt_task_state {
	KT_STATE_UNKNOWN,
	KT_STATE_RUNNING,
	KT_STATE_RUNNABLE,
	KT_STATE_BLOCKED,
};

struct kt_task_entry {
	struct kt_task task;
	__u32 state;
	__u32 context;
};

/* A session's tables, with the type of their items. */
enum kt_table {
	KT_TABLE_BLOCK_HEADERS, /* struct kt_block_header; sequence 0 if it has nothing to read */
	KT_TABLE_TASKS_AT_START, /* struct kt_task_entry */
	KT_TABLE_TASKS_AT_STOP, /* likewise; empty unless the session is a stopped ring */
	KT_TABLE_TASKS_AT_SYNC, /* likewise, from this open file's latest KT_SYNC_TASKS */
	KT_TABLE_NAMES, /* struct kt_name; it only grows */
	KT_TABLE_CGROUPS, /* struct kt_name; a ring: see below */
};

/*
 * KT_TABLE_CGROUPS is read from @first or else its oldest item. Then @count is how many came, and
 * @first where to go on.
 */
struct kt_read {
	__u64 session;
	__u32 table;
	__u32 count; /* in: room at @items; out: items in the whole table */
	__u64 first;
	__u64 items; /* address */
};

/* Fails with ENODATA if the ring has reused the block since it was listed. */
struct kt_read_block {
	__u64 session;
	__u64 position; /* in KT_TABLE_BLOCK_HEADERS */
	struct kt_block_header header; /* as listed there */
	__u64 words; /* address, with room for header.words */
};

#define KT_SYNC_TASKS 1U

/*
 * Makes all before status.end_ticks readable while the session runs on, at the cost of an
 * interrupt on each CPU. An open block then reads as if it had closed at that interrupt.
 */
struct kt_sync {
	__u64 session;
	__u32 flags;
	__u32 reserved;
	struct kt_status status; /* out */
};

/* A class is recorded if the session has it on, or any open file wants it. */
struct kt_classes {
	__u64 session;
	__u32 on;
	__u32 off;
	__u32 wanted; /* until this file is closed, or asks again */
	__u32 wanted_extras; /* likewise; of KT_SESSION_EXTRAS */
};

/* Fails with ENOENT if so many origins came later that this one is forgotten. */
struct kt_origin_request {
	__u64 session;
	__u32 id;
	__u32 pid; /* out; the first process that was met running it */
	struct kt_origin origin; /* out */
	char name[KT_ORIGIN_NAME_BYTES]; /* out; NUL padded */
};

enum kt_rule_kind {
	KT_RULE_CALL, /* a program asks; text: its reason */
	KT_RULE_GPU_HANG, /* the shim suspects one; text: its message */
	KT_RULE_INTERVAL, /* from a mark to the same with a slash before it; text: the label */
	KT_RULE_RUN_QUEUE, /* a thread runs after a long wait for a CPU */
	KT_RULE_THROTTLE, /* a cgroup is let go; of the task, only cgroup is set */
	KT_RULE_OOM_KILL,
	KT_RULE_XID, /* belongs to no cgroup, and so passes every one; text: the error */
	KT_RULE_KINDS,
};

#define KT_MAX_RULES 64
#define KT_RULE_LABEL_BYTES 64
#define KT_ALERT_TEXT_BYTES 256

struct kt_rule {
	__u32 kind;
	__u32 reserved;
	__u64 threshold_ns; /* the least duration that counts */
	__u64 cgroup; /* v2 id; those below it count too, and 0 is any */
	char label[KT_RULE_LABEL_BYTES]; /* the text must be this, or begin so if it ends in '*' */
};

/* The first hit on a rule since its alert was last taken. */
struct kt_alert {
	__u64 hits; /* if 0, the rest is 0 */
	__u64 end_ns; /* CLOCK_MONOTONIC */
	__u64 duration_ns;
	struct kt_task task;
	char text[KT_ALERT_TEXT_BYTES]; /* any bytes, NUL terminated */
};

/* Rules to arm, or room for as many alerts as are armed. */
struct kt_array {
	__u64 items; /* address */
	__u64 count;
};

/*
 * Errors: EBUSY from START unless idle, and from ARM and ALERTS if another open file has armed
 * rules; ESRCH from STOP when idle; ESTALE when the session named is not the module's, or is not
 * stopped (DISCARD) or running (SYNC, CLASSES). STOP reads only status.session, which may be 0
 * for any. START gives EAGAIN on the way to sleep. Rules last until their file is closed.
 *
 * A module that is older than its caller gives ENOTTY for an ioctl that it lacks, E2BIG for a member
 * that it lacks and that is not 0, and EINVAL for a flag or a value that it lacks.
 *
 * START and CLASSES refuse counters with ENODEV if no CPU has them, ENXIO if there is a PMU but no
 * event for misses, ENOSPC if all are taken, and EOPNOTSUPP without KT_FEATURE_COUNTERS.
 */
#define KT_IOC_TYPE 0xb9
#define KT_IOC_VERSION _IOR(KT_IOC_TYPE, 0x3f, struct kt_version) /* on both devices */
#define KT_IOC_START _IOW(KT_IOC_TYPE, 0x40, struct kt_start)
#define KT_IOC_STOP _IOWR(KT_IOC_TYPE, 0x41, struct kt_status)
#define KT_IOC_STATUS _IOR(KT_IOC_TYPE, 0x42, struct kt_status)
#define KT_IOC_READ _IOWR(KT_IOC_TYPE, 0x43, struct kt_read)
#define KT_IOC_DISCARD _IOW(KT_IOC_TYPE, 0x44, __u64)
#define KT_IOC_READ_BLOCK _IOW(KT_IOC_TYPE, 0x45, struct kt_read_block)
#define KT_IOC_SYNC _IOWR(KT_IOC_TYPE, 0x46, struct kt_sync)
#define KT_IOC_CLASSES _IOW(KT_IOC_TYPE, 0x47, struct kt_classes)
#define KT_IOC_ARM _IOW(KT_IOC_TYPE, 0x48, struct kt_array)
#define KT_IOC_ALERTS _IOW(KT_IOC_TYPE, 0x49, struct kt_array)
#define KT_IOC_ORIGIN _IOWR(KT_IOC_TYPE, 0x4a, struct kt_origin_request)

/* Returns an O_PATH descriptor of the origin's file or perf map; ENOENT unless that is held. */
#define KT_IOC_OPEN_ORIGIN _IOW(KT_IOC_TYPE, 0x4b, struct kt_origin_request)

struct kt_mark {
	__u64 text; /* address */
	__u64 bytes;
};

/* The mark device takes this as it does a write. Any other file would take the write too. */
#define KT_IOC_MARK _IOW(KT_IOC_TYPE, 0x60, struct kt_mark)

/* The module stores a packet as it is. Readers tie it to the process that sent it. */
struct kt_packet {
	__u64 data; /* address */
	__u32 bytes; /* a multiple of 8, up to KT_PACKET_MAX_BYTES */
	__u32 markers; /* to count as lost if it is over the rate limit */
};

#define KT_IOC_PACKET _IOW(KT_IOC_TYPE, 0x61, struct kt_packet)

/* Marks that also hit rules of KT_RULE_CALL, and of KT_RULE_GPU_HANG. */
#define KT_IOC_TRIGGER _IOW(KT_IOC_TYPE, 0x62, struct kt_mark)
#define KT_IOC_GPU_HANG _IOW(KT_IOC_TYPE, 0x63, struct kt_mark)

struct kt_request_event {
	__u64 change; /* enum kt_request_change */
	struct kt_request request;
};

struct kt_lock_event {
	__u64 change; /* enum kt_lock_change */
	struct kt_lock lock; /* the holder's tid is that of the caller's pid namespace */
};

#define KT_IOC_REQUEST _IOW(KT_IOC_TYPE, 0x64, struct kt_request_event)
#define KT_IOC_LOCK _IOW(KT_IOC_TYPE, 0x65, struct kt_lock_event)

/* The read-only page that the mark device maps. */
struct kt_mark_page {
	__u32 running; /* 0, or a number that changes when earlier marks may be gone */
};

/* These lie in arrays, or before the end of another struct, and so can never grow. */
_Static_assert(sizeof(struct kt_losses) == 24, "released layout");
_Static_assert(sizeof(struct kt_clocks) == 32, "released layout");
_Static_assert(sizeof(struct kt_task_entry) == 64, "released layout");
_Static_assert(sizeof(struct kt_rule) == 88, "released layout");
_Static_assert(sizeof(struct kt_alert) == 336, "released layout");
_Static_assert(sizeof(struct kt_origin) == 48, "released layout");

#endif
