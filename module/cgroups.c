// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cgroup.h>
#include <linux/log2.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "cgroups.h"

#ifdef CONFIG_CGROUPS
#include <trace/events/cgroup.h>

#define LEAST_ROOM 16384
#define MOST_ROOM 262144
#define SHARES 4 /* the living take one, and are listed again after each one of changes */

static DEFINE_RAW_SPINLOCK(lock); /* guards the ring's contents, and the two counts */
static struct kt_name *ring;
static size_t room; /* a power of two */
static u64 added;
static size_t changed; /* since the last listing */

/* RCU is held. */
static struct cgroup *cgroup_of(struct task_struct *task)
{
#ifdef CONFIG_CGROUP_SCHED
	struct cgroup *limiter = task_cgroup(task, cpu_cgrp_id);

	if (limiter->root != &cgrp_dfl_root)
		return limiter;
#endif
	return task_dfl_cgroup(task);
}

u64 kt_cgroup_of(struct task_struct *task)
{
	return cgroup_id(cgroup_of(task));
}

static bool counts(const struct cgroup *cgroup)
{
	guard(rcu)();
	return cgroup->root == cgroup_of(&init_task)->root;
}

static void list_again(struct work_struct *work)
{
	kt_cgroups_list();
}

static DECLARE_WORK(listing, list_again);

/* A path that fills the buffer may have been cut, and would pass for another. */
static size_t pieces_of(const char *path)
{
	size_t bytes = strlen(path) + 1;

	return bytes < KT_CGROUP_PATH_BYTES ? DIV_ROUND_UP(bytes, KT_NAME_BYTES) : 0;
}

/* Returns whether it is time to list the living again. */
static bool add(struct cgroup *cgroup, const char *path, bool is_change)
{
	size_t pieces = pieces_of(path);
	unsigned long flags;
	bool is_time;

	raw_spin_lock_irqsave(&lock, flags);
	for (size_t i = 0; i < pieces; i++) {
		struct kt_name *piece = &ring[added++ & (room - 1)];
		const char *text = path + i * KT_NAME_BYTES;

		piece->space = KT_NAME_CGROUP | i << KT_NAME_PIECE_SHIFT;
		piece->number = cgroup_id(cgroup);
		memcpy_and_pad(piece->text, KT_NAME_BYTES, text, strnlen(text, KT_NAME_BYTES), 0);
	}
	changed += is_change ? pieces : 0;
	is_time = changed >= room / SHARES;
	if (is_time)
		changed = 0;
	raw_spin_unlock_irqrestore(&lock, flags);
	return is_time;
}

/* Returns how many pieces the living take. One walk runs at a time. */
static size_t walk(bool adds)
{
	static char path[KT_CGROUP_PATH_BYTES];
	struct cgroup_subsys_state *css;
	size_t pieces = 0;

	guard(rcu)();
	css_for_each_descendant_pre(css, &cgroup_of(&init_task)->root->cgrp.self) {
		if (!(css->flags & CSS_ONLINE) || cgroup_path(css->cgroup, path, sizeof(path)) < 0)
			continue;
		pieces += pieces_of(path);
		if (adds)
			add(css->cgroup, path, false);
	}
	return pieces;
}

int kt_cgroups_create(void)
{
	room = roundup_pow_of_two(clamp_t(size_t, SHARES * walk(false), LEAST_ROOM, MOST_ROOM));
	ring = kvmalloc_array(room, sizeof(*ring), GFP_KERNEL | __GFP_NOWARN);
	added = 0;
	changed = 0;
	return ring ? 0 : -ENOMEM;
}

void kt_cgroups_list(void)
{
	static DEFINE_MUTEX(walking);

	guard(mutex)(&walking);
	walk(true);
}

void kt_cgroups_free(void)
{
	cancel_work_sync(&listing);
	kvfree(ring);
	ring = NULL;
}

/* Takes the piece at *@position or else the oldest, and moves past it. */
static bool take(u64 *position, struct kt_name *piece)
{
	bool has_more;

	raw_spin_lock_irq(&lock);
	has_more = *position < added;
	if (has_more) {
		*position = added - min_t(u64, added - *position, room);
		*piece = ring[(*position)++ & (room - 1)];
	}
	raw_spin_unlock_irq(&lock);
	return has_more;
}

int kt_cgroups_copy(struct kt_read *request)
{
	struct kt_name __user *to = u64_to_user_ptr(request->items);
	struct kt_name piece;
	u32 count;

	for (count = 0; count < request->count && take(&request->first, &piece); count++) {
		if (copy_to_user(to + count, &piece, sizeof(piece)))
			return -EFAULT;
		cond_resched();
	}
	request->count = count;
	return 0;
}

static void on_cgroup_mkdir(void *data, struct cgroup *cgroup, const char *path)
{
	if (counts(cgroup) && add(cgroup, path, true))
		queue_work(system_unbound_wq, &listing);
}

static void on_cgroup_rmdir(void *data, struct cgroup *cgroup, const char *path)
{
	on_cgroup_mkdir(data, cgroup, path);
}

static void on_cgroup_attach_task(void *data, struct cgroup *cgroup, const char *path,
				  struct task_struct *task, bool whole_process)
{
	struct task_struct *thread;

	if (!counts(cgroup))
		return;
	if (!whole_process) {
		kt_record_task(KT_TASK_MOVE, task, task->comm);
		return;
	}
	guard(rcu)();
	for_each_thread(task, thread)
		if (!(thread->flags & PF_EXITING))
			kt_record_task(KT_TASK_MOVE, thread, thread->comm);
}

struct class_probe kt_cgroup_probes[] = {
	{ PROBE(cgroup_mkdir), KT_CLASS_CORE },
	{ PROBE(cgroup_rmdir), KT_CLASS_CORE },
	{ PROBE(cgroup_attach_task), KT_CLASS_CORE },
	{},
};

#else /* !CONFIG_CGROUPS */

struct class_probe kt_cgroup_probes[] = { {} };

u64 kt_cgroup_of(struct task_struct *task)
{
	return 0;
}

int kt_cgroups_create(void)
{
	return 0;
}

void kt_cgroups_list(void)
{
}

int kt_cgroups_copy(struct kt_read *request)
{
	request->count = 0;
	return 0;
}

void kt_cgroups_free(void)
{
}

#endif
