/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/* The module's two devices. docs/recorder.md describes a session's life. */
#ifndef KUTRACE_UAPI_IOCTL_H
#define KUTRACE_UAPI_IOCTL_H

#include <linux/ioctl.h>

#include "kutrace_event.h"

#define KT_DEVICE_NAME "kutrace"
#define KT_MARK_DEVICE_NAME "kutrace_mark"

enum kt_session_state {
	KT_SESSION_IDLE,
	KT_SESSION_RUNNING,
	KT_SESSION_STOPPED, /* readable, until it is discarded */
};

/* Flags of a session. Only KT_SESSION_RING can be asked for. */
#define KT_SESSION_RING 1U
#define KT_SESSION_FILLED 2U /* the buffer ran out at @end_ticks */
#define KT_SESSION_WRAPPED 4U /* the ring overwrote the time before @begin_ticks */
#define KT_SESSION_KERNEL_CLOCK 8U /* ticks come from the kernel's clock */
#define KT_SESSION_UNSTABLE_CLOCK 16U /* the kernel stopped trusting the counter */
#define KT_SESSION_SUSPENDED 32U /* stopped because the machine went to sleep */

struct kt_start {
	__u64 buffer_bytes; /* for all CPUs together; 0 for the default */
	__u32 flags;
	__u32 reserved;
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
	__u64 written_words; /* in blocks that have closed */
	__u64 overwritten_words;
	struct kt_losses lost;
	struct kt_clocks start;
	struct kt_clocks stop; /* the present, while running */
	__u64 begin_ticks; /* the window that all CPUs cover */
	__u64 end_ticks;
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

/* The tables of a stopped session, with the type of their items. */
enum kt_table {
	KT_TABLE_BLOCK_HEADERS, /* struct kt_block_header; sequence 0 if unused */
	KT_TABLE_BLOCKS, /* struct kt_block, in the same order; only used words are set */
	KT_TABLE_TASKS_AT_START, /* struct kt_task_entry */
	KT_TABLE_TASKS_AT_STOP, /* likewise; empty unless the session is a ring */
	KT_TABLE_NAMES, /* struct kt_name */
};

struct kt_read {
	__u64 session;
	__u32 table;
	__u32 count; /* in: room at @items; out: items in the whole table */
	__u64 first;
	__u64 items; /* address */
};

/*
 * Errors: EBUSY from START unless idle; ESRCH from STOP when idle; ESTALE when
 * the session named is not the stopped one that the module holds.
 */
#define KT_IOC_TYPE 0xb9
#define KT_IOC_START _IOW(KT_IOC_TYPE, 0x40, struct kt_start)
#define KT_IOC_STOP _IOR(KT_IOC_TYPE, 0x41, struct kt_status)
#define KT_IOC_STATUS _IOR(KT_IOC_TYPE, 0x42, struct kt_status)
#define KT_IOC_READ _IOWR(KT_IOC_TYPE, 0x43, struct kt_read)
#define KT_IOC_DISCARD _IOW(KT_IOC_TYPE, 0x44, __u64)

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

/* The read-only page that the mark device maps. */
struct kt_mark_page {
	__u32 running; /* 0, or a number that differs from the last session's */
};

#endif
