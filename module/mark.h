/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/kutrace_mark, which is open to all. */
#ifndef KT_MARK_H
#define KT_MARK_H

#include "uapi/kutrace_ioctl.h"

int kt_mark_init(void);
void kt_mark_exit(void);
int kt_mark_open_to_all(void);
void kt_mark_close_to_all(void);

void kt_mark_set_running(bool running);

/* These are about the dropped marks. */
void kt_mark_reset(void);
void kt_mark_report(struct kt_status *status);

#endif
