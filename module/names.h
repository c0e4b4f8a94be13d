/* SPDX-License-Identifier: GPL-2.0-only */
/* This kernel's names for its calls, traps, vectors and softirqs, and the session's lexicon. */
#ifndef KT_NAMES_H
#define KT_NAMES_H

#include "uapi/kutrace_event.h"

int kt_names_create(void);
void kt_names_destroy(void);

/* Forgets what the last session met. */
void kt_names_reset(void);
const struct kt_name *kt_names(void);
size_t kt_names_count(void);

#endif
