// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cred.h>
#include <linux/fs.h>
#include <linux/hash.h>
#include <linux/miscdevice.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/timekeeping.h>
#include <linux/uio.h>

#include "interface.h"
#include "mark.h"
#include "recorder.h"
#include "watch.h"

#define UID_HASH_BITS 8
#define USERS_AT_FULL_RATE 4 /* one user can own many uids */
#define BURST_NS (NSEC_PER_SEC / 4)

static unsigned int mark_rate = 1000000;
module_param(mark_rate, uint, 0644);
MODULE_PARM_DESC(mark_rate, "8-byte words of marks that one uid may write each second");

static struct kt_mark_page *shared_page;
static atomic64_t drops;
static u64 drop_ticks;

/* For each budget, the time by which all that it has admitted is paid for. */
static atomic64_t uid_paid_until[1 << UID_HASH_BITS];
static atomic64_t all_paid_until;

static bool charge(atomic64_t *paid_until, s64 now, s64 cost_ns)
{
	s64 old = atomic64_read(paid_until);

	do {
		if (old > now + BURST_NS)
			return false;
	} while (!atomic64_try_cmpxchg(paid_until, &old, max(old, now) + cost_ns));
	return true;
}

static bool within_rate(size_t bytes)
{
	u32 bucket = hash_32(__kuid_val(current_uid()), UID_HASH_BITS);
	u64 words = 1 + DIV_ROUND_UP(bytes, sizeof(u64));
	unsigned int rate = READ_ONCE(mark_rate);
	s64 now = ktime_get_ns();

	return rate && charge(&uid_paid_until[bucket], now, words * NSEC_PER_SEC / rate) &&
	       charge(&all_paid_until, now, words * NSEC_PER_SEC / rate / USERS_AT_FULL_RATE);
}

/* Returns 1 if it was recorded. A session that stops waits for us, as it does for a hook. */
static int record_if_allowed(u32 event, u32 arg, const void *payload, size_t bytes, u32 markers)
{
	guard(irqsave)();
	if (!bytes || !READ_ONCE(shared_page->running))
		return 0;
	if (!within_rate(bytes)) {
		atomic64_add(markers, &drops);
		WRITE_ONCE(drop_ticks, kt_clock_ticks());
		return -ENOBUFS;
	}
	kt_record_payload(event, arg, payload, bytes);
	return 1;
}

#define LONGEST_TEXT (KT_MARK_MAX_BYTES + 1) /* with a newline */

/* An ordinary mark may begin or end an interval. */
static int record_mark(const char *text, size_t bytes, enum kt_rule_kind kind)
{
	int result;

	/* The newline of echo is no part of the label. */
	if (bytes && text[bytes - 1] == '\n')
		bytes--;
	if (bytes > KT_MARK_MAX_BYTES)
		return -EMSGSIZE;
	result = record_if_allowed(KT_EV_MARK, bytes, text, bytes, 1);
	/* Whoever shares this user's budget must not be able to silence a trigger. */
	if (result && kind != KT_RULE_INTERVAL)
		kt_watch_event(kind, current, text, bytes);
	else if (result)
		kt_watch_mark(text, bytes, result > 0);
	return min(result, 0);
}

static int take_text(struct iov_iter *from, enum kt_rule_kind kind)
{
	size_t bytes = iov_iter_count(from);
	char *text;
	int err;

	if (bytes > LONGEST_TEXT)
		return -EMSGSIZE;
	text = kmalloc(bytes, GFP_KERNEL);
	if (!text)
		return -ENOMEM;
	err = copy_from_iter_full(text, bytes, from) ? record_mark(text, bytes, kind) : -EFAULT;
	kfree(text);
	return err;
}

/* One write is one mark, however many pieces it has. With no session it is a no-op. */
static ssize_t mark_write(struct kiocb *iocb, struct iov_iter *from)
{
	ssize_t bytes = iov_iter_count(from);

	return take_text(from, KT_RULE_INTERVAL) ?: bytes;
}

static long take_mark(unsigned int command, const void __user *arg, enum kt_rule_kind kind)
{
	struct iov_iter from;
	struct kt_mark mark;
	int err = kt_take_request(command, arg, &mark, sizeof(mark));

	if (err)
		return err;
	/* Otherwise the error would depend on how near the text lies to the end of user space. */
	if (mark.bytes > LONGEST_TEXT)
		return -EMSGSIZE;
	return import_ubuf(ITER_SOURCE, u64_to_user_ptr(mark.text), mark.bytes, &from) ?:
		       take_text(&from, kind);
}

static long take_packet(unsigned int command, const void __user *arg)
{
	struct kt_packet packet;
	void *data;
	int err = kt_take_request(command, arg, &packet, sizeof(packet));

	if (err)
		return err;
	if (packet.bytes > KT_PACKET_MAX_BYTES || packet.bytes % sizeof(u64) ||
	    packet.markers > packet.bytes / sizeof(u64))
		return -EMSGSIZE;
	data = memdup_user(u64_to_user_ptr(packet.data), packet.bytes);
	if (IS_ERR(data))
		return PTR_ERR(data);
	err = record_if_allowed(KT_EV_GPU, 0, data, packet.bytes, packet.markers);
	kfree(data);
	return min(err, 0);
}

static long take_request(unsigned int command, const void __user *arg)
{
	struct kt_request_event event;
	int err = kt_take_request(command, arg, &event, sizeof(event));

	if (err)
		return err;
	if (event.change > KT_REQUEST_DEQUEUE ||
	    (!event.request.id && event.change != KT_REQUEST_RESUME))
		return -EINVAL;
	return min(0, record_if_allowed(KT_EV_REQUEST, event.change, &event.request,
					sizeof(event.request), 1));
}

/* Returns 0 for a thread that the caller's pid namespace does not have. */
static u32 host_tid(u32 tid)
{
	guard(rcu)();
	return tid <= KT_TID_MASK ? pid_nr(find_vpid(tid)) : 0;
}

static long take_lock(unsigned int command, const void __user *arg)
{
	struct kt_lock_event event;
	int err = kt_take_request(command, arg, &event, sizeof(event));

	if (err)
		return err;
	if (event.change > KT_LOCK_GIVE_UP || event.lock.reserved)
		return -EINVAL;
	event.lock.holder = event.change == KT_LOCK_WAIT ? host_tid(event.lock.holder) : 0;
	return min(0,
		   record_if_allowed(KT_EV_LOCK, event.change, &event.lock, sizeof(event.lock), 1));
}

static long mark_ioctl(struct file *file, unsigned int command, unsigned long address)
{
	void __user *arg = (void __user *)address;

	switch (KT_ANY_SIZE(command)) {
	case KT_ANY_SIZE(KT_IOC_VERSION):
		return kt_give_version(command, arg);
	case KT_ANY_SIZE(KT_IOC_MARK):
		return take_mark(command, arg, KT_RULE_INTERVAL);
	case KT_ANY_SIZE(KT_IOC_TRIGGER):
		return take_mark(command, arg, KT_RULE_CALL);
	case KT_ANY_SIZE(KT_IOC_GPU_HANG):
		return take_mark(command, arg, KT_RULE_GPU_HANG);
	case KT_ANY_SIZE(KT_IOC_PACKET):
		return take_packet(command, arg);
	case KT_ANY_SIZE(KT_IOC_REQUEST):
		return take_request(command, arg);
	case KT_ANY_SIZE(KT_IOC_LOCK):
		return take_lock(command, arg);
	default:
		return -ENOTTY;
	}
}

static int mark_mmap(struct file *file, struct vm_area_struct *vma)
{
	if (vma->vm_pgoff || vma_pages(vma) != 1)
		return -EINVAL;
	if (vma->vm_flags & (VM_WRITE | VM_EXEC))
		return -EPERM;
	vm_flags_mod(vma, VM_DONTEXPAND, VM_MAYWRITE | VM_MAYEXEC);
	return vm_insert_page(vma, vma->vm_start, virt_to_page(shared_page));
}

static const struct file_operations mark_fops = {
	.owner = THIS_MODULE,
	.write_iter = mark_write,
	.unlocked_ioctl = mark_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
	.mmap = mark_mmap,
	.llseek = noop_llseek,
};

static struct miscdevice mark_device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = KT_MARK_DEVICE_NAME,
	.fops = &mark_fops,
	.mode = 0666,
};

void kt_mark_set_running(bool running)
{
	static u32 runs;

	if (running == !!shared_page->running)
		return;
	runs = runs + 1 ?: 1;
	WRITE_ONCE(shared_page->running, running ? runs : 0);
}

void kt_mark_reset(void)
{
	atomic64_set(&drops, 0);
	drop_ticks = 0;
}

void kt_mark_report(struct kt_status *status)
{
	status->lost.marks = atomic64_read(&drops);
	status->mark_lost_ticks = READ_ONCE(drop_ticks);
}

int kt_mark_init(void)
{
	shared_page = (void *)get_zeroed_page(GFP_KERNEL);
	return shared_page ? 0 : -ENOMEM;
}

void kt_mark_exit(void)
{
	free_page((unsigned long)shared_page);
}

int kt_mark_open_to_all(void)
{
	return misc_register(&mark_device);
}

void kt_mark_close_to_all(void)
{
	misc_deregister(&mark_device);
}
