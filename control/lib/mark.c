// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <string.h>

#include "control/kutrace.h"
#include "control/lib/error.h"
#include "control/lib/mark_device.h"

bool kutrace_is_running(void)
{
	return !kt_mark_connect() && *kt_mark_running();
}

static int send_mark(unsigned long command, const char *label)
{
	int err = kt_mark_connect();
	size_t len;

	if (err == ENOENT)
		return kt_fail_with(ENOENT,
				    KT_MARK_DEVICE " is missing; load the module kutrace_mod");
	if (err)
		return kt_fail(err, "cannot use %s: %s", KT_MARK_DEVICE, strerror(err));
	if (!*kt_mark_running())
		return kt_fail_with(
			ESRCH,
			"no trace is running with marks on, so the mark went nowhere; start one with 'kutrace_control go'");
	len = strlen(label);
	if (!len)
		return kt_fail_with(EINVAL, "the label is empty; give it some text");
	err = kt_mark_ioctl(command, &(struct kt_mark){ (uintptr_t)label, len });
	if (!err)
		return 0;
	if (err == EMSGSIZE)
		return kt_fail(err, "the label has %zu bytes; shorten it to %d", len,
			       KT_MARK_MAX_BYTES);
	if (err == ENOBUFS)
		return kt_fail_with(
			err,
			"the mark was dropped for coming too fast; mark less often, or raise the module's mark_rate");
	return kt_fail(err, "cannot write to %s: %s", KT_MARK_DEVICE, strerror(err));
}

int kutrace_mark(const char *label)
{
	return send_mark(KT_IOC_MARK, label);
}

int kutrace_trigger(const char *reason)
{
	return send_mark(KT_IOC_TRIGGER, reason);
}
