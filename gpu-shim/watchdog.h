/* SPDX-License-Identifier: BSD-3-Clause */
/* Reports streams that make no progress. It only looks on: it calls no driver and ends nothing. */
#ifndef KT_SHIM_WATCHDOG_H
#define KT_SHIM_WATCHDOG_H

#include <stdbool.h>

/* Returns whether any stream has work to watch. */
bool kt_watchdog_check(void);

/* Whether a verdict is near, so that CUPTI must give up the records that it is holding back. */
bool kt_watchdog_wants_news(void);

#endif
