// SPDX-License-Identifier: GPL-2.0-only
#include <linux/fs.h>
#include <linux/fs_struct.h>
#include <linux/namei.h>
#include <linux/pid_namespace.h>
#include <linux/sched/task.h>

#include "perf_map.h"

static bool get_root(const struct kt_process_identity *process, struct path *root)
{
	struct task_struct *task;
	bool found;

	guard(rcu)();
	task = pid_task(find_pid_ns(process->pid, &init_pid_ns), PIDTYPE_PID);
	if (!task || task->start_boottime != process->start_ns)
		return false;
	task_lock(task);
	found = task->fs;
	if (found)
		get_fs_root(task->fs, root);
	task_unlock(task);
	return found;
}

/*
 * The process has written the file, which leaves its path in the cache. A proper lookup would
 * ask the file system, and that may be a user's, or dead.
 */
static bool step_down(struct path *path, const char *name)
{
	struct qstr key = QSTR_INIT(name, strlen(name));
	struct dentry *child = d_can_lookup(path->dentry) ? d_hash_and_lookup(path->dentry, &key) :
							    NULL;

	if (IS_ERR_OR_NULL(child))
		return false;
	dput(path->dentry);
	path->dentry = child;
	while (d_mountpoint(path->dentry) && follow_down_one(path))
		cond_resched();
	return true;
}

struct file *kt_perf_map_open(const struct kt_process_identity *process)
{
	char name[sizeof("perf-4294967295.map")];
	struct file *file = NULL;
	struct path path;

	if (!get_root(process, &path))
		return NULL;
	snprintf(name, sizeof(name), "perf-%u.map", process->ns_pid);
	if (step_down(&path, "tmp") && step_down(&path, name) && d_is_reg(path.dentry))
		file = dentry_open(&path, O_PATH, current_cred());
	path_put(&path);
	return IS_ERR(file) ? NULL : file;
}
