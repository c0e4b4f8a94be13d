// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cgroup.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "tasks.h"

#define FIRST_TABLE_ROOM 1024

void kt_task_identify(struct task_struct *task, const char *name, struct kt_task *identity)
{
	struct pid_namespace *ns;

	*identity = (struct kt_task){
		.tid = task->pid,
		.pid = task->tgid,
		.flags = kt_task_is_kernel(task) ? KT_TASK_KTHREAD : 0,
		.start_ns = task->start_time,
	};
	strscpy_pad(identity->name, name, sizeof(identity->name));

	guard(rcu)();
#ifdef CONFIG_CGROUPS
	identity->cgroup = cgroup_id(task_dfl_cgroup(task));
#endif
	/* A thread that has been reaped is in no namespace. */
	ns = task_active_pid_ns(task);
	if (ns) {
		identity->ns_tid = __task_pid_nr_ns(task, PIDTYPE_PID, ns);
		identity->ns_pid = __task_pid_nr_ns(task, PIDTYPE_TGID, ns);
		identity->pid_ns = ns->ns.inum;
	}
}

/* Preemption leaves any state behind, and a sleeper may linger on its run queue. */
static bool is_runnable(const struct task_struct *task)
{
	unsigned int state = READ_ONCE(task->__state);

	return state == TASK_RUNNING || state == TASK_WAKING ||
	       (READ_ONCE(task->on_rq) && !READ_ONCE(task->se.sched_delayed));
}

static bool describe(struct task_struct *task, struct kt_task_entry *entry)
{
	struct pt_regs regs;

	if (!task || READ_ONCE(task->__state) == TASK_DEAD)
		return false;
	/* We cannot pin the stack, and it goes as soon as the thread dies. */
	if (copy_from_kernel_nofault(&regs, task_pt_regs(task), sizeof(regs)))
		regs = (struct pt_regs){ .orig_ax = -1UL };
	kt_task_identify(task, task->comm, &entry->task);
	entry->state = is_runnable(task) ? KT_STATE_RUNNABLE : KT_STATE_BLOCKED;
	entry->context = kt_task_context(task, &regs);
	return true;
}

/* Adds the first thread from *@tid on, and moves past it. Returns false after the last. */
static bool add_next(struct kt_task_table *table, int *tid)
{
	struct pid *pid;

	guard(rcu)();
	pid = find_ge_pid(*tid, &init_pid_ns);
	if (!pid)
		return false;
	*tid = pid_nr(pid) + 1;
	table->count += describe(pid_task(pid, PIDTYPE_PID), &table->entries[table->count]);
	return true;
}

int kt_task_table_take(struct kt_task_table *table)
{
	size_t room = 0;
	int tid = 1;

	do {
		cond_resched();
		if (table->count == room) {
			void *entries;

			room = max_t(size_t, 2 * room, FIRST_TABLE_ROOM);
			entries = kvrealloc(table->entries, room * sizeof(*table->entries),
					    GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
			if (!entries)
				return -ENOMEM;
			table->entries = entries;
		}
	} while (add_next(table, &tid));
	return 0;
}

void kt_task_table_free(struct kt_task_table *table)
{
	kvfree(table->entries);
	*table = (struct kt_task_table){};
}
