// SPDX-License-Identifier: GPL-2.0-only
/* While loaded, spends four fifths of the loading CPU's time in timer interrupts. */
#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/module.h>

#include "versions.h"

#define CALM_US 500
#define BUSY_US (4 * CALM_US)

static struct hrtimer timer;

static enum hrtimer_restart rage(struct hrtimer *expired)
{
	udelay(BUSY_US);
	hrtimer_set_expires(expired, ktime_add_us(ktime_get(), CALM_US));
	return HRTIMER_RESTART;
}

static int __init storm_init(void)
{
	hrtimer_setup(&timer, rage, CLOCK_MONOTONIC, HRTIMER_MODE_REL_PINNED_HARD);
	hrtimer_start(&timer, 0, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static void __exit storm_exit(void)
{
	hrtimer_cancel(&timer);
}

module_init(storm_init);
module_exit(storm_exit);
MODULE_DESCRIPTION("An interrupt storm, for tests");
MODULE_LICENSE("GPL");
