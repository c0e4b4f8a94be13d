// SPDX-License-Identifier: GPL-2.0-only
/* A stand-in that gets its major as UVM does. MIGRATE makes work for a thread with a long name. */
#include <linux/cdev.h>
#include <linux/fs.h>
#include <linux/module.h>

#include "worker.h"

#define MIGRATE 51

static struct kthread_worker *queue;
static struct cdev cdev;
static dev_t device;

static long uvm_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	if (command == MIGRATE)
		keep_busy(queue);
	return 0;
}

static const struct file_operations uvm_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = uvm_ioctl,
	.compat_ioctl = uvm_ioctl,
};

static int __init uvm_init(void)
{
	int err;

	queue = kthread_create_worker(0, "UVM deferred release queue");
	if (IS_ERR(queue))
		return PTR_ERR(queue);
	err = alloc_chrdev_region(&device, 0, 1, "nvidia-uvm");
	if (err)
		goto destroy_queue;
	cdev_init(&cdev, &uvm_fops);
	cdev.owner = THIS_MODULE;
	err = cdev_add(&cdev, device, 1);
	if (!err)
		return 0;

	unregister_chrdev_region(device, 1);
destroy_queue:
	kthread_destroy_worker(queue);
	return err;
}

static void __exit uvm_exit(void)
{
	cdev_del(&cdev);
	unregister_chrdev_region(device, 1);
	kthread_destroy_worker(queue);
}

module_init(uvm_init);
module_exit(uvm_exit);
MODULE_DESCRIPTION("Stands in for NVIDIA's UVM driver in tests");
MODULE_LICENSE("GPL");
