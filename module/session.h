/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine's one session. These sleep, and return what their ioctls do. */
#ifndef KT_SESSION_H
#define KT_SESSION_H

#include <linux/types.h>

#include "uapi/kutrace_ioctl.h"

int kt_session_start(const struct kt_start *request);

/* @reason is 0, or a KT_SESSION_* flag that says why. */
int kt_session_stop(u32 reason);

void kt_session_status(struct kt_status *status);
int kt_session_read(struct kt_read *request);
int kt_session_discard(u64 id);

#endif
