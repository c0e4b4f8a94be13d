/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Times intervals by a hashed key, in any context and with no lock. Of some 65,000 that are
 * open at once, the oldest are forgotten.
 */
#ifndef KT_STOPWATCH_H
#define KT_STOPWATCH_H

#include <linux/types.h>

void kt_stopwatch_clear(void);

/* A reading of its own clock, which has steps of a microsecond. */
s64 kt_stopwatch_now(void);
void kt_stopwatch_start(u64 key, s64 now);

/* Returns the reading at its start, or -1. */
s64 kt_stopwatch_stop(u64 key);

/* Returns the nanoseconds since such a reading, or -1 for -1. */
s64 kt_stopwatch_ns_since(s64 start);

#endif
