// SPDX-License-Identifier: GPL-2.0-only
#include <linux/backing-dev.h>
#include <linux/fdtable.h>
#include <linux/major.h>
#include <linux/nospec.h>
#include <trace/events/lock.h>
#include <trace/events/sched.h>
#include <trace/events/timer.h>

#include "cpus.h"
#include "recorder.h"
#include "tasks.h"
#include "waits.h"

#define CONTENDERS 4096

DEFINE_PER_CPU(struct task_struct *, kt_timer_hosts[KT_WAKEUP_LEVEL_MASK + 1]);

/* By tid: that tid, below the low half of the lock that it waits for. The later of two wins. */
static u64 contenders[CONTENDERS];

/* Which arguments of a call are descriptors that it may wait on. */
enum descriptors {
	NONE,
	FIRST,
	FIRST_AND_SECOND,
	FIRST_AND_THIRD
};

/* By name, since each ABI has numbers of its own, and lacks some of these. */
/* clang-format off */
static const char *const waits_on_first[] = {
	"read", "readv", "pread64", "preadv", "preadv2", "getdents", "getdents64", "readahead",
	"write", "writev", "pwrite64", "pwritev", "pwritev2", "vmsplice",
	"fadvise64", "fadvise64_64", "arm_fadvise64_64", "fallocate", "ftruncate", "ftruncate64",
	"fsync", "fdatasync", "syncfs", "sync_file_range", "arm_sync_file_range",
	"connect", "accept", "accept4", "recv", "recvfrom", "recvmsg", "recvmmsg",
	"send", "sendto", "sendmsg", "sendmmsg", NULL
};
/* clang-format on */
static const char *const waits_on_first_and_second[] = { "tee", "sendfile", "sendfile64", NULL };
static const char *const waits_on_first_and_third[] = { "splice", "copy_file_range", NULL };

static u8 descriptors_of[2][KT_CALL_NUMBERS] __read_mostly; /* by whether compat, and number */

static enum descriptors descriptors_by_name(const char *name)
{
	if (match_string(waits_on_first, -1, name) >= 0)
		return FIRST;
	if (match_string(waits_on_first_and_second, -1, name) >= 0)
		return FIRST_AND_SECOND;
	return match_string(waits_on_first_and_third, -1, name) >= 0 ? FIRST_AND_THIRD : NONE;
}

static void learn_descriptors(u8 *descriptors, const struct kt_name_table *calls)
{
	for (size_t number = 0; number < min_t(size_t, calls->count, KT_CALL_NUMBERS); number++)
		if (calls->texts[number])
			descriptors[number] = descriptors_by_name(calls->texts[number]);
}

void kt_waits_init(void)
{
	learn_descriptors(descriptors_of[false], &kt_arch_names[KT_NAME_CALL]);
	learn_descriptors(descriptors_of[true], &kt_arch_names[KT_NAME_COMPAT_CALL]);
}

void kt_waits_reset(void)
{
	unsigned int cpu;

	memset(contenders, 0, sizeof(contenders));
	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(&kt_timer_hosts, cpu), 0, sizeof(kt_timer_hosts));
}

static void set_timer_host(struct task_struct *host)
{
	raw_cpu_write(kt_timer_hosts[kt_interrupt_level()], host);
}

static void on_hrtimer_expire_entry(void *data, KT_HRTIMER_PROTO)
{
	set_timer_host(current);
}

/* The tick is one of these. */
static void on_hrtimer_expire_exit(void *data, struct hrtimer *timer)
{
	set_timer_host(NULL);
	kt_cpus_poll();
}

static void on_timer_expire_entry(void *data, struct timer_list *timer, unsigned long now)
{
	set_timer_host(current);
}

static void on_timer_expire_exit(void *data, struct timer_list *timer)
{
	set_timer_host(NULL);
}

static u64 *contender_slot(void)
{
	return &contenders[(u32)current->pid % CONTENDERS];
}

static u64 contention_for(const void *lock)
{
	return (u64)(uintptr_t)lock << 32 | (u32)current->pid;
}

/* Spinlocks come here too, from NMIs and from inside the wait for a mutex. */
static void on_contention_begin(void *data, void *lock, unsigned int flags)
{
	if (!(flags & LCB_F_SPIN))
		WRITE_ONCE(*contender_slot(), contention_for(lock));
}

static void on_contention_end(void *data, void *lock, int result)
{
	if (READ_ONCE(*contender_slot()) == contention_for(lock))
		WRITE_ONCE(*contender_slot(), 0);
}

/* A wakeup moves a thread that is on no queue, and a sleeper may linger on one. */
static void on_sched_migrate_task(void *data, struct task_struct *task, int to_cpu)
{
	struct kt_migration move = { task_cpu(task), to_cpu };

	if (!kt_awaits_cpu(task) || move.from_cpu == move.to_cpu)
		return;
	guard(irqsave)();
	kt_record_payload(KT_EV_MIGRATE, task->pid, &move, sizeof(move));
}

/* Each exit is attached before its entry, so that nothing is left open. */
struct class_probe kt_wait_probes[] = {
	{ PROBE(hrtimer_expire_exit), KT_CLASS_CORE },
	{ PROBE(hrtimer_expire_entry), KT_CLASS_CORE },
	{ PROBE(timer_expire_exit), KT_CLASS_CORE },
	{ PROBE(timer_expire_entry), KT_CLASS_CORE },
	{ PROBE(contention_end), KT_CLASS_CORE },
	{ PROBE(contention_begin), KT_CLASS_CORE },
	{ PROBE(sched_migrate_task), KT_CLASS_CORE },
	{},
};

static bool is_terminal(dev_t device)
{
	unsigned int major = MAJOR(device);

	return major == TTY_MAJOR || major == TTYAUX_MAJOR ||
	       (major >= UNIX98_PTY_MASTER_MAJOR &&
		major < UNIX98_PTY_SLAVE_MAJOR + UNIX98_PTY_MAJOR_COUNT);
}

/* Another thread may close the file, but RCU keeps it a file, and keeps its inode. */
static enum kt_awaited kind_of_descriptor(unsigned int fd)
{
	const struct file *file = current->files ? files_lookup_fd_raw(current->files, fd) : NULL;
	const struct inode *inode = file ? READ_ONCE(file->f_inode) : NULL;

	if (!inode)
		return KT_AWAITS_UNKNOWN;
	switch (inode->i_mode & S_IFMT) {
	case S_IFIFO:
		return KT_AWAITS_PIPE;
	case S_IFSOCK:
		return KT_AWAITS_SOCKET;
	case S_IFBLK:
		return KT_AWAITS_FILE;
	case S_IFCHR:
		return is_terminal(inode->i_rdev) ? KT_AWAITS_TERMINAL : KT_AWAITS_UNKNOWN;
	case 0:
		return KT_AWAITS_EVENT;
	default:
		/* No storage lies behind /proc/kmsg and its like. */
		return inode->i_sb->s_bdi == &noop_backing_dev_info ? KT_AWAITS_UNKNOWN :
								      KT_AWAITS_FILE;
	}
}

/* Only storage is waited for uninterruptibly. Such a wait in a read of a pipe is for memory. */
static enum kt_awaited choose(enum kt_awaited one, enum kt_awaited other, bool interruptible)
{
	if (!interruptible)
		return one == KT_AWAITS_FILE || other == KT_AWAITS_FILE ? KT_AWAITS_FILE :
									  KT_AWAITS_UNKNOWN;
	if (one == KT_AWAITS_FILE)
		return other;
	return other == one || other == KT_AWAITS_FILE ? one : KT_AWAITS_UNKNOWN;
}

static enum kt_awaited awaited_by_call(bool interruptible)
{
	const struct pt_regs *regs = task_pt_regs(current);
	bool compat = kt_call_is_compat(current);
	enum kt_awaited first, second;
	enum descriptors which;

	if (!kt_is_in_call(regs))
		return KT_AWAITS_UNKNOWN;
	which = descriptors_of[compat][array_index_nospec(kt_call_number(regs), KT_CALL_NUMBERS)];
	if (which == NONE)
		return KT_AWAITS_UNKNOWN;
	first = kind_of_descriptor(*kt_call_arg(regs, compat, 0));
	if (which == FIRST)
		second = first;
	else if (which == FIRST_AND_SECOND)
		second = kind_of_descriptor(*kt_call_arg(regs, compat, 1));
	else
		second = kind_of_descriptor(*kt_call_arg(regs, compat, 2));
	return choose(first, second, interruptible);
}

/* A worker that sleeps in any other way is in the middle of a job. */
static bool is_out_of_work(unsigned int state)
{
	if (!(current->flags & PF_KTHREAD) || current->in_iowait)
		return false;
	if (current->flags & PF_WQ_WORKER)
		return state & TASK_NOLOAD;
	return state & (TASK_NOLOAD | TASK_INTERRUPTIBLE | TASK_PARKED);
}

enum kt_awaited kt_awaited(unsigned int state)
{
	if ((u32)READ_ONCE(*contender_slot()) == current->pid)
		return KT_AWAITS_KERNEL_LOCK;
	if (kt_task_is_kernel(current))
		return is_out_of_work(state) ? KT_AWAITS_WORK : KT_AWAITS_UNKNOWN;
	return awaited_by_call(state & TASK_INTERRUPTIBLE);
}
