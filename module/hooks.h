/* SPDX-License-Identifier: GPL-2.0-only */
/* The sources of events: the patch's hooks or what stands in for them, and tracepoints. */
#ifndef KT_HOOKS_H
#define KT_HOOKS_H

#include "probe.h"
#include "recorder.h"
#include "tasks.h"

/* The classes whose entries and single events are recorded, and those whose exits are. */
struct kt_sources {
	u32 entries;
	u32 exits;
};

/* At load and unload. */
int kt_probes_find(void);
void kt_hooks_remove(void);

/* For each session. A handler may be running until the next RCU grace period. */
int kt_hooks_set(struct kt_sources on);
void kt_hooks_enable(void);
void kt_hooks_disable(void);
int kt_probes_set(struct kt_sources on);
int kt_gpu_probes_set(bool on);

/* Hold the session's lock. Has each entry to the scheduler call @also too, unless that is NULL. */
int kt_hooks_at_sched_enter(void (*also)(void));

/* Those that stand in for hooks. */
extern struct class_probe kt_hook_probes[];

/*
 * Around the record of a switch. With no hooks in the scheduler, its span is only this much, but
 * readers still learn from its exit where the next thread is.
 */
static __always_inline void kt_switch_begins(void)
{
	if (KT_FROM_TRACEPOINTS)
		kt_record(KT_EV_SCHED, 0);
}

static __always_inline void kt_switch_ends(struct task_struct *next)
{
	if (KT_FROM_TRACEPOINTS)
		kt_record(KT_EV_SCHED_EXIT, kt_task_context(next, task_pt_regs(next)));
}

#endif
