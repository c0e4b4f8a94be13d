// SPDX-License-Identifier: GPL-2.0-only
#include <linux/pid_namespace.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "cgroups.h"
#include "lexicon.h"
#include "ranks.h"
#include "tasks.h"

#define FIRST_TABLE_ROOM 1024

void kt_task_identify(struct task_struct *task, const char *name, struct kt_task *identity)
{
	struct pid_namespace *ns;

	*identity = (struct kt_task){
		.tid = task->pid,
		.pid = task->tgid,
		.flags = (kt_task_is_kernel(task) ? KT_TASK_KTHREAD : 0) | kt_rank_flags(task),
		.start_ns = task->start_time,
	};
	strscpy_pad(identity->name, name, sizeof(identity->name));

	guard(rcu)();
	identity->cgroup = kt_cgroup_of(task);
	/* A thread that has been reaped is in no namespace. */
	ns = task_active_pid_ns(task);
	if (ns) {
		identity->ns_tid = __task_pid_nr_ns(task, PIDTYPE_PID, ns);
		identity->ns_pid = __task_pid_nr_ns(task, PIDTYPE_TGID, ns);
		identity->pid_ns = ns->ns.inum;
	}
}

/* Should the layout change, nothing here faults, and what it finds is not the thread's name. */
void kt_task_keep_long_name(struct task_struct *task)
{
	const struct kt_kthread_layout *kthread = task->worker_private;
	const size_t short_len = TASK_COMM_LEN - 1;
	char name[KT_NAME_BYTES] = "";
	const char *full_name;

	if (!(task->flags & PF_KTHREAD) || strnlen(task->comm, short_len) < short_len ||
	    get_kernel_nofault(full_name, &kthread->full_name))
		return;
	for (size_t i = 0; i < sizeof(name) - 1; i++)
		if (get_kernel_nofault(name[i], full_name + i) || !name[i])
			break;
	if (name[short_len] && !strncmp(name, task->comm, short_len))
		kt_lexicon_add_thread(task->pid, name);
}

struct pid *kt_next_pid(int *tid)
{
	struct pid *pid = find_ge_pid(*tid, &init_pid_ns);

	if (pid)
		*tid = pid_nr(pid) + 1;
	return pid;
}

static bool keep_next_long_name(int *tid)
{
	struct task_struct *task;
	struct pid *pid;

	guard(rcu)();
	pid = kt_next_pid(tid);
	task = pid_task(pid, PIDTYPE_PID);
	if (task)
		kt_task_keep_long_name(task);
	return pid;
}

void kt_tasks_keep_long_names(void)
{
	for (int tid = 1; keep_next_long_name(&tid);)
		cond_resched();
}

/* Preemption leaves any state behind. */
static bool is_runnable(const struct task_struct *task)
{
	unsigned int state = READ_ONCE(task->__state);

	return state == TASK_RUNNING || state == TASK_WAKING || kt_awaits_cpu(task);
}

static bool describe(struct task_struct *task, struct kt_task_entry *entry)
{
	struct pt_regs regs;

	if (!task || READ_ONCE(task->__state) == TASK_DEAD)
		return false;
	/* We cannot pin the stack, and it goes as soon as the thread dies. */
	if (copy_from_kernel_nofault(&regs, task_pt_regs(task), sizeof(regs)))
		memset(&regs, 0xff, sizeof(regs)); /* call number -1 */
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
	pid = kt_next_pid(tid);
	if (!pid)
		return false;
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
			entries = kvmalloc_array(room, sizeof(*table->entries),
						 GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);
			if (!entries)
				return -ENOMEM;
			memcpy(entries, table->entries, table->count * sizeof(*table->entries));
			kvfree(table->entries);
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
