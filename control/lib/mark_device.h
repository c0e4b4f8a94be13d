/* SPDX-License-Identifier: BSD-3-Clause */
/* This process's one connection to the mark device, for marks and GPU markers. */
#ifndef KT_CONTROL_MARK_DEVICE_H
#define KT_CONTROL_MARK_DEVICE_H

#include <stdint.h>

#include "module/uapi/kutrace_ioctl.h"

#define KT_MARK_DEVICE "/dev/" KT_MARK_DEVICE_NAME

/* These two return 0 or an errno. Connecting is cheap after the first time. */
int kt_mark_connect(void);
int kt_mark_ioctl(unsigned long command, void *argument);

/* Once connected: kt_mark_page.running. */
const volatile uint32_t *kt_mark_running(void);

/* Like open(), but never as a standard stream, which would take in the program's output. */
int kt_open_aside(const char *path, int flags);

#endif
