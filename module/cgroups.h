/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The paths of cgroups, and threads' moves between them. Only one hierarchy counts: that of v2,
 * unless the CPU controller is in one of v1.
 *
 * Cgroups come and go for as long as a daemon runs, so their paths are in a ring of their own.
 * One is added as it is made and as it is removed, and all that live are added again before the
 * ring goes round. So it always has those, and the latest of the removed.
 */
#ifndef KT_CGROUPS_H
#define KT_CGROUPS_H

#include "probe.h"
#include "uapi/kutrace_ioctl.h"

extern struct class_probe kt_cgroup_probes[];

/* RCU is held. 0 if the kernel has no cgroups. */
u64 kt_cgroup_of(struct task_struct *task);

/* Hold the session's lock. The first is for before the probes are attached, and can fail. */
int kt_cgroups_create(void);
void kt_cgroups_list(void);
int kt_cgroups_copy(struct kt_read *request);
void kt_cgroups_free(void);

#endif
