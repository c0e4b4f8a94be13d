/* SPDX-License-Identifier: GPL-2.0-only */
/* The CPUs' hardware counters, borrowed from perf. docs/counters.md is the guide. */
#ifndef KT_COUNTERS_H
#define KT_COUNTERS_H

#include <linux/types.h>

/*
 * Counts what @flags of KT_SESSION_COUNTERS name, from now on; 0 gives all counters back. It fails
 * as KT_IOC_START does, and then counts what it did before. Hold the session's lock.
 */
int kt_counters_set(u32 flags);

#endif
