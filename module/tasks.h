/* SPDX-License-Identifier: GPL-2.0-only */
/* Who threads are, and where. */
#ifndef KT_TASKS_H
#define KT_TASKS_H

#include <linux/sched/task_stack.h>

#include "uapi/kutrace_ioctl.h"

struct kt_task_table {
	struct kt_task_entry *entries;
	size_t count;
};

/* Any context but NMI; takes no lock. */
void kt_task_identify(struct task_struct *task, const char *name, struct kt_task *identity);

/* Lists every thread while they go on running. Returns 0 or -ENOMEM; free it either way. */
int kt_task_table_take(struct kt_task_table *table);
void kt_task_table_free(struct kt_task_table *table);

static __always_inline bool kt_task_is_kernel(const struct task_struct *task)
{
	return task->flags & (PF_KTHREAD | PF_USER_WORKER);
}

/* @orig_ax is the call by which @task entered the kernel, or -1 after a trap or interrupt. */
static __always_inline u32 kt_task_context(struct task_struct *task, unsigned long orig_ax)
{
	if (kt_task_is_kernel(task))
		return KT_CONTEXT_KTHREAD;
	if (orig_ax >= KT_CALL_NUMBERS)
		return KT_CONTEXT_KERNEL;
	return (task_thread_info(task)->status & TS_COMPAT ? KT_EV_COMPAT_CALL : KT_EV_CALL) +
	       orig_ax;
}

static __always_inline u32 kt_current_context(void)
{
	return kt_task_context(current, task_pt_regs(current)->orig_ax);
}

#endif
