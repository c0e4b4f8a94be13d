/* SPDX-License-Identifier: GPL-2.0-only */
/* Attaches the hooks and probes of the classes that are on. Hold the session's lock. */
#ifndef KT_SOURCES_H
#define KT_SOURCES_H

#include <linux/types.h>

/* Kbuild defines KT_FROM_TRACEPOINTS: 1 with tracepoints.c, and 0 with hooks.c. */

extern u32 kt_classes_off;

/* Detach even after a failure. That waits until no handler or mark is running. */
int kt_sources_attach(u32 classes_off);
void kt_sources_detach(void);

/* While a session runs. After a failure, the classes that were off still are. */
int kt_sources_change(u32 classes_off);

#endif
