/* SPDX-License-Identifier: GPL-2.0-only */
/* What differs between versions of Linux for the stand-ins alone. */
#ifndef STANDIN_VERSIONS_H
#define STANDIN_VERSIONS_H

#include <linux/hrtimer.h>
#include <linux/version.h>
#include <drm/gpu_scheduler.h>

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#define SCHEDULER_HAS_NUM_RQS
#else
#define drm_sched_job_init(job, entity, ...) drm_sched_job_init(job, entity, NULL)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 3, 0)
#define hrtimer_setup(timer, callback, clock, mode) \
	do {                                        \
		hrtimer_init(timer, clock, mode);   \
		(timer)->function = callback;       \
	} while (0)
#endif

#endif
