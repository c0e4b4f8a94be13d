/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells the files and interrupts of GPUs from all others, and names their ioctls. */
#ifndef KT_DEVICES_H
#define KT_DEVICES_H

#include <linux/fs.h>

#include "uapi/kutrace_event.h"

/*
 * For the ioctl that the current thread is making on a character device. If that is a GPU's,
 * completes @ioctl and the record's argument @flags, and returns true. Interrupts are off.
 */
bool kt_describe_gpu_ioctl(struct file *file, struct kt_gpu_ioctl *ioctl, u32 *flags);

/* From a handler of @irq that is called @name. */
bool kt_irq_is_gpu(u32 irq, const char *name);

#endif
