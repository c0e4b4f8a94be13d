// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/model/evidence.h"

#include <stdio.h>

#include "base/array.h"

/* By name, since numbers differ between tables. Each name stands between spaces. */
static const char *const calls_that_wait_for[KT_CAUSES] = {
	[KT_CAUSE_SLEEP] = " nanosleep clock_nanosleep clock_nanosleep_time64 pause sigsuspend"
			   " rt_sigsuspend rt_sigtimedwait rt_sigtimedwait_time64 ",
	[KT_CAUSE_FUTEX] = " futex futex_time64 futex_wait futex_waitv ",
	[KT_CAUSE_LOCK] = " flock fcntl fcntl64 semop semtimedop semtimedop_time64 ",
	[KT_CAUSE_PIPE] = " msgrcv msgsnd mq_timedreceive mq_timedsend tee vmsplice ",
	[KT_CAUSE_DISK] = " fsync fdatasync sync syncfs msync sync_file_range io_getevents"
			  " io_pgetevents readahead ",
	[KT_CAUSE_NETWORK] = " accept accept4 connect recvfrom recvmsg recvmmsg sendto sendmsg"
			     " sendmmsg socketcall ",
	[KT_CAUSE_MEMORY] = " mmap mmap2 munmap mremap mprotect madvise brk mlock mlock2 mlockall"
			    " mbind move_pages migrate_pages ",
	[KT_CAUSE_CHILD] = " wait4 waitid waitpid vfork clone clone3 ",
	[KT_CAUSE_POLL] = " poll ppoll ppoll_time64 select _newselect pselect6 pselect6_time64"
			  " epoll_wait epoll_pwait epoll_pwait2 io_uring_enter ",
};

/* These also wait for locks, FIFOs and daemons. It takes a device's wakeup to tell of a disk. */
#define IN_FILE_SYSTEM KT_CAUSES
static const char calls_on_paths[] =
	" open openat openat2 creat close stat lstat fstat newfstatat statx statfs access faccessat"
	" faccessat2 readlink readlinkat execve execveat chdir mkdir mkdirat rmdir unlink unlinkat"
	" rename renameat renameat2 link linkat symlink symlinkat truncate getdents64 getxattr ";

static enum kt_cause look_up_call(const struct kt_trace *trace, const struct kt_frame *call)
{
	char label[KT_LABEL_BYTES], word[KT_LABEL_BYTES + 2];

	snprintf(word, sizeof(word), " %s ", kt_trace_label(trace, call->kind, call->id, label));
	for (enum kt_cause cause = 0; cause < KT_CAUSES; cause++)
		if (calls_that_wait_for[cause] && strstr(calls_that_wait_for[cause], word))
			return cause;
	return strstr(calls_on_paths, word) ? IN_FILE_SYSTEM : KT_CAUSE_UNKNOWN;
}

static enum kt_cause cause_of_call(struct kt_judge *judge, const struct kt_frame *frame)
{
	uint8_t *known;

	if (!kt_is_call(frame->kind) || frame->id >= KT_CALL_NUMBERS)
		return KT_CAUSE_UNKNOWN;
	known = &judge->of_calls[frame->kind == KT_COMPAT_CALL][frame->id];
	if (!*known)
		*known = 1 + look_up_call(judge->trace, frame);
	return *known - 1;
}

static enum kt_cause cause_of_frames(const struct kt_stack *stack, unsigned int clues)
{
	for (uint32_t depth = stack->depth; depth--;) {
		const struct kt_frame *frame = &stack->frames[depth];
		enum kt_cause cause = kt_cause_of_frame(frame->kind, frame->id);

		if (cause == KT_CAUSE_FAULT && (clues & KT_CLUE_SWAPPED))
			return KT_CAUSE_SWAP;
		if (cause != KT_CAUSE_RUNNING && cause != KT_CAUSE_INTERRUPT)
			return cause;
		if (frame->kind == KT_IOCTL)
			return KT_CAUSE_GPU;
		if (frame->kind == KT_EXIT_WORK && (clues & KT_CLUE_OVER_LIMIT))
			return KT_CAUSE_MEMORY;
	}
	return KT_CAUSE_UNKNOWN;
}

static enum kt_cause cause_of_awaited(enum kt_awaited awaited)
{
	switch (awaited) {
	case KT_AWAITS_PIPE:
		return KT_CAUSE_PIPE;
	case KT_AWAITS_SOCKET:
		return KT_CAUSE_NETWORK;
	case KT_AWAITS_FILE:
		return KT_CAUSE_DISK;
	case KT_AWAITS_TERMINAL:
	case KT_AWAITS_EVENT:
	case KT_AWAITS_WORK:
		return KT_CAUSE_POLL;
	default:
		return KT_CAUSE_UNKNOWN;
	}
}

static enum kt_cause cause_of_waker(const struct kt_waker *waker)
{
	const struct kt_frame *frame = &waker->frame;

	if (waker->kind == KT_WAKER_TIMER)
		return KT_CAUSE_SLEEP;
	if (frame->kind == KT_HANDLER && (frame->id & KT_HANDLER_GPU))
		return KT_CAUSE_GPU;
	if (frame->kind == KT_SOFTIRQ && frame->id == KT_SOFTIRQ_BLOCK)
		return KT_CAUSE_DISK;
	if (frame->kind == KT_SOFTIRQ &&
	    (frame->id == KT_SOFTIRQ_NET_TX || frame->id == KT_SOFTIRQ_NET_RX))
		return KT_CAUSE_NETWORK;
	return KT_CAUSE_UNKNOWN;
}

/* Closing a packet socket, for one, waits for a grace period. */
static bool is_device(const struct kt_waker *waker)
{
	return waker->kind == KT_WAKER_INTERRUPT &&
	       !(waker->frame.kind == KT_SOFTIRQ && waker->frame.id == KT_SOFTIRQ_RCU);
}

/* A poll waits for whatever ends it. One that times out was a sleep in all but name. */
static enum kt_cause cause_of_poll(const struct kt_waker *waker)
{
	enum kt_cause cause = cause_of_waker(waker);

	return cause == KT_CAUSE_UNKNOWN ? KT_CAUSE_POLL : cause;
}

enum kt_cause kt_judge_blocked(struct kt_judge *judge, const struct kt_wait *wait,
			       unsigned int clues)
{
	const struct kt_thread *thread = wait->span->thread;
	uint32_t flags = wait->span->flags & KT_SPAN_INFERRED ? 0 : thread->switch_flags;
	enum kt_awaited awaited = flags >> KT_SWITCH_AWAITED_SHIFT;
	enum kt_cause of_call = cause_of_call(judge, &wait->frame);
	enum kt_cause cause = cause_of_frames(&thread->stack, clues);

	if (awaited == KT_AWAITS_KERNEL_LOCK)
		return KT_CAUSE_LOCK;
	if (cause != KT_CAUSE_UNKNOWN)
		return cause;
	/* io_uring counts any wait as one for I/O. */
	if (of_call == KT_CAUSE_POLL)
		return cause_of_poll(&wait->waker);
	if (flags & KT_SWITCH_IOWAIT)
		return KT_CAUSE_DISK;
	if (flags & KT_SWITCH_MEMSTALL)
		return KT_CAUSE_MEMORY;
	if (of_call == KT_CAUSE_FUTEX && (clues & KT_CLUE_LOCKING))
		return KT_CAUSE_LOCK;
	if (of_call == IN_FILE_SYSTEM && is_device(&wait->waker))
		return cause_of_waker(&wait->waker) == KT_CAUSE_NETWORK ? KT_CAUSE_NETWORK :
									  KT_CAUSE_DISK;
	if (of_call != KT_CAUSE_UNKNOWN && of_call != IN_FILE_SYSTEM)
		return of_call;
	cause = cause_of_awaited(awaited);
	if (cause == KT_CAUSE_POLL)
		return cause_of_poll(&wait->waker);
	return cause == KT_CAUSE_UNKNOWN ? cause_of_waker(&wait->waker) : cause;
}
