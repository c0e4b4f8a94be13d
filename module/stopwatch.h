/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Times intervals by a hashed key, in any context and with no lock. Of some 65,000 that are
 * open at once, the oldest are forgotten.
 */
#ifndef KT_STOPWATCH_H
#define KT_STOPWATCH_H

#include <linux/types.h>

void kt_stopwatch_clear(void);
void kt_stopwatch_start(u64 key);

/* Returns the nanoseconds since its start, give or take a microsecond, or -1. */
s64 kt_stopwatch_stop(u64 key);

#endif
