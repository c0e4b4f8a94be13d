/* SPDX-License-Identifier: BSD-3-Clause */
/* The messages behind kutrace_error(). */
#ifndef KT_CONTROL_ERROR_H
#define KT_CONTROL_ERROR_H

#include <errno.h>

#include "control/lib/diagnosis.h"

/* Each sets this thread's message, and returns -@err. */
int kt_fail(int err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same for a constant message, cheaply. */
int kt_fail_with(int err, const char *message);

/* The same for a finding, with its fix. */
int kt_fail_for(int err, const struct kt_finding *finding);

/* The module has no such ioctl, or no such member of its struct. */
static inline bool kt_means_old_module(int err)
{
	return err == ENOTTY || err == E2BIG;
}

int kt_fail_for_old_module(int err, const char *device, const char *action);

/* Works out why one of the module's devices gave @err on open. */
int kt_fail_to_open(int err, const char *device);

#endif
