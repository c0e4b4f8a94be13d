/* SPDX-License-Identifier: BSD-3-Clause */
/* A progress bar on stderr, for work that lasts, and only on a terminal. */
#ifndef KT_BASE_PROGRESS_H
#define KT_BASE_PROGRESS_H

#include <stdint.h>

/* Until a main calls this, no bar is shown. Afterwards only that thread's work has one. */
void kt_progress_allow(void);

/* Cheap enough for every read. @total_bytes is 0 if it is unknown. */
void kt_progress_show(const char *name, uint64_t done_bytes, uint64_t total_bytes);
void kt_progress_hide(void);

#endif
