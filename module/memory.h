/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reclaim, compaction, and which page faults are major.
 *
 * A fault is major if its thread's count of those rose during it. Each CPU keeps the count that
 * its thread had at the fault's entry or at its switch in, whichever came later.
 */
#ifndef KT_MEMORY_H
#define KT_MEMORY_H

#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/uaccess.h>

#include "probe.h"
#include "uapi/kutrace_event.h"

#define KT_UNREPORTED_SLOTS 1024

extern struct class_probe kt_memory_probes[];

/* Once the hooks are attached. Sleeps. */
void kt_memory_start(void);

DECLARE_PER_CPU(unsigned long, kt_major_faults);

/* By tid: threads that left a CPU after their count rose, and before their fault's exit. */
extern pid_t kt_unreported_majors[KT_UNREPORTED_SLOTS];

/* All below: interrupts off, not in NMI. A fault that may not sleep can nest in one that did. */
static __always_inline void kt_fault_begins(void)
{
	if (likely(!pagefault_disabled()))
		raw_cpu_write(kt_major_faults, current->maj_flt);
}

static __always_inline u32 kt_fault_ends(void)
{
	if (likely(current->maj_flt == raw_cpu_read(kt_major_faults)) || pagefault_disabled())
		return 0;
	raw_cpu_write(kt_major_faults, current->maj_flt);
	return KT_FAULT_MAJOR;
}

static __always_inline void kt_faults_switch(const struct task_struct *prev,
					     const struct task_struct *next)
{
	pid_t *next_slot = &kt_unreported_majors[(u32)next->pid % KT_UNREPORTED_SLOTS];
	unsigned long count = next->maj_flt;

	if (unlikely(prev->maj_flt != raw_cpu_read(kt_major_faults)))
		WRITE_ONCE(kt_unreported_majors[(u32)prev->pid % KT_UNREPORTED_SLOTS], prev->pid);
	if (unlikely(count && READ_ONCE(*next_slot) == next->pid)) {
		WRITE_ONCE(*next_slot, 0);
		count--;
	}
	raw_cpu_write(kt_major_faults, count);
}

#endif
