/* SPDX-License-Identifier: GPL-2.0-only */
/* All that the recorder takes from the kernel. Tests replace it to run that in user space. */
#ifndef KT_KERNEL_H
#define KT_KERNEL_H

#include <linux/cpumask.h>
#include <linux/minmax.h>
#include <linux/percpu.h>
#include <linux/smp.h>
#include <linux/string.h>
#include <linux/types.h>

#include "arch.h"

#endif
