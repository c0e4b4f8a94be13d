/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_CONTROL_WRITER_H
#define KT_CONTROL_WRITER_H

#include <stdio.h>

#include "module/uapi/kutrace_ioctl.h"

/* Writes the stopped session of the device @fd as a .trace file. 0 or a negative errno. */
int kt_write_trace(int fd, const struct kt_status *status, FILE *out);

#endif
