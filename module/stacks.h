/* SPDX-License-Identifier: GPL-2.0-only */
/* The sample at each tick, and the stacks at samples and switches. */
#ifndef KT_STACKS_H
#define KT_STACKS_H

#include <linux/types.h>

/* At load and unload. */
int kt_stacks_init(void);
void kt_stacks_exit(void);

/*
 * Hold the session's lock, and have the origins. @flags are those of KT_SESSION_ANY_STACKS.
 * Only turning samples on can fail. A handler may be running until the next RCU grace period.
 */
int kt_stacks_set(bool samples, u32 flags);

#endif
