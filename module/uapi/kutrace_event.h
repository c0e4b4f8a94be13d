/* SPDX-License-Identifier: GPL-2.0-only WITH Linux-syscall-note */
/*
 * Events and blocks: what the module writes and a trace file carries.
 * docs/format.md is the guide.
 */
#ifndef KUTRACE_UAPI_EVENT_H
#define KUTRACE_UAPI_EVENT_H

#include <linux/types.h>

/*
 *  63        44 43     32 31                             0
 * +------------+---------+--------------------------------+
 * |    time    |  event  |            argument            |
 * +------------+---------+-------+-------+----------------+
 * |    time    |  call   | ticks | value | first argument |  system call
 * +------------+---------+-------+-------+----------------+
 * |    time    | record  | words |        argument        |  record
 * +------------+---------+-------+------------------------+
 *
 * "time" is the low bits of the tick count. A call whose "ticks" is not zero
 * has its return folded in: it took ticks - 1 and returned the signed "value".
 * A record is followed by "words" words of payload.
 */
#define KT_TIME_BITS 20
#define KT_EVENT_BITS 12
#define KT_TIME_SHIFT 44
#define KT_EVENT_SHIFT 32
#define KT_FOLD_TICKS_SHIFT 24
#define KT_FOLD_VALUE_SHIFT 16
#define KT_RECORD_WORDS_SHIFT 24

#define KT_EPOCH_TICKS (1ULL << KT_TIME_BITS)
#define KT_FOLD_MAX_TICKS 254

/* The numbers are KUtrace's wherever it has the event. */
enum kt_event_number {
	KT_EV_SWITCH = 0x200, /* incoming tid | KT_SWITCH_* */
	KT_EV_WAKEUP = 0x206, /* woken tid | KT_WAKEUP_* */
	KT_EV_IPI = 0x207, /* first target | count << KT_IPI_COUNT_SHIFT */
	KT_EV_IDLE_ENTER = 0x208, /* index of the idle state */
	KT_EV_FREQUENCY = 0x209, /* MHz | CPU << KT_FREQUENCY_CPU_SHIFT */
	KT_EV_IDLE_EXIT = 0x21f,
	KT_EV_NEW_TID = 0x220, /* exec gave the running thread this tid */
	KT_EV_EXIT_WORK_ENTER = 0x221,
	KT_EV_EXIT_WORK_EXIT = 0x222,
	KT_EV_HANDLER_ENTER = 0x223, /* irq number | KT_HANDLER_* */
	KT_EV_HANDLER_EXIT = 0x224, /* irq number */
	KT_EV_SWAPIN_ENTER = 0x225,
	KT_EV_SWAPIN_EXIT = 0x226,
	KT_EV_CLASSES = 0x227, /* the KT_CLASS_* that are off from now on */
	KT_EV_OOM_KILL = 0x228, /* the victim's tid */
	KT_EV_RECLAIM_ENTER = 0x229, /* enum kt_reclaim */
	KT_EV_RECLAIM_EXIT = 0x22a,
	KT_EV_COMPACTION_ENTER = 0x22b,
	KT_EV_COMPACTION_EXIT = 0x22c,
	KT_EV_STEAL = 0x22d, /* nanoseconds that a hypervisor took from this CPU since the last */
	KT_EV_IPC = 0x22e, /* these three are short forms of KT_EV_COUNTS */
	KT_EV_MISSES = 0x22f,
	KT_EV_IPC_MISSES = 0x230,
	/* Before the return of a call whose entry a tracepoint may have missed: its number. */
	KT_EV_CALL_ENDS = 0x231,
	KT_EV_COMPAT_CALL_ENDS = 0x232,

	KT_EV_FIRST_RECORD = 0x340,
	KT_EV_TIME = 0x340, /* payload: the whole tick count */
	KT_EV_OTHER_CALL = 0x341, /* first argument; struct kt_other_call */
	KT_EV_TASK = 0x342, /* enum kt_task_change; struct kt_task */
	KT_EV_MARK = 0x343, /* length in bytes; the text */
	KT_EV_IOCTL = 0x344, /* struct kt_ioctl */
	KT_EV_THROTTLE = 0x345, /* CPU; payload: cgroup id */
	KT_EV_UNTHROTTLE = 0x346, /* likewise */
	KT_EV_GPU = 0x347, /* a packet of GPU markers, which carry their own times */
	KT_EV_GPU_IOCTL = 0x348, /* struct kt_gpu_ioctl, in place of KT_EV_IOCTL */
	KT_EV_FENCE = 0x349, /* enum kt_fence_change; struct kt_fence */
	KT_EV_JOB = 0x34a, /* enum kt_job_change; struct kt_fence, which the job's end signals */
	KT_EV_XID = 0x34b, /* struct kt_xid */
	KT_EV_MIGRATE = 0x34c, /* tid of a thread that waits for a CPU; struct kt_migration */
	KT_EV_REQUEST = 0x34d, /* enum kt_request_change; struct kt_request */
	KT_EV_LOCK = 0x34e, /* enum kt_lock_change; struct kt_lock */
	KT_EV_COUNTS = 0x34f, /* KT_COUNTED_*; struct kt_counts */
	KT_EV_SAMPLE = 0x360, /* a tick: where the running thread is; see kutrace_stack.h */
	KT_EV_STACK = 0x361, /* where a thread is as it enters the scheduler */
	KT_EV_LAST_RECORD = 0x3ff,

	KT_EV_TRAP = 0x400, /* + vector; KT_USER_MODE */
	KT_EV_IRQ = 0x500, /* + vector; KT_USER_MODE */
	KT_EV_SOFTIRQ = 0x5ff, /* its number */
	KT_EV_TRAP_EXIT = 0x600,
	KT_EV_IRQ_EXIT = 0x700,
	KT_EV_SOFTIRQ_EXIT = 0x7ff,
	KT_EV_CALL = 0x800, /* + number below KT_CALL_NUMBERS */
	KT_EV_RETURN = 0xa00, /* the value, whatever the call was */
	KT_EV_WIDE_RETURN = 0xa01, /* the low half of a larger value */
	KT_EV_COMPAT_CALL = 0xc00, /* + number below KT_CALL_NUMBERS */
	KT_EV_SCHED = 0xdff,
	KT_EV_SCHED_EXIT = 0xfff, /* the thread's context: KT_CONTEXT_* */
};

/* Events that can be turned off. The scheduler's, and threads' identities, are in no class. */
#define KT_CLASS_SYSCALLS 1U /* with ioctls, and the work before a return to user mode */
#define KT_CLASS_FAULTS 2U /* all exceptions, NMIs, swap-in, reclaim and compaction */
#define KT_CLASS_INTERRUPTS 4U /* with handlers, softirqs and IPIs */
#define KT_CLASS_IDLE 8U /* with frequency and steal time */
#define KT_CLASS_FENCES 16U /* with DRM jobs and Xid errors */
#define KT_CLASS_MARKS 32U /* with requests, locks and GPU markers */
#define KT_CLASS_SAMPLES 64U
#define KT_ALL_CLASSES 127U

/* KUtrace's formats give the numbers above these to the scheduler and the like. */
#define KT_CALL_NUMBERS 510

/* Vector 0xff would be KT_EV_SOFTIRQ, and vector 0 is never an interrupt. */
#define KT_IRQ_SLOT(vector) ((vector) == 0xff ? 0 : (vector))
#define KT_IRQ_VECTOR(slot) ((slot) ? (slot) : 0xff)

/* Traps that readers treat apart. */
#define KT_TRAP_NMI 2
#define KT_TRAP_PAGE_FAULT 14

/* The trap or interrupt came from user mode, or returns there. */
#define KT_USER_MODE 1
/* At a page fault's exit: it had to read the page. */
#define KT_FAULT_MAJOR 2
/* At an NMI's entry, if that is recorded late: by so many nanoseconds. */
#define KT_NMI_AGE_SHIFT 2

#define KT_TID_BITS 22
#define KT_TID_MASK ((1U << KT_TID_BITS) - 1)

/* What became of the outgoing thread. With none of these it is still runnable. */
#define KT_SWITCH_BLOCKED (1U << 22)
#define KT_SWITCH_UNINTERRUPTIBLE (1U << 23)
#define KT_SWITCH_IOWAIT (1U << 24)
#define KT_SWITCH_DEAD (1U << 25)
#define KT_SWITCH_MEMSTALL (1U << 26) /* known only while the kernel accounts for pressure */
#define KT_SWITCH_UNTOLD (1U << 27) /* in imported files: nothing shows what became of it */
#define KT_SWITCH_AWAITED_SHIFT 28 /* enum kt_awaited */

/* What a thread blocks on, where its call's number does not tell. */
enum kt_awaited {
	KT_AWAITS_UNKNOWN,
	KT_AWAITS_PIPE,
	KT_AWAITS_SOCKET,
	KT_AWAITS_FILE, /* a regular file, a folder or a block device */
	KT_AWAITS_TERMINAL,
	KT_AWAITS_EVENT, /* an eventfd, timerfd, signalfd or the like */
	KT_AWAITS_KERNEL_LOCK,
	KT_AWAITS_WORK, /* a kernel thread has nothing to do */
};

/* The waker's level: 0 thread, 1 softirq, 2 interrupt, 3 NMI. */
#define KT_WAKEUP_LEVEL_SHIFT 22
#define KT_WAKEUP_LEVEL_MASK 3
/* Beside the level, and shifted with it: the waker is a timer's function. */
#define KT_WAKEUP_TIMER 4

#define KT_FREQUENCY_CPU_SHIFT 16

enum kt_reclaim {
	KT_RECLAIM_DIRECT,
	KT_RECLAIM_CGROUP,
	KT_RECLAIM_NODE,
};

struct kt_migration {
	__u32 from_cpu;
	__u32 to_cpu;
};

#define KT_IPI_COUNT_SHIFT 16

/*
 * What a CPU's hardware counters gained since the main stream's previous event. It comes just
 * before an event, with the same time. A member that the flags leave out is unknown.
 */
struct kt_counts {
	__u64 cycles;
	__u64 instructions;
	__u64 misses; /* of the last-level cache */
};

#define KT_COUNTED_IPC 1U /* cycles and instructions */
#define KT_COUNTED_MISSES 2U
#define KT_COUNTED_ALL 3U

/*
 * A short form holds the members that it names in its argument, in that order from the lowest bit
 * up. Cycles and instructions have this many bits each, and misses have the rest.
 */
#define KT_IPC_BITS 16
#define KT_IPC_MISSES_BITS 13

/*
 * Handlers share an irq, and follow one another on it. So each gets a serial
 * number, or 0 once those run out, and the whole argument has the name.
 */
#define KT_HANDLER_IRQ_MASK ((1U << 19) - 1)
#define KT_HANDLER_GPU (1U << 19)
#define KT_HANDLER_SERIAL_SHIFT 20

/*
 * A context says where a thread is, for a reader that did not see it get there:
 * the event number of its open call, or one of these.
 */
#define KT_CONTEXT_KERNEL 0 /* in the kernel, but in no numbered call */
#define KT_CONTEXT_USER 1
#define KT_CONTEXT_KTHREAD 2 /* never in user mode */

struct kt_other_call {
	__s32 number;
	__u32 compat;
};

struct kt_ioctl {
	__u32 command;
	__u32 device; /* as stat(2) encodes it; 0 unless a character device */
};

/* A "text" below is a number in KT_NAME_TEXT, or 0 if there is none. */
#define KT_IOCTL_ID(driver_text, command_text) ((driver_text) << 16 | (command_text))
#define KT_IOCTL_DRIVER(id) ((id) >> 16)
#define KT_IOCTL_COMMAND(id) ((id)&0xffff)

#define KT_IOCTL_HAS_DETAIL 1U /* the record's argument */

struct kt_gpu_ioctl {
	struct kt_ioctl call;
	__u32 id;
	__u32 detail; /* the command of NVIDIA's RM_CONTROL, or the class of its RM_ALLOC */
};

enum kt_fence_change {
	KT_FENCE_INIT,
	KT_FENCE_EMIT,
	KT_FENCE_SIGNAL,
	KT_FENCE_WAIT_BEGIN,
	KT_FENCE_WAIT_END,
};

enum kt_job_change {
	KT_JOB_QUEUE,
	KT_JOB_HOLD, /* it is next in its queue, but waits for another fence */
	KT_JOB_RUN,
	KT_JOB_DONE,
};

struct kt_fence {
	__u64 context;
	__u64 seqno;
	__u32 driver_text; /* 0 for a job */
	__u32 timeline_text; /* for a job, its scheduler */
};

/* An error that NVIDIA's driver reports. The strings are NUL padded. */
struct kt_xid {
	__u32 code;
	char device[20]; /* PCI address */
	char message[200];
};

/* A thread works on one request at a time. */
enum kt_request_change {
	KT_REQUEST_BEGIN, /* name: the request's */
	KT_REQUEST_END,
	KT_REQUEST_RESUME, /* the thread turns to this request, or with id 0 to none */
	KT_REQUEST_ENQUEUE, /* name: the queue's; the thread is done with it for now */
	KT_REQUEST_DEQUEUE, /* likewise; the thread works on it from now on */
};

#define KT_WORK_NAME_BYTES 32

struct kt_request {
	__u64 id; /* the program's own, and the same in every process; never 0 */
	char name[KT_WORK_NAME_BYTES]; /* any bytes, NUL padded */
};

enum kt_lock_change {
	KT_LOCK_WAIT, /* the thread found it held */
	KT_LOCK_ACQUIRE,
	KT_LOCK_RELEASE,
	KT_LOCK_GIVE_UP, /* the wait failed or timed out */
};

struct kt_lock {
	__u64 address; /* in the thread's process */
	__u32 holder; /* for a wait: its tid, or 0 */
	__u32 reserved;
	char name[KT_WORK_NAME_BYTES]; /* any bytes, NUL padded; may be empty */
};

enum kt_task_change {
	KT_TASK_BIRTH,
	KT_TASK_EXEC,
	KT_TASK_RENAME,
	KT_TASK_EXIT, /* as the running thread begins to exit, and at its last switch */
	KT_TASK_DYING, /* just before a switch to a thread that has all but exited */
	KT_TASK_MOVE, /* to another cgroup */
};

#define KT_TASK_NAME_BYTES 16
#define KT_TASK_KTHREAD 1U
/* The flags from here up hold one more than the process's rank in a training job, or 0. */
#define KT_TASK_RANK_SHIFT 4
#define KT_MAX_RANK ((1U << (32 - KT_TASK_RANK_SHIFT)) - 2)

/* Who a thread is. Its tid and start time together are unique. */
struct kt_task {
	__u32 tid;
	__u32 pid;
	__u32 ns_tid; /* as seen inside its own pid namespace */
	__u32 ns_pid;
	__u32 pid_ns; /* that namespace's inode */
	__u32 flags;
	__u64 cgroup; /* its id; of v1 if the CPU controller is there */
	__u64 start_ns; /* CLOCK_MONOTONIC */
	char name[KT_TASK_NAME_BYTES]; /* any bytes, NUL padded */
};

#define KT_MARK_MAX_BYTES 1024
#define KT_PACKET_MAX_BYTES 2040 /* the most that a record holds */

enum kt_stream_kind {
	KT_STREAM_MAIN,
	KT_STREAM_NMI,
	KT_STREAM_KINDS,
};

#define KT_MAX_CPUS 8192

/* Flags of a block. The first two describe the moment when it begins. */
#define KT_BLOCK_IN_SOFTIRQ 1U
#define KT_BLOCK_IN_IRQ 2U
#define KT_BLOCK_OFFLINE 4U /* in files: the CPU was offline throughout */

/*
 * A block holds all that one stream recorded in [begin, end]. Its first word's
 * time lies in the same epoch (KT_EPOCH_TICKS, aligned) as @base, and a
 * KT_EV_TIME record starts each later epoch.
 */
struct kt_block_header {
	__u16 cpu;
	__u8 stream;
	__u8 flags;
	__u16 words;
	__u16 events; /* a folded word is two, metadata is none, and a packet is one; 0 in files */
	__u64 sequence; /* per stream, from 1 */
	__u64 begin; /* ticks */
	__u64 end;
	__u64 base;
	__u64 lost; /* events that the stream had dropped by @end */
	__u32 tid; /* running at @begin */
	__u32 context; /* of that thread */
	__u64 events_before; /* in the stream's earlier blocks; 0 in files */
};

#define KT_BLOCK_BYTES 65536
#define KT_BLOCK_WORDS ((KT_BLOCK_BYTES - sizeof(struct kt_block_header)) / 8)

struct kt_block {
	struct kt_block_header header;
	__u64 words[KT_BLOCK_WORDS];
};

/* One instant on four clocks. */
struct kt_clocks {
	__u64 ticks;
	__u64 monotonic_ns;
	__s64 wall_ns;
	__u64 raw_ns; /* CLOCK_MONOTONIC_RAW, which GPU markers use */
};

enum kt_name_space {
	KT_NAME_CALL,
	KT_NAME_COMPAT_CALL,
	KT_NAME_TRAP,
	KT_NAME_VECTOR,
	KT_NAME_SOFTIRQ,
	KT_NAME_IRQ,
	KT_NAME_TEXT, /* what drivers call themselves, their ioctls and their timelines */
	KT_NAME_THREAD, /* by tid, for a kernel thread whose name is too long for struct kt_task */
	KT_NAME_IDLE_STATE,
	KT_NAME_CGROUP, /* by the low half of its id */
	KT_NAME_SPACES,
};

#define KT_NAME_BYTES 40

/* A cgroup's path fills as many names as it takes to hold its NUL, each with its index here. */
#define KT_NAME_PIECE_SHIFT 16
#define KT_CGROUP_PATH_BYTES 1024

struct kt_name {
	__u32 space;
	__u32 number;
	char text[KT_NAME_BYTES]; /* NUL padded */
};

_Static_assert(sizeof(struct kt_task) == 56, "stored layout");
_Static_assert(sizeof(struct kt_xid) == 224, "stored layout");
_Static_assert(sizeof(struct kt_block_header) == 64, "stored layout");
_Static_assert(sizeof(struct kt_block) == KT_BLOCK_BYTES, "stored layout");
_Static_assert(sizeof(struct kt_name) == 48, "stored layout");

#endif
