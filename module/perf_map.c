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

struct file *kt_perf_map_open(const struct kt_process_identity *process)
{
	char name[sizeof("tmp/perf-4294967295.map")];
	struct file *file = NULL;
	struct path root, path;

	if (!get_root(process, &root))
		return NULL;
	snprintf(name, sizeof(name), "tmp/perf-%u.map", process->ns_pid);
	/* The process has written the file, which leaves its name in the cache. */
	if (!vfs_path_lookup(root.dentry, root.mnt, name, LOOKUP_CACHED | LOOKUP_NO_SYMLINKS,
			     &path)) {
		if (d_is_reg(path.dentry))
			file = dentry_open(&path, O_PATH, current_cred());
		path_put(&path);
	}
	path_put(&root);
	return IS_ERR(file) ? NULL : file;
}
