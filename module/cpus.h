/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The CPUs' own condition: frequency, idle states and stolen time. Each CPU restates its frequency
 * at its ticks, so any part of a trace has it, and no idle or isolated CPU is woken for that.
 */
#ifndef KT_CPUS_H
#define KT_CPUS_H

#include "probe.h"

extern struct class_probe kt_cpu_probes[];

/* Once the probes of KT_CLASS_IDLE are attached. Sleeps. */
void kt_cpus_start(void);

/* Records the frequency of every CPU that has a known one. Sleeps. */
void kt_cpus_announce(void);

/* After a timer: preemption is off, and this is no NMI. */
void kt_cpus_poll(void);

#endif
