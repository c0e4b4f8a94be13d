/* SPDX-License-Identifier: BSD-3-Clause */
/* The units, limits and event numbers of KUtrace's event text and span JSON. */
#ifndef KT_CLASSIC_NUMBERS_H
#define KT_CLASSIC_NUMBERS_H

#include <stdbool.h>

#include "module/uapi/kutrace_event.h"

#define KT_CLASSIC_VERSION 3

/* Every time here is a count of these units, from the base minute. */
#define KT_UNIT_NS 10
#define KT_UNITS_PER_SECOND 100000000ULL
#define KT_MINUTE_US 60000000
#define KT_LIMIT_SECONDS 999
#define KT_LIMIT_UNITS (KT_LIMIT_SECONDS * KT_UNITS_PER_SECOND)

/* Ids, arguments and return values have 16 bits. */
#define KT_PIDS 0x10000
#define KT_LOW_16 0xffff

/* The type of a name line. Its event number also holds a length. */
enum kt_name_type {
	KT_TYPE_THREAD = 0x002,
	KT_TYPE_METHOD = 0x003,
	KT_TYPE_TRAP = 0x004,
	KT_TYPE_IRQ = 0x005,
	KT_TYPE_TIME_PAIR = 0x006, /* obsolete, and no name */
	KT_TYPE_LOCK = 0x007,
	KT_TYPE_CALL = 0x008,
	KT_TYPE_COMPAT_CALL = 0x00c,
	KT_TYPE_ERRNO = 0x00e,
	KT_TYPE_OLD_SAMPLE = 0x101, /* a PC sample, and no name */
	KT_TYPE_KERNEL = 0x102,
	KT_TYPE_CPU_MODEL = 0x103,
	KT_TYPE_HOST = 0x104,
	KT_TYPE_QUEUE = 0x105,
};

#define KT_TYPE_MASK 0xf0f
#define KT_TYPE_WORDS_SHIFT 4
#define KT_TYPE_EVENT_SHIFT 8 /* the type, so shifted, is the first event that it names */

/* Events beyond those of enum kt_event_number. */
enum kt_classic_number {
	KT_CL_IPI_ARC = -7,
	KT_CL_WAKEUP_ARC = -3,
	KT_CL_FIRST_EVENT = 0x200, /* those below are names */
	KT_CL_RPC_REQUEST = 0x201,
	KT_CL_RPC_RESPONSE = 0x202,
	KT_CL_RPC_RESUME = 0x203,
	KT_CL_MESSAGE_IN = 0x204,
	KT_CL_MESSAGE_OUT = 0x205,
	KT_CL_MARK_A = 0x20a,
	KT_CL_MARK_D = 0x20d,
	KT_CL_ROW_LABEL = 0x20e,
	KT_CL_LOCK_TRY = 0x210, /* these three are in the order of enum kt_lock_change */
	KT_CL_LOCK_ACQUIRE = 0x211,
	KT_CL_LOCK_RELEASE = 0x212,
	KT_CL_PACKET_IN = 0x214,
	KT_CL_PACKET_OUT = 0x215,
	KT_CL_USER_PACKET_IN = 0x216,
	KT_CL_USER_PACKET_OUT = 0x217,
	KT_CL_LINK_SPEED = 0x218,
	KT_CL_RESOURCE = 0x219,
	KT_CL_ENQUEUE = 0x21a,
	KT_CL_DEQUEUE = 0x21b,
	KT_CL_NEW_FREQUENCY = 0x21c,
	KT_CL_TIME_DELTA = 0x21d,
	KT_CL_MONITOR_STORE = 0x21e,
	KT_CL_PC_USER = 0x280,
	KT_CL_PC_KERNEL = 0x281,
	KT_CL_LOCK_HELD_SPAN = 0x282,
	KT_CL_LOCK_WAIT_SPAN = 0x283,
	KT_CL_WAIT = 0x300, /* + the reason's letter, from 'a' */
	KT_CL_OLD_SCHED = 0x9ff,
	KT_CL_EVENTS = 0x1000,
	KT_CL_USER = 0x10000, /* + pid */
	KT_CL_IDLE_EXIT_SPAN = 0x20000,

	/* KUtrace leaves these unassigned. */
	KT_CL_END = 0x213,
	KT_CL_OFFLINE_SPAN = 0x284,
	KT_CL_LOST_SPAN = 0x285,
	KT_CL_RECLAIM = 0x4fa,
	KT_CL_COMPACTION = 0x4fb,
	KT_CL_OFFLINE = 0x4fc,
	KT_CL_LOST = 0x4fd,
	KT_CL_SWAPIN = 0x4fe,
	KT_CL_OTHER_TRAP = 0x4ff,
	KT_CL_OTHER_IRQ = 0x501,
	KT_CL_HANDLER = 0x5fe,
	KT_CL_OTHER_CALL = 0x9fe,
	KT_CL_EXIT_WORK = 0xdfe,
};

/* From KT_EV_TRAP up, this turns an entry into its return. */
#define KT_RETURN_BIT 0x200

static inline bool kt_is_entry(unsigned int event)
{
	return event >= KT_EV_TRAP && !(event & KT_RETURN_BIT);
}

static inline enum kt_name_type kt_name_type_of(unsigned int entry)
{
	unsigned int type = entry >> KT_TYPE_EVENT_SHIFT;

	return entry < KT_EV_CALL ? type : type & ~1U;
}

/*
 * The retval of a switch line can say where a thread is, if no line showed it get
 * there: the event number of its open call, or 0, and these bits.
 */
#define KT_PLACE_EVENT_MASK (KT_CL_EVENTS - 1)
#define KT_PLACE_IN_SCHED 0x1000
#define KT_PLACE_GIVEN 0x2000

/* This comment says that event text is from a trace of ours, and so needs no estimates. */
#define KT_OWN_TEXT_COMMENT "# ## RECORDER: kutrace-ng"

#define KT_DEFAULT_LINK_MBIT 1000

#define KT_END_NAME "-end-"
#define KT_FREQUENCY_NAME "-freq-"
#define KT_IDLE_NAME "-idle-"
#define KT_LOST_NAME "-lost-"
#define KT_OFFLINE_NAME "-offline-"
#define KT_RESCHEDULE_NAME "reschedule_ipi" /* older kernels record no return of it */
#define KT_SCHED_NAME "-sched-"
#define KT_UNKNOWN_NAME "-unknown-"

#endif
