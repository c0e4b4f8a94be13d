/* SPDX-License-Identifier: GPL-2.0-only */
/* The interface of NVIDIA's driver, as its open modules define it. */
#ifndef KT_NVIDIA_H
#define KT_NVIDIA_H

#include <linux/types.h>

#define NVIDIA_MAJOR 195
#define NVIDIA_MODESET_MINOR 254
#define NVIDIA_IOCTL_TYPE 'F'

#define NVIDIA_RM_CONTROL 0x2a
#define NVIDIA_RM_ALLOC 0x2b
#define NVIDIA_XFER_CMD 211

/* Where in their arguments RM_CONTROL has its command, and RM_ALLOC its class. */
#define NVIDIA_CONTROL_COMMAND_OFFSET 8
#define NVIDIA_ALLOC_CLASS_OFFSET 12

/* The argument of XFER_CMD, which wraps a command too large for an ioctl's size field. */
struct nvidia_transfer {
	u32 number;
	u32 bytes;
	u64 address;
};

/* These return NULL for a command that they do not know. */
const char *kt_nvidia_ioctl_name(u32 number);
const char *kt_uvm_ioctl_name(u32 command);

#endif
