/* SPDX-License-Identifier: GPL-2.0-only */
/* The slow paths of a system call's entry, from a hook or a tracepoint. Interrupts are off. */
#ifndef KT_CALLS_H
#define KT_CALLS_H

#include <linux/fs.h>
#include <linux/ptrace.h>

void kt_record_call_slowly(const struct pt_regs *regs, int nr, bool compat);
void kt_record_ioctl(struct file *file, unsigned int cmd);

#endif
