// SPDX-License-Identifier: GPL-2.0-only
/*
 * A stand-in with the major, the interrupt, a thread and the tracepoint of NVIDIA's driver.
 * Every ioctl with a readable argument succeeds. RM_CONTROL's commands below also act.
 */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "edu.h"
#include "worker.h"

#define CREATE_TRACE_POINTS
#include "xid.h"

#define MAJOR_NUMBER 195
#define RM_CONTROL _IOWR('F', 0x2a, struct control)

enum {
	SLEEP = 0xf001,
	INTERRUPT,
	XID,
	WORK
};

struct control {
	u32 client;
	u32 object;
	u32 command;
	u32 value; /* the real one has its flags here */
	u64 parameters;
	u32 parameter_bytes;
	u32 status;
};

static struct edu edu;
static struct kthread_worker *queue;

static long nvidia_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	struct control control;

	if (copy_from_user(&control, (void __user *)address, sizeof(control)))
		return -EFAULT;
	if (command != RM_CONTROL)
		return 0;
	if (control.command == SLEEP)
		msleep_interruptible(control.value);
	else if (control.command == INTERRUPT)
		edu_interrupt(&edu);
	else if (control.command == XID)
		trace_nvidia_dev_xid(edu.pci, control.value, "GPU has fallen off the bus.");
	else if (control.command == WORK)
		keep_busy(queue);
	return 0;
}

static const struct file_operations nvidia_fops = {
	.owner = THIS_MODULE,
	.unlocked_ioctl = nvidia_ioctl,
	.compat_ioctl = nvidia_ioctl,
};

static int nvidia_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	int err = edu_probe(&edu, pci);

	if (err)
		return err;
	queue = kthread_create_worker(0, "nv_queue");
	if (IS_ERR(queue))
		return PTR_ERR(queue);
	err = register_chrdev(MAJOR_NUMBER, "nvidia", &nvidia_fops);
	if (err)
		kthread_destroy_worker(queue);
	return err;
}

static void nvidia_remove(struct pci_dev *pci)
{
	unregister_chrdev(MAJOR_NUMBER, "nvidia");
	kthread_destroy_worker(queue);
}

static struct pci_driver nvidia_driver = {
	.name = KBUILD_MODNAME,
	.id_table = edu_ids,
	.probe = nvidia_probe,
	.remove = nvidia_remove,
};

module_pci_driver(nvidia_driver);
MODULE_DESCRIPTION("Stands in for NVIDIA's driver in tests");
MODULE_LICENSE("GPL");
