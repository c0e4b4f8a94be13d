// SPDX-License-Identifier: GPL-2.0-only
#include <linux/backing-dev.h>
#include <linux/fdtable.h>
#include <linux/major.h>
#include <linux/nospec.h>
#include <trace/events/lock.h>
#include <trace/events/sched.h>
#include <trace/events/timer.h>
#include <asm/unistd.h>
#include <asm/unistd_32_ia32.h>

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

static const struct {
	u16 native;
	u16 compat;
	enum descriptors which;
} calls[] = {
	{ __NR_read, __NR_ia32_read, FIRST },
	{ __NR_readv, __NR_ia32_readv, FIRST },
	{ __NR_pread64, __NR_ia32_pread64, FIRST },
	{ __NR_preadv, __NR_ia32_preadv, FIRST },
	{ __NR_preadv2, __NR_ia32_preadv2, FIRST },
	{ __NR_write, __NR_ia32_write, FIRST },
	{ __NR_writev, __NR_ia32_writev, FIRST },
	{ __NR_pwrite64, __NR_ia32_pwrite64, FIRST },
	{ __NR_pwritev, __NR_ia32_pwritev, FIRST },
	{ __NR_pwritev2, __NR_ia32_pwritev2, FIRST },
	{ __NR_vmsplice, __NR_ia32_vmsplice, FIRST },
	{ __NR_getdents, __NR_ia32_getdents, FIRST },
	{ __NR_getdents64, __NR_ia32_getdents64, FIRST },
	{ __NR_readahead, __NR_ia32_readahead, FIRST },
	{ __NR_fadvise64, __NR_ia32_fadvise64, FIRST },
	{ __NR_fallocate, __NR_ia32_fallocate, FIRST },
	{ __NR_ftruncate, __NR_ia32_ftruncate, FIRST },
	{ __NR_fsync, __NR_ia32_fsync, FIRST },
	{ __NR_fdatasync, __NR_ia32_fdatasync, FIRST },
	{ __NR_syncfs, __NR_ia32_syncfs, FIRST },
	{ __NR_sync_file_range, __NR_ia32_sync_file_range, FIRST },
	{ __NR_connect, __NR_ia32_connect, FIRST },
	{ __NR_accept4, __NR_ia32_accept4, FIRST },
	{ __NR_recvfrom, __NR_ia32_recvfrom, FIRST },
	{ __NR_recvmsg, __NR_ia32_recvmsg, FIRST },
	{ __NR_recvmmsg, __NR_ia32_recvmmsg, FIRST },
	{ __NR_sendto, __NR_ia32_sendto, FIRST },
	{ __NR_sendmsg, __NR_ia32_sendmsg, FIRST },
	{ __NR_sendmmsg, __NR_ia32_sendmmsg, FIRST },
	{ __NR_tee, __NR_ia32_tee, FIRST_AND_SECOND },
	{ __NR_sendfile, __NR_ia32_sendfile, FIRST_AND_SECOND },
	{ __NR_splice, __NR_ia32_splice, FIRST_AND_THIRD },
	{ __NR_copy_file_range, __NR_ia32_copy_file_range, FIRST_AND_THIRD },
	/* Each of these has a second number in just one of the tables. */
	{ __NR_accept, __NR_ia32_accept4, FIRST },
	{ __NR_sendfile, __NR_ia32_sendfile64, FIRST_AND_SECOND },
};

static u8 descriptors_of[2][KT_CALL_NUMBERS] __read_mostly; /* by whether compat, and number */

void kt_waits_reset(void)
{
	unsigned int cpu;

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		descriptors_of[false][calls[i].native] = calls[i].which;
		descriptors_of[true][calls[i].compat] = calls[i].which;
	}
	memset(contenders, 0, sizeof(contenders));
	for_each_possible_cpu(cpu)
		memset(per_cpu_ptr(&kt_timer_hosts, cpu), 0, sizeof(kt_timer_hosts));
}

static void set_timer_host(struct task_struct *host)
{
	raw_cpu_write(kt_timer_hosts[interrupt_context_level()], host);
}

static void on_hrtimer_expire_entry(void *data, struct hrtimer *timer, ktime_t *now)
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

	if (!READ_ONCE(task->on_rq) || task->se.sched_delayed || move.from_cpu == move.to_cpu)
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
	bool compat = current_thread_info()->status & TS_COMPAT;
	enum kt_awaited first, second;
	enum descriptors which;

	if (!kt_is_in_call(regs))
		return KT_AWAITS_UNKNOWN;
	which = descriptors_of[compat][array_index_nospec(regs->orig_ax, KT_CALL_NUMBERS)];
	if (which == NONE)
		return KT_AWAITS_UNKNOWN;
	first = kind_of_descriptor(compat ? regs->bx : regs->di);
	if (which == FIRST)
		second = first;
	else if (which == FIRST_AND_SECOND)
		second = kind_of_descriptor(compat ? regs->cx : regs->si);
	else
		second = kind_of_descriptor(regs->dx);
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
