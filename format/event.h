/* SPDX-License-Identifier: BSD-3-Clause */
/* A decoded event: what every input format hands to the span builder. */
#ifndef KT_FORMAT_EVENT_H
#define KT_FORMAT_EVENT_H

#include <stdbool.h>
#include <stdint.h>

#include "module/uapi/kutrace_event.h"

/* What a CPU or a thread is doing. The kinds before KT_USER are frames, which nest. */
enum kt_kind {
	KT_CALL, /* id: number */
	KT_COMPAT_CALL, /* id: number in the 32-bit table */
	KT_TRAP, /* id: vector */
	KT_SWAPIN,
	KT_IRQ, /* id: vector */
	KT_HANDLER, /* id: irq number | KT_HANDLER_*; a device's handler, inside a KT_IRQ */
	KT_SOFTIRQ, /* id: number */
	KT_SCHED,
	KT_EXIT_WORK, /* signals, rescheduling and task work, on the way to user mode */
	KT_KERNEL, /* a kernel thread, or kernel code whose entry was not recorded */
	KT_IOCTL, /* id: KT_IOCTL_ID(); a GPU driver's part of a call, which ends with the call */
	KT_RECLAIM, /* id: enum kt_reclaim */
	KT_COMPACTION,

	KT_USER,
	KT_IDLE,
	KT_OFFLINE, /* CPUs only */
	KT_RUNNABLE, /* threads only */
	KT_BLOCKED, /* threads only */
	KT_UNKNOWN,
	KT_KINDS,
};

static inline bool kt_is_call(enum kt_kind kind)
{
	return kind == KT_CALL || kind == KT_COMPAT_CALL;
}

/* The id of a frame whose entry was not recorded. */
#define KT_NO_ID UINT32_MAX

enum kt_event_type {
	KT_ENTER, /* kind, id; a call has the low 16 bits of its first argument in arg */
	KT_LEAVE, /* kind; a return has kind KT_CALL, whatever the table, and its value in arg */
	KT_SWITCH, /* id: incoming tid; arg: KT_SWITCH_* */
	KT_WAKEUP, /* id: woken tid; arg: the waker's level | KT_WAKEUP_TIMER */
	KT_NEW_TID, /* id: the running thread's tid from now on */
	KT_TASK, /* id: enum kt_task_change; payload: struct kt_task */
	KT_MARK, /* arg: length; payload: text, of any bytes and not terminated */
	KT_POINT, /* any other event; id: its number; arg; payload of a record */
	KT_COUNTS, /* of the hardware counters; as a point, for kt_gain_add() */

	/* Not recorded, but implied by the blocks that a CPU has and lacks. */
	KT_CPU_LOST,
	KT_CPU_OFFLINE,
	KT_CPU_RESUME, /* id: running tid; arg: its context; kind: KT_IRQ, KT_SOFTIRQ or KT_KERNEL */
};

#define KT_EVENT_USER_MODE 1U /* enters from user mode, or leaves to it */
#define KT_EVENT_FOLDED 2U /* a call and its return that shared a word */
#define KT_EVENT_WIDE 4U /* a return whose value had more than these 32 bits */
#define KT_EVENT_NMI 8U /* from the NMI stream */
#define KT_EVENT_NO_STATE 16U /* a switch that does not say why the thread left */

struct kt_event {
	uint64_t time; /* for readers, nanoseconds since the session started */
	const void *payload; /* valid until the next event is read */
	uint32_t id;
	uint32_t arg;
	uint16_t cpu;
	uint8_t type;
	uint8_t kind;
	uint8_t flags;
	uint8_t payload_words;
};

/* A call or a minor fault that a thread made from user mode, with no event inside it. */
struct kt_trip {
	uint64_t start;
	uint64_t end;
	uint32_t call; /* its number, or KT_TRIP_FAULT */
};

#define KT_TRIP_FAULT KT_CALL_NUMBERS

static inline bool kt_event_is_xid(const struct kt_event *event)
{
	return event->type == KT_POINT && event->id == KT_EV_XID;
}

/* Of a KT_POINT. */
static inline bool kt_event_ends_call(const struct kt_event *event)
{
	return event->id == KT_EV_CALL_ENDS || event->id == KT_EV_COMPAT_CALL_ENDS;
}

static inline bool kt_event_ends_major_fault(const struct kt_event *event)
{
	return event->type == KT_LEAVE && event->kind == KT_TRAP && event->arg & KT_FAULT_MAJOR;
}

/* Of a KT_EV_FREQUENCY, which another CPU may have recorded. That CPU may not exist. */
static inline uint32_t kt_frequency_cpu(const struct kt_event *event)
{
	return event->arg >> KT_FREQUENCY_CPU_SHIFT;
}

static inline uint32_t kt_frequency_mhz(const struct kt_event *event)
{
	return (uint16_t)event->arg;
}

static inline uint64_t kt_later(uint64_t a, uint64_t b)
{
	return a > b ? a : b;
}

static inline uint64_t kt_earlier(uint64_t a, uint64_t b)
{
	return a < b ? a : b;
}

/* The event's number in a stored word. */
static inline uint32_t kt_number_of(uint64_t word)
{
	return word >> KT_EVENT_SHIFT & ((1U << KT_EVENT_BITS) - 1);
}

#endif
