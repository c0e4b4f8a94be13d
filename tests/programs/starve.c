// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: starve
 * Makes each allocation of each of the module's requests fail in turn, and then all at once.
 * Prints how many times each was refused. Fault injection must be set to apply to sleeping
 * allocations, and to all of those of a task that asks for it.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/array.h"
#include "control/lib/mark_device.h"
#include "control/lib/session.h"
#include "tests/programs/must.h"

static int control, marks, fail_nth, fail_all;
static struct kt_status status;

static int start(void)
{
	return ioctl(control, KT_IOC_START,
		     &(struct kt_start){ 1 << 20, KT_SESSION_RING, KT_CLASS_INTERRUPTS, 0 });
}

static void end_session(void)
{
	status.session = 0;
	if (!ioctl(control, KT_IOC_STOP, &status))
		must(ioctl(control, KT_IOC_DISCARD, &status.session));
}

static void fresh_session(void)
{
	end_session();
	must(start());
	must(ioctl(control, KT_IOC_STATUS, &status));
}

static int open_another(void)
{
	int fd = open(KT_DEVICE, O_RDWR);

	return fd < 0 ? fd : close(fd);
}

static int sync_tasks(void)
{
	return ioctl(control, KT_IOC_SYNC,
		     &(struct kt_sync){ status.session, .flags = KT_SYNC_TASKS });
}

static int turn_on(void)
{
	return ioctl(control, KT_IOC_CLASSES,
		     &(struct kt_classes){ status.session, .on = KT_ALL_CLASSES });
}

static int arm(void)
{
	struct kt_rule rule = { KT_RULE_RUN_QUEUE, .threshold_ns = 1000000 };

	return ioctl(control, KT_IOC_ARM, &(struct kt_array){ (uintptr_t)&rule, 1 });
}

static int mark(void)
{
	return (int)write(marks, "starved", strlen("starved"));
}

static int stop(void)
{
	return ioctl(control, KT_IOC_STOP, &status);
}

static const struct request {
	const char *name;
	void (*prepare)(void);
	int (*run)(void);
} requests[] = {
	{ "start", end_session, start },
	{ "open", NULL, open_another },
	{ "classes", fresh_session, turn_on },
	{ "sync", NULL, sync_tasks },
	{ "arm", NULL, arm },
	{ "mark", NULL, mark },
	{ "stop", fresh_session, stop },
};

/* Returns whether the request made fewer than @nth allocations. */
static bool try_failing(const struct request *request, int nth, int *refusals)
{
	char text[16] = "";
	int result, cause;

	if (request->prepare)
		request->prepare();
	must(pwrite(fail_nth, text, snprintf(text, sizeof(text), "%d", nth), 0));
	result = request->run();
	cause = errno;
	must(pread(fail_nth, text, sizeof(text) - 1, 0));
	must(pwrite(fail_nth, "0", 1, 0));
	if (result < 0 && (cause != ENOMEM || number(text)))
		errx(1, "%s, with allocation %d failing: %s", request->name, nth, strerror(cause));
	*refusals += result < 0;
	return number(text);
}

static bool is_refused_without_memory(const struct request *request)
{
	int result;

	if (request->prepare)
		request->prepare();
	must(pwrite(fail_all, "1", 1, 0));
	result = request->run();
	must(pwrite(fail_all, "0", 1, 0));
	return result < 0;
}

int main(void)
{
	control = (int)must(open(KT_DEVICE, O_RDWR));
	marks = (int)must(open(KT_MARK_DEVICE, O_WRONLY));
	fail_nth = (int)must(open("/proc/thread-self/fail-nth", O_RDWR));
	fail_all = (int)must(open("/proc/thread-self/make-it-fail", O_RDWR));
	must(mlockall(MCL_CURRENT | MCL_FUTURE));
	for (size_t i = 0; i < ARRAY_SIZE(requests); i++) {
		int refusals = is_refused_without_memory(&requests[i]);

		for (int nth = 1; !try_failing(&requests[i], nth, &refusals); nth++)
			;
		printf("%s %d\n", requests[i].name, refusals);
	}
	return 0;
}
