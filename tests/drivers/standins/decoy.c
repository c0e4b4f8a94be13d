// SPDX-License-Identifier: GPL-2.0-only
/* No GPU's driver, but it takes over a GPU's major and irq. Every ioctl causes an interrupt. */
#include <linux/fs.h>
#include <linux/module.h>

#include "edu.h"

static unsigned int major;
module_param(major, uint, 0);
MODULE_PARM_DESC(major, "The major to take");

static struct edu edu;

static int decoy_open(struct inode *inode, struct file *file)
{
	/* Whoever takes this for a struct drm_file crashes. */
	file->private_data = ERR_PTR(-EINVAL);
	return 0;
}

static long decoy_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	edu_interrupt(&edu);
	return 0;
}

static const struct file_operations decoy_fops = {
	.owner = THIS_MODULE,
	.open = decoy_open,
	.unlocked_ioctl = decoy_ioctl,
};

static int decoy_probe(struct pci_dev *pci, const struct pci_device_id *id)
{
	return edu_probe(&edu, pci) ?: register_chrdev(major, KBUILD_MODNAME, &decoy_fops);
}

static void decoy_remove(struct pci_dev *pci)
{
	unregister_chrdev(major, KBUILD_MODNAME);
}

static struct pci_driver decoy_driver = {
	.name = KBUILD_MODNAME,
	.id_table = edu_ids,
	.probe = decoy_probe,
	.remove = decoy_remove,
};

module_pci_driver(decoy_driver);
MODULE_DESCRIPTION("Takes over a GPU's numbers in tests");
MODULE_LICENSE("GPL");
