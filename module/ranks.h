/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Processes' ranks in a training job: RANK, or else RANK_ID, in the environment that they were
 * started with; or else the KUTRACE_RANK of "kutrace record --job". Nothing else of it is kept.
 */
#ifndef KT_RANKS_H
#define KT_RANKS_H

#include <linux/sched.h>

/* Before the probes are attached, and after. The second sleeps, but waits for no process. */
void kt_ranks_reset(void);
void kt_ranks_list(void);

/* In the probes of a birth and of an exec. */
void kt_ranks_inherit(const struct task_struct *child);
void kt_ranks_exec(void);

/* The rank's part of kt_task.flags. Any context. */
u32 kt_rank_flags(const struct task_struct *task);

#endif
