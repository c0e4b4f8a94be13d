/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * All that differs between versions of Linux. Kbuild includes this before every source file.
 * Those are written for 6.12, so most of it gives that version's names to the others.
 */
#ifndef KT_COMPAT_H
#define KT_COMPAT_H

#include <linux/version.h>

#define KT_LINUX_IS(major, minor) (LINUX_VERSION_CODE >> 8 == KERNEL_VERSION(major, minor, 0) >> 8)
#define KT_LINUX_FROM(major, minor, fix) (LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, fix))

/*
 * No compiler checks what the module assumes of locks and lifetimes, so a version that nobody
 * has read and run is refused. Before 6.1.130, mark_victim does not pass its task.
 */
#if defined(CONFIG_X86_64)
#if !(KT_LINUX_IS(6, 1) && KT_LINUX_FROM(6, 1, 130)) && !KT_LINUX_IS(6, 12) && !KT_LINUX_IS(7, 3)
#error "kutrace supports Linux 6.1 (from 6.1.130), 6.12 and 7.3. Build for one of those, or see docs/porting.md"
#endif
#elif defined(CONFIG_ARM64)
#if !KT_LINUX_IS(6, 12)
#error "On arm64, kutrace supports Linux 6.12. Build for that, or see docs/porting.md"
#endif
#else
#error "kutrace supports x86-64 and arm64. For another architecture, see docs/porting.md"
#endif

#ifndef CONFIG_TRACEPOINTS
#error "kutrace needs a kernel with tracepoints. Enable CONFIG_FTRACE and CONFIG_FTRACE_SYSCALLS"
#endif

#include <linux/completion.h>
#include <linux/fs.h>
#include <linux/mm.h>
#include <linux/namei.h>
#include <linux/sched/task_stack.h>
#include <linux/tracepoint.h>
#include <linux/uio.h>
#include <linux/workqueue.h>

/* Names */

#if KT_LINUX_FROM(6, 12, 0)
#include <drm/drm_accel.h>

#define KT_TICK_FUNCTION "tick_nohz_handler"
#else
#define KT_TICK_FUNCTION "tick_sched_timer"

/* Nothing has these two numbers yet. */
#define ACCEL_MAJOR 261
#define POSTED_MSI_NOTIFICATION_VECTOR 0xeb

#ifndef PF_USER_WORKER
#define PF_USER_WORKER PF_IO_WORKER
#endif

/* Macros, so that a stable release may bring its own. */
#define inode_get_mtime(inode) ((inode)->i_mtime)
#define get_user_pages_remote(mm, start, count, flags, pages, locked) \
	get_user_pages_remote(mm, start, count, flags, pages, NULL, locked)
#define import_ubuf kt_import_ubuf
#define vm_flags_mod kt_vm_flags_mod

static inline int kt_import_ubuf(int direction, void __user *data, size_t bytes,
				 struct iov_iter *iter)
{
	if (!access_ok(data, bytes))
		return -EFAULT;
	iov_iter_ubuf(iter, direction, data, bytes);
	return 0;
}

static inline void kt_vm_flags_mod(struct vm_area_struct *vma, vm_flags_t set, vm_flags_t clear)
{
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
}
#endif

#if KT_LINUX_FROM(7, 3, 0)
#define d_hash_and_lookup(folder, name) try_lookup_noperm(name, folder)
#define HIGH_RES_NSEC 1
#define rdmsrl_safe rdmsrq_safe
#define system_unbound_wq system_dfl_wq
#endif

/* Tracepoints. Probes use none of the parameters that differ. */

#define KT_HAS_IPI_TRACEPOINTS KT_LINUX_FROM(6, 12, 0)

#if KT_LINUX_FROM(7, 3, 0)
#define KT_NEWTASK_PROTO struct task_struct *task, u64 clone_flags
#define KT_EXIT_PROTO struct task_struct *task, bool group_dead
#define KT_HRTIMER_PROTO struct hrtimer *timer, ktime_t now
#define KT_RECLAIM_BEGIN_PROTO gfp_t flags, int order, struct mem_cgroup *memcg
#define KT_RECLAIM_END_PROTO unsigned long pages, struct mem_cgroup *memcg

#define KT_DRM_JOB_QUEUE "drm_sched_job_queue"
#define KT_DRM_JOB_HOLD "drm_sched_job_unschedulable"
#define KT_DRM_JOB_RUN "drm_sched_job_run"
#define KT_DRM_JOB_DONE "drm_sched_job_done"
#else
#define KT_NEWTASK_PROTO struct task_struct *task, unsigned long clone_flags
#define KT_EXIT_PROTO struct task_struct *task
#define KT_HRTIMER_PROTO struct hrtimer *timer, ktime_t *now
#define KT_RECLAIM_BEGIN_PROTO int order, gfp_t flags
#define KT_RECLAIM_END_PROTO unsigned long pages

#define KT_DRM_JOB_QUEUE "drm_sched_job"
#define KT_DRM_JOB_HOLD "drm_sched_job_wait_dep"
#define KT_DRM_JOB_RUN "drm_run_job"
#define KT_DRM_JOB_DONE "drm_sched_process_job"
#endif

/*
 * Waits for running probes, and for code that has interrupts off. From 7.3 on a probe can be
 * preempted, and the wait for those promises nothing about the rest.
 */
static inline void kt_wait_for_handlers(void)
{
	tracepoint_synchronize_unregister();
	if (KT_LINUX_FROM(7, 3, 0))
		synchronize_rcu();
}

/* Threads */

/* A sleeper may linger on its run queue, from 6.12 on. */
static __always_inline bool kt_awaits_cpu(const struct task_struct *task)
{
#if KT_LINUX_FROM(7, 3, 0)
	if (READ_ONCE(task->is_blocked))
		return false;
#endif
#if KT_LINUX_FROM(6, 12, 0)
	if (READ_ONCE(task->se.sched_delayed))
		return false;
#endif
	return READ_ONCE(task->on_rq);
}

/* The kernel exports neither this structure of kernel/kthread.c nor its getter. */
struct kt_kthread_layout {
	unsigned long flags;
	unsigned int cpu;
#if KT_LINUX_FROM(7, 3, 0)
	unsigned int node;
	int started;
#endif
	int result;
	int (*threadfn)(void *data);
	void *data;
	struct completion parked;
	struct completion exited;
#ifdef CONFIG_BLK_CGROUP
	void *blkcg_css;
#endif
	const char *full_name;
};

/* Mappings. Without this option, which 6.1 lacks, RCU does not keep them in memory. */

#ifdef CONFIG_PER_VMA_LOCK
/* For a mapping that was found in @mm under RCU. From 7.3 on, another may have its memory. */
static inline bool kt_vma_is_in(const struct vm_area_struct *vma, const struct mm_struct *mm)
{
#if KT_LINUX_FROM(7, 3, 0)
	return refcount_read(&vma->vm_refcnt) && READ_ONCE(vma->vm_mm) == mm;
#else
	return !READ_ONCE(vma->detached);
#endif
}
#endif

#endif
