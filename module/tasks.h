/* SPDX-License-Identifier: GPL-2.0-only */
/* Who threads are, and where. */
#ifndef KT_TASKS_H
#define KT_TASKS_H

#include <linux/sched/task_stack.h>

#include "arch.h"
#include "sources.h"
#include "uapi/kutrace_ioctl.h"

struct kt_task_table {
	struct kt_task_entry *entries;
	size_t count;
};

/* Any context but NMI; takes no lock. */
void kt_task_identify(struct task_struct *task, const char *name, struct kt_task *identity);

/*
 * A kernel thread's whole name goes to the lexicon as the thread exits or the session stops.
 * The first is for any context but NMI, and the second may sleep.
 */
void kt_task_keep_long_name(struct task_struct *task);
void kt_tasks_keep_long_names(void);

/* RCU is held. Returns the first pid from *@tid on, or NULL, and moves past it. */
struct pid *kt_next_pid(int *tid);

/* Lists every thread while they go on running. Returns 0 or -ENOMEM; free it either way. */
int kt_task_table_take(struct kt_task_table *table);
void kt_task_table_free(struct kt_task_table *table);

static __always_inline bool kt_task_is_kernel(const struct task_struct *task)
{
	return task->flags & (PF_KTHREAD | PF_USER_WORKER);
}

/* @regs are those of the thread's entry into the kernel. */
static __always_inline u32 kt_task_context(struct task_struct *task, const struct pt_regs *regs)
{
	bool compat = kt_call_is_compat(task);

	if (kt_task_is_kernel(task))
		return KT_CONTEXT_KTHREAD;
	/* No return would ever end the call. */
	if (unlikely(kt_classes_off & KT_CLASS_SYSCALLS))
		return KT_CONTEXT_USER;
	/* Nor would any tracepoint end the work before a return to user mode. */
	if (!kt_is_in_call(regs))
		return KT_FROM_TRACEPOINTS ? KT_CONTEXT_USER : KT_CONTEXT_KERNEL;
	return (compat ? KT_EV_COMPAT_CALL : KT_EV_CALL) + kt_call_number(regs);
}

static __always_inline u32 kt_current_context(void)
{
	return kt_task_context(current, task_pt_regs(current));
}

#endif
