/* SPDX-License-Identifier: GPL-2.0-only */
/* Ticks: the CPU's counter where the kernel trusts it, and otherwise the kernel's clock. */
#ifndef KT_CLOCK_H
#define KT_CLOCK_H

#include "kernel.h"
#include "uapi/kutrace_ioctl.h"

/* Whether ticks are kt_counter_ticks(). Constant during a session. */
extern bool kt_clock_is_counter;

/* Chooses the clock for a new session, and describes it in @status. */
void kt_clock_choose(struct kt_status *status);

/* Any context. */
u64 kt_clock_ticks(void);

u64 kt_clock_ticks_to_ns(u64 ticks);
u64 kt_clock_ns_to_ticks(u64 ns);

void kt_clock_sample(struct kt_clocks *clocks);

/* The kernel may lose faith in the counter at any time, and tells no module. */
bool kt_clock_went_bad(void);

#endif
