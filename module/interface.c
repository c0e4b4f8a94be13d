// SPDX-License-Identifier: GPL-2.0-only
#include <linux/module.h>
#include <linux/uaccess.h>

#include "interface.h"
#include "uapi/kutrace_version.h"

static const struct kt_version version = {
	.interface = KT_INTERFACE,
	.oldest_program = KT_OLDEST_PROGRAM,
	.features = IS_ENABLED(CONFIG_PERF_EVENTS) ? KT_FEATURE_COUNTERS : 0,
	.release = KT_RELEASE,
};

MODULE_VERSION(KT_RELEASE);
MODULE_ALIAS(KT_RELEASE_ALIAS KT_RELEASE);

int kt_take_request(unsigned int command, const void __user *arg, void *request, size_t bytes)
{
	return copy_struct_from_user(request, bytes, arg,
				     command & IOC_IN ? _IOC_SIZE(command) : 0);
}

int kt_give_reply(unsigned int command, void __user *arg, const void *reply, size_t bytes)
{
	size_t theirs = command & IOC_OUT ? _IOC_SIZE(command) : 0, shared = min(theirs, bytes);

	if (copy_to_user(arg, reply, shared) || clear_user(arg + shared, theirs - shared))
		return -EFAULT;
	return 0;
}

int kt_give_version(unsigned int command, void __user *arg)
{
	return kt_give_reply(command, arg, &version, sizeof(version));
}
