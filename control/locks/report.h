/* SPDX-License-Identifier: BSD-3-Clause */
/* Tells the trace of contended locks. Nothing here changes errno, or can be cancelled. */
#ifndef KT_LOCKS_REPORT_H
#define KT_LOCKS_REPORT_H

#include <stdbool.h>
#include <stdint.h>

#define KT_INTERNAL __attribute__((visibility("hidden")))
#define KT_PER_THREAD _Thread_local __attribute__((tls_model("initial-exec")))

extern KT_INTERNAL const volatile uint32_t *kt_locks_running;

/* How many of the thread's locks were reported acquired, and not yet released. */
extern KT_INTERNAL KT_PER_THREAD unsigned int kt_locks_held;

/* Without the module, kt_locks_running goes on reading 0. */
void kt_locks_connect(void);

void kt_report_wait(const void *lock, int holder);

/* Returns @result, which is that of the pthread function that waited. */
int kt_report_outcome(const void *lock, int result);

/* Does nothing unless @lock was reported acquired. */
void kt_report_release(const void *lock);

#endif
