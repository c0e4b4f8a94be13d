/* SPDX-License-Identifier: GPL-2.0-only */
/* /dev/kutrace_mark, which is open to all. */
#ifndef KT_MARK_H
#define KT_MARK_H

#include <linux/types.h>

int kt_mark_init(void);
void kt_mark_exit(void);

/* Starting also clears the count of dropped marks. */
void kt_mark_set_running(bool running);
u64 kt_mark_drops(void);

#endif
