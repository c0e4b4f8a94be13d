/* SPDX-License-Identifier: GPL-2.0-only */
/* The sources of events: the patch's hooks, and the kernel's tracepoints. */
#ifndef KT_HOOKS_H
#define KT_HOOKS_H

#include "probe.h"

/* The classes whose entries and single events are recorded, and those whose exits are. */
struct kt_sources {
	u32 entries;
	u32 exits;
};

/* At load and unload. */
int kt_probes_find(void);
void kt_hooks_remove(void);

/* For each session. A handler may be running until the next RCU grace period. */
void kt_hooks_set(struct kt_sources on);
void kt_hooks_enable(void);
void kt_hooks_disable(void);
int kt_probes_set(struct kt_sources on);
int kt_gpu_probes_set(bool on);

/* Hold the session's lock. Has each entry to the scheduler call @also too, unless that is NULL. */
void kt_hooks_at_sched_enter(void (*also)(void));

#endif
