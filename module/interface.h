/* SPDX-License-Identifier: GPL-2.0-only */
/* Serves callers whose structs are shorter or longer than ours. Both devices use this. */
#ifndef KT_INTERFACE_H
#define KT_INTERFACE_H

#include "uapi/kutrace_ioctl.h"

/* An ioctl's number without its size, which differs from one caller to the next. */
#define KT_ANY_SIZE(command) ((command) & ~IOCSIZE_MASK)

/* Fills all of @request. What the caller lacks is 0, and what only the caller has must be. */
int kt_take_request(unsigned int command, const void __user *arg, void *request, size_t bytes);

/* Fills all of the caller's struct, with 0 for what only the caller has. */
int kt_give_reply(unsigned int command, void __user *arg, const void *reply, size_t bytes);

int kt_give_version(unsigned int command, void __user *arg);

#endif
