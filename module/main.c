// SPDX-License-Identifier: GPL-2.0-only
/* The module's life, and /dev/kutrace. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/security.h>
#include <linux/suspend.h>
#include <linux/uaccess.h>

#include "hooks.h"
#include "mark.h"
#include "names.h"
#include "session.h"

/* A trace shows what every user does, so the rules are those of perf's kernel samples. */
static int control_open(struct inode *inode, struct file *file)
{
	return perfmon_capable() ? security_locked_down(LOCKDOWN_PERF) : -EPERM;
}

static int give_status(void __user *arg)
{
	struct kt_status status;

	kt_session_status(&status);
	return copy_to_user(arg, &status, sizeof(status)) ? -EFAULT : 0;
}

static int start(void __user *arg)
{
	struct kt_start request;

	if (copy_from_user(&request, arg, sizeof(request)))
		return -EFAULT;
	return kt_session_start(&request);
}

static int read_table(void __user *arg)
{
	struct kt_read request;
	int err;

	if (copy_from_user(&request, arg, sizeof(request)))
		return -EFAULT;
	err = kt_session_read(&request);
	if (!err && copy_to_user(arg, &request, sizeof(request)))
		return -EFAULT;
	return err;
}

static long control_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	void __user *arg = (void __user *)address;
	u64 id;

	switch (command) {
	case KT_IOC_START:
		return start(arg);
	case KT_IOC_STOP:
		return kt_session_stop(0) ?: give_status(arg);
	case KT_IOC_STATUS:
		return give_status(arg);
	case KT_IOC_READ:
		return read_table(arg);
	case KT_IOC_DISCARD:
		return get_user(id, (u64 __user *)arg) ?: kt_session_discard(id);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.open = control_open,
	.unlocked_ioctl = control_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static struct miscdevice control_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KT_DEVICE_NAME,
	.fops = &control_fops,
	.mode = 0600,
};

/* Sleep can reset the counter, and the recorder counts on its never going back. */
static int on_power_event(struct notifier_block *notifier, unsigned long event, void *unused)
{
	if (event == PM_SUSPEND_PREPARE || event == PM_HIBERNATION_PREPARE)
		kt_session_stop(KT_SESSION_SUSPENDED);
	return NOTIFY_DONE;
}

static struct notifier_block power_notifier = { .notifier_call = on_power_event };

static int __init kutrace_init(void)
{
	int err = kt_probes_find() ?: kt_names_create();

	if (err)
		return err;
	kt_hooks_install();
	err = kt_mark_init();
	if (err)
		goto remove_hooks;
	err = register_pm_notifier(&power_notifier);
	if (err)
		goto exit_mark;
	err = misc_register(&control_device);
	if (!err)
		return 0;

	unregister_pm_notifier(&power_notifier);
exit_mark:
	kt_mark_exit();
remove_hooks:
	kt_hooks_remove();
	kt_names_destroy();
	return err;
}

static void __exit kutrace_exit(void)
{
	struct kt_status status;

	misc_deregister(&control_device);
	unregister_pm_notifier(&power_notifier);
	kt_session_stop(0);
	kt_hooks_remove();
	kt_session_status(&status);
	kt_session_discard(status.session);
	kt_mark_exit();
	kt_names_destroy();
}

module_init(kutrace_init);
module_exit(kutrace_exit);
MODULE_DESCRIPTION("Records every kernel entry and exit, for kutrace-ng");
MODULE_LICENSE("GPL");
