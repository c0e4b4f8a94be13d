// SPDX-License-Identifier: GPL-2.0-only
/* The module's life, and /dev/kutrace. */
#include <linux/capability.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/security.h>
#include <linux/slab.h>
#include <linux/suspend.h>

#include "hooks.h"
#include "interface.h"
#include "mark.h"
#include "names.h"
#include "session.h"
#include "stacks.h"
#include "waits.h"
#include "watch.h"

/* A trace shows what every user does, so the rules are those of perf's kernel samples. */
static int control_open(struct inode *inode, struct file *file)
{
	int err = perfmon_capable() ? security_locked_down(LOCKDOWN_PERF) : -EPERM;

	if (err)
		return err;
	file->private_data = kzalloc(sizeof(struct kt_client), GFP_KERNEL);
	if (!file->private_data)
		return -ENOMEM;
	kt_session_join(file->private_data);
	return 0;
}

static int control_release(struct inode *inode, struct file *file)
{
	kt_watch_disarm(file);
	kt_session_leave(file->private_data);
	kfree(file->private_data);
	return 0;
}

union request {
	struct kt_start start;
	struct kt_status status;
	struct kt_read read;
	struct kt_read_block block;
	struct kt_sync sync;
	struct kt_classes classes;
	struct kt_array array;
	struct kt_origin_request origin;
	u64 session;
};

/* The size of our own struct for an ioctl, or 0 if we have no such ioctl. */
static size_t request_bytes(unsigned int command)
{
	static const unsigned int ours[] = {
		KT_IOC_START,	   KT_IOC_STOP,	   KT_IOC_STATUS, KT_IOC_READ,
		KT_IOC_READ_BLOCK, KT_IOC_DISCARD, KT_IOC_SYNC,	  KT_IOC_CLASSES,
		KT_IOC_ARM,	   KT_IOC_ALERTS,  KT_IOC_ORIGIN, KT_IOC_OPEN_ORIGIN,
	};

	for (size_t i = 0; i < ARRAY_SIZE(ours); i++)
		if (KT_ANY_SIZE(ours[i]) == KT_ANY_SIZE(command))
			return min_t(size_t, _IOC_SIZE(ours[i]), sizeof(union request));
	return 0;
}

static int serve(struct file *file, unsigned int command, union request *request)
{
	struct kt_client *client = file->private_data;

	switch (KT_ANY_SIZE(command)) {
	case KT_ANY_SIZE(KT_IOC_START):
		return kt_session_start(&request->start);
	case KT_ANY_SIZE(KT_IOC_STOP):
		return kt_session_stop(request->status.session, 0) ?:
			       kt_session_status(&request->status);
	case KT_ANY_SIZE(KT_IOC_STATUS):
		return kt_session_status(&request->status);
	case KT_ANY_SIZE(KT_IOC_READ):
		return kt_session_read(client, &request->read);
	case KT_ANY_SIZE(KT_IOC_READ_BLOCK):
		return kt_session_read_block(&request->block);
	case KT_ANY_SIZE(KT_IOC_DISCARD):
		return kt_session_discard(request->session);
	case KT_ANY_SIZE(KT_IOC_SYNC):
		return kt_session_sync(client, &request->sync);
	case KT_ANY_SIZE(KT_IOC_CLASSES):
		return kt_session_set_classes(client, &request->classes);
	case KT_ANY_SIZE(KT_IOC_ARM):
		return kt_watch_arm(file, &request->array);
	case KT_ANY_SIZE(KT_IOC_ALERTS):
		return kt_watch_give_alerts(file, &request->array);
	case KT_ANY_SIZE(KT_IOC_ORIGIN):
		return kt_session_read_origin(&request->origin);
	case KT_ANY_SIZE(KT_IOC_OPEN_ORIGIN):
		return kt_session_open_origin(&request->origin);
	default:
		return -ENOTTY;
	}
}

static long control_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	void __user *arg = (void __user *)address;
	size_t bytes = request_bytes(command);
	union request request;

	if (KT_ANY_SIZE(command) == KT_ANY_SIZE(KT_IOC_VERSION))
		return kt_give_version(command, arg);
	if (!bytes)
		return -ENOTTY;
	return kt_take_request(command, arg, &request, bytes) ?:
		       serve(file, command, &request)	      ?:
		       kt_give_reply(command, arg, &request, bytes);
}

static const struct file_operations control_fops = {
	.owner = THIS_MODULE,
	.open = control_open,
	.release = control_release,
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
		kt_session_set_asleep(true);
	else if (event == PM_POST_SUSPEND || event == PM_POST_HIBERNATION)
		kt_session_set_asleep(false);
	return NOTIFY_DONE;
}

static struct notifier_block power_notifier = { .notifier_call = on_power_event };

static int __init kutrace_init(void)
{
	int err = kt_probes_find() ?: kt_names_create();

	if (err)
		return err;
	kt_waits_init();
	err = kt_stacks_init();
	if (err)
		goto destroy_names;
	err = kt_mark_init();
	if (err)
		goto exit_stacks;
	err = register_pm_notifier(&power_notifier);
	if (err)
		goto exit_mark;
	err = misc_register(&control_device);
	if (err)
		goto unregister_notifier;
	/* Last, since any user could open it, and hold it while a failed module is freed. */
	err = kt_mark_open_to_all();
	if (!err)
		return 0;

	misc_deregister(&control_device);
unregister_notifier:
	unregister_pm_notifier(&power_notifier);
exit_mark:
	kt_mark_exit();
exit_stacks:
	kt_stacks_exit();
destroy_names:
	kt_names_destroy();
	return err;
}

static void __exit kutrace_exit(void)
{
	struct kt_status status;

	kt_mark_close_to_all();
	misc_deregister(&control_device);
	unregister_pm_notifier(&power_notifier);
	kt_session_stop(0, 0);
	kt_hooks_remove();
	kt_session_status(&status);
	kt_session_discard(status.session);
	kt_mark_exit();
	kt_stacks_exit();
	kt_names_destroy();
}

module_init(kutrace_init);
module_exit(kutrace_exit);
MODULE_DESCRIPTION("Records every kernel entry and exit, for kutrace-ng");
MODULE_LICENSE("GPL");
