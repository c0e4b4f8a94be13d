/* SPDX-License-Identifier: GPL-2.0-only */
/* Evidence of why threads wait: what they block on, and whether a timer wakes them. */
#ifndef KT_WAITS_H
#define KT_WAITS_H

#include <linux/percpu.h>
#include <linux/preempt.h>
#include <linux/sched.h>

#include "probe.h"
#include "uapi/kutrace_event.h"

extern struct class_probe kt_wait_probes[];

/* Once, as the module loads. */
void kt_waits_init(void);

/* While no probe is attached. */
void kt_waits_reset(void);

/* What the running thread is about to block on, in @state. Interrupts are off. */
enum kt_awaited kt_awaited(unsigned int state);

/* For each level of interrupt, the thread on whose stack a timer's function runs, or NULL. */
DECLARE_PER_CPU(struct task_struct *, kt_timer_hosts[KT_WAKEUP_LEVEL_MASK + 1]);

/* PREEMPT_RT counts softirqs in the thread, where interrupt_context_level() does not look. */
static __always_inline u32 kt_interrupt_level(void)
{
	return interrupt_context_level() ?: IS_ENABLED(CONFIG_PREEMPT_RT) && in_serving_softirq();
}

/* The running code's level, with KT_WAKEUP_TIMER. Any context; preemption is off. */
static __always_inline u32 kt_waker_level(void)
{
	u32 level = kt_interrupt_level();

	return level | (raw_cpu_read(kt_timer_hosts[level]) == current ? KT_WAKEUP_TIMER : 0);
}

#endif
