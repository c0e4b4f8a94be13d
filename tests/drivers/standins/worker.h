/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives a kernel thread some CPU time. */
#ifndef STANDIN_WORKER_H
#define STANDIN_WORKER_H

#include <linux/delay.h>
#include <linux/kthread.h>

static void spin(struct kthread_work *work)
{
	mdelay(20);
}

static void keep_busy(struct kthread_worker *worker)
{
	struct kthread_work work;

	kthread_init_work(&work, spin);
	kthread_queue_work(worker, &work);
	kthread_flush_worker(worker);
}

#endif
