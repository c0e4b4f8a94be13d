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

/* No system call, and no formatting, while there is no trace. */
static int check_running(void)
{
	int err = kt_mark_connect();

	if (err == ENOENT)
		return kt_fail_with(ENOENT,
				    KT_MARK_DEVICE " is missing; load the module kutrace_mod");
	if (err)
		return kt_fail(err, "cannot use %s: %s", KT_MARK_DEVICE, strerror(err));
	if (!*kt_mark_running())
		return kt_fail_with(
			ESRCH,
			"no trace is running with marks on, so the mark went nowhere; start one with 'kutrace_control go'");
	return 0;
}

static int send_event(unsigned long command, void *argument)
{
	int err = kt_mark_ioctl(command, argument);

	if (!err)
		return 0;
	if (err == ENOBUFS)
		return kt_fail_with(
			err,
			"the mark was dropped for coming too fast; mark less often, or raise the module's mark_rate");
	/* A program may go on marking, so this looks nothing up. */
	if (kt_means_old_module(err))
		return kt_fail_with(
			err,
			"the loaded module is too old for this call of libkutrace, so the mark went nowhere; upgrade the module, and load it again");
	return kt_fail(err, "cannot write to %s: %s", KT_MARK_DEVICE, strerror(err));
}

static int fail_for_length(size_t len, size_t most)
{
	if (!len)
		return kt_fail_with(EINVAL, "the label is empty; give it some text");
	return kt_fail(EMSGSIZE, "the label has %zu bytes; shorten it to %zu", len, most);
}

static int send_text(unsigned long command, const char *label)
{
	size_t len = strlen(label);
	int err = len ? send_event(command, &(struct kt_mark){ (uintptr_t)label, len }) : 0;

	return !len || err == -EMSGSIZE ? fail_for_length(len, KT_MARK_MAX_BYTES) : err;
}

int kutrace_mark(const char *label)
{
	return check_running() ?: send_text(KT_IOC_MARK, label);
}

int kutrace_trigger(const char *reason)
{
	return check_running() ?: send_text(KT_IOC_TRIGGER, reason);
}

/* Both ends leave room for the slash, so that no interval begins that cannot end. */
static int send_bound(const char *label, bool ends)
{
	char text[KT_MARK_MAX_BYTES + 1];
	size_t len = strlen(label);

	if (!len || len >= KT_MARK_MAX_BYTES)
		return fail_for_length(len, KT_MARK_MAX_BYTES - 1);
	text[0] = '/';
	memcpy(text + 1, label, len + 1);
	return send_text(KT_IOC_MARK, ends ? text : label);
}

int kutrace_begin(const char *label)
{
	return check_running() ?: send_bound(label, false);
}

int kutrace_end(const char *label)
{
	return check_running() ?: send_bound(label, true);
}

static void set_name(char to[KT_WORK_NAME_BYTES], const char *name)
{
	if (name)
		memcpy(to, name, strnlen(name, KT_WORK_NAME_BYTES));
}

static int send_request(enum kt_request_change change, uint64_t id, const char *name)
{
	struct kt_request_event event = { .change = change, .request.id = id };

	if (!id && change != KT_REQUEST_RESUME)
		return kt_fail_with(EINVAL, "the request id 0 stands for none; choose another");
	set_name(event.request.name, name);
	return send_event(KT_IOC_REQUEST, &event);
}

static int send_lock(enum kt_lock_change change, const void *lock, const char *name, int holder)
{
	struct kt_lock_event event = { .change = change, .lock = { (uintptr_t)lock, holder } };

	set_name(event.lock.name, name);
	return send_event(KT_IOC_LOCK, &event);
}

int kutrace_request_begin(uint64_t id, const char *name)
{
	return check_running() ?: send_request(KT_REQUEST_BEGIN, id, name);
}

int kutrace_request_end(uint64_t id)
{
	return check_running() ?: send_request(KT_REQUEST_END, id, NULL);
}

int kutrace_request_enqueue(uint64_t id, const char *queue)
{
	return check_running() ?: send_request(KT_REQUEST_ENQUEUE, id, queue);
}

int kutrace_request_dequeue(uint64_t id, const char *queue)
{
	return check_running() ?: send_request(KT_REQUEST_DEQUEUE, id, queue);
}

int kutrace_request_resume(uint64_t id)
{
	return check_running() ?: send_request(KT_REQUEST_RESUME, id, NULL);
}

int kutrace_lock_wait(const void *lock, const char *name, int holder)
{
	return check_running() ?: send_lock(KT_LOCK_WAIT, lock, name, holder);
}

int kutrace_lock_acquire(const void *lock, const char *name)
{
	return check_running() ?: send_lock(KT_LOCK_ACQUIRE, lock, name, 0);
}

int kutrace_lock_give_up(const void *lock)
{
	return check_running() ?: send_lock(KT_LOCK_GIVE_UP, lock, NULL, 0);
}

int kutrace_lock_release(const void *lock)
{
	return check_running() ?: send_lock(KT_LOCK_RELEASE, lock, NULL, 0);
}
