/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef KT_KERNEL_STACK_H
#define KT_KERNEL_STACK_H

#include "capture.h"

/* At load and unload. */
int kt_kernel_stack_init(void);
void kt_kernel_stack_exit(void);

/* Adds the kernel's frames from those of an interrupt's @regs on. */
void kt_add_interrupted_stack(struct kt_capture *capture, struct pt_regs *regs);

/* The same from the caller of the scheduler's hook on. */
void kt_add_leaving_stack(struct kt_capture *capture);

#endif
