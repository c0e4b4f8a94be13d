/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The daemon's rules, judged where their events happen, so that it need not read the trace.
 * A hit only leaves an alert, which the daemon comes to take.
 */
#ifndef KT_WATCH_H
#define KT_WATCH_H

#include <linux/jump_label.h>

#include "uapi/kutrace_ioctl.h"

struct cgroup;
struct task_struct;

/* These sleep. @owner tells the open files apart. */
int kt_watch_arm(const void *owner, const struct kt_array *rules);
int kt_watch_give_alerts(const void *owner, const struct kt_array *room);
void kt_watch_disarm(const void *owner);

/* As a session starts, once it has its clock. */
void kt_watch_reset(void);

/* All below: any context but NMI, without waiting. @task may be NULL. */
void kt_watch_event(enum kt_rule_kind kind, struct task_struct *task, const char *text,
		    size_t bytes);
void kt_watch_mark(const char *text, size_t bytes, bool is_recorded);
void kt_watch_throttle(struct cgroup *cgroup, int cpu, bool throttled);

DECLARE_STATIC_KEY_FALSE(kt_run_queue_key);

static __always_inline bool kt_watches_run_queues(void)
{
	return static_branch_unlikely(&kt_run_queue_key);
}

/* Only if the above. The first is safe in an NMI too. @preempted is NULL if it blocked. */
void kt_watch_wakeup(const struct task_struct *task);
void kt_watch_switch(const struct task_struct *preempted, struct task_struct *next);

#endif
