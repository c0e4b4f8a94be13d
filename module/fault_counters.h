/* SPDX-License-Identifier: GPL-2.0-only */
/* The ends of page faults, on a kernel without the patch. */
#ifndef KT_FAULT_COUNTERS_H
#define KT_FAULT_COUNTERS_H

#include <linux/types.h>

/* Hold the session's lock. Only turning them on can fail, and they must then be turned off. */
int kt_fault_counters_set(bool on);

#endif
