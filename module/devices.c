// SPDX-License-Identifier: GPL-2.0-only
/*
 * A command's number means nothing by itself: framebuffers share NVIDIA's type, and UVM's
 * major goes to another driver once it unloads. So all is decided from the open file,
 * which also keeps the driver and its tables in memory.
 */
#include <linux/cdev.h>
#include <linux/compat.h>
#include <linux/irq.h>
#include <linux/module.h>
#include <linux/msi.h>
#include <linux/nospec.h>
#include <linux/pci.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <drm/drm_drv.h>
#include <drm/drm_file.h>
#include <drm/drm_ioctl.h>

#include "arch.h"
#include "devices.h"
#include "lexicon.h"
#include "nvidia.h"

static const char *const drm_core_ioctls[] = {
#include "drm_ioctls.h"
};

/* A command without a @name goes by its number. */
static u32 ioctl_id(const char *driver, const char *name, u32 command)
{
	char number[sizeof("0x12345678")];

	if (name)
		return KT_IOCTL_ID(kt_lexicon_text(driver), kt_lexicon_text(name));
	snprintf(number, sizeof(number), "0x%x", command);
	return KT_IOCTL_ID(kt_lexicon_text(driver), kt_lexicon_user_text(number));
}

/* The hook does not pass it. */
static u64 ioctl_argument(void)
{
	bool compat = in_compat_syscall();
	u64 address = *kt_call_arg(task_pt_regs(current), compat, 2);

	return compat ? (u32)address : address;
}

/* A page that is not present is not brought in, and the detail is then unknown. */
static bool read_detail(const struct nvidia_transfer *call, u32 *detail)
{
	u32 offset = call->number == NVIDIA_RM_CONTROL ? NVIDIA_CONTROL_COMMAND_OFFSET :
							 NVIDIA_ALLOC_CLASS_OFFSET;

	if (call->number != NVIDIA_RM_CONTROL && call->number != NVIDIA_RM_ALLOC)
		return false;
	return call->bytes >= offset + sizeof(*detail) &&
	       !copy_from_user_nofault(detail, u64_to_user_ptr(call->address + offset),
				       sizeof(*detail));
}

static void describe_nvidia(unsigned int minor, struct kt_gpu_ioctl *ioctl, u32 *flags)
{
	u32 command = ioctl->call.command;
	struct nvidia_transfer call = { _IOC_NR(command), _IOC_SIZE(command), ioctl_argument() };
	struct nvidia_transfer inner;

	if (minor == NVIDIA_MODESET_MINOR) {
		ioctl->id = ioctl_id("nvidia-modeset", NULL, command);
		return;
	}
	if (_IOC_TYPE(command) != NVIDIA_IOCTL_TYPE) {
		ioctl->id = ioctl_id("nvidia", NULL, command);
		return;
	}
	if (call.number == NVIDIA_XFER_CMD && call.bytes == sizeof(inner) &&
	    !copy_from_user_nofault(&inner, u64_to_user_ptr(call.address), sizeof(inner)) &&
	    kt_nvidia_ioctl_name(inner.number))
		call = inner;
	ioctl->id = ioctl_id("nvidia", kt_nvidia_ioctl_name(call.number), command);
	if (read_detail(&call, &ioctl->detail))
		*flags = KT_IOCTL_HAS_DETAIL;
}

/* Numbers from DRM_COMMAND_BASE on are each driver's own, and it has their names. */
static const char *drm_ioctl_name(const struct drm_driver *driver, u32 command)
{
	unsigned int number = _IOC_NR(command);
	unsigned int index = number - DRM_COMMAND_BASE;

	if (_IOC_TYPE(command) != DRM_IOCTL_BASE)
		return NULL;
	if (number >= DRM_COMMAND_BASE && number < DRM_COMMAND_END) {
		if (index >= driver->num_ioctls)
			return NULL;
		return driver->ioctls[array_index_nospec(index, driver->num_ioctls)].name;
	}
	if (number >= ARRAY_SIZE(drm_core_ioctls))
		return NULL;
	return drm_core_ioctls[array_index_nospec(number, ARRAY_SIZE(drm_core_ioctls))];
}

static void describe_drm(const struct drm_file *file, struct kt_gpu_ioctl *ioctl)
{
	const struct drm_driver *driver = file->minor->dev->driver;
	u32 command = ioctl->call.command;

	ioctl->id = ioctl_id(driver->name, drm_ioctl_name(driver, command), command);
}

/* Only drivers that use register_chrdev() have a name here. */
static bool is_registered_as(const struct inode *inode, const char *name)
{
	const char *own = inode->i_cdev ? kobject_name(&inode->i_cdev->kobj) : NULL;

	return own && !strcmp(own, name);
}

/* The name shows that the major is DRM's, and so that private_data is a struct drm_file. */
static bool is_drm(const struct inode *inode)
{
	return (imajor(inode) == DRM_MAJOR && is_registered_as(inode, "drm")) ||
	       (imajor(inode) == ACCEL_MAJOR && is_registered_as(inode, "accel"));
}

static bool is_uvm(const struct file *file)
{
	const struct module *owner = file->f_op->owner;

	return (owner && !strcmp(owner->name, "nvidia_uvm")) ||
	       is_registered_as(file_inode(file), "nvidia-uvm");
}

bool kt_describe_gpu_ioctl(struct file *file, struct kt_gpu_ioctl *ioctl, u32 *flags)
{
	const struct inode *inode = file_inode(file);
	u32 command = ioctl->call.command;

	if (imajor(inode) == NVIDIA_MAJOR)
		describe_nvidia(iminor(inode), ioctl, flags);
	else if (is_drm(inode) && file->private_data)
		describe_drm(file->private_data, ioctl);
	else if (is_uvm(file))
		ioctl->id = ioctl_id("nvidia-uvm", kt_uvm_ioctl_name(command), command);
	else
		return false;
	return true;
}

/* A message-signalled interrupt knows its device. A line does not, so there the name decides. */
bool kt_irq_is_gpu(u32 irq, const char *name)
{
	static const char *const drivers[] = {
		"nvidia", "amdgpu", "radeon", "i915", "xe", "nvkm", "qxl", "vmwgfx",
	};
	const struct msi_desc *msi = irq_get_msi_desc(irq);

	if (msi && msi->dev && dev_is_pci(msi->dev) &&
	    to_pci_dev(msi->dev)->class >> 16 == PCI_BASE_CLASS_DISPLAY)
		return true;
	return match_string(drivers, ARRAY_SIZE(drivers), name) >= 0;
}
