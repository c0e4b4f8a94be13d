// SPDX-License-Identifier: BSD-3-Clause
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "control/kutrace.h"
#include "control/lib/error.h"
#include "module/uapi/kutrace_ioctl.h"

#define MARK_DEVICE "/dev/" KT_MARK_DEVICE_NAME

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const volatile struct kt_mark_page *_Atomic page; /* publishes @device */
static _Atomic int device;
static _Atomic time_t failed_second = -1;
static _Atomic int failed_errno;

/* As a standard stream, it would turn the program's output into marks. */
static int open_device(void)
{
	int fd = open(MARK_DEVICE, O_RDWR | O_CLOEXEC);
	int higher;

	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	higher = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(fd);
	return higher;
}

static int map_device(void)
{
	int fd = open_device();
	void *mapped;
	int err;

	if (fd < 0)
		return errno;
	mapped = mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, fd, 0);
	if (mapped == MAP_FAILED) {
		err = errno;
		close(fd);
		return err;
	}
	device = fd;
	page = mapped;
	return 0;
}

/* The module may come later, so a failure is retried, but only once a second. */
static int connect_device(void)
{
	struct timespec now;
	int err = 0;

	if (page)
		return 0;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	if (now.tv_sec == failed_second)
		return failed_errno;
	pthread_mutex_lock(&lock);
	if (!page)
		err = map_device();
	if (err) {
		failed_errno = err;
		failed_second = now.tv_sec;
	}
	pthread_mutex_unlock(&lock);
	return err;
}

bool kutrace_is_running(void)
{
	return !connect_device() && page->running;
}

/* Daemons close descriptors that are not theirs, and ours may now be some other file. */
static int send_mark(const char *label, size_t len)
{
	struct kt_mark mark = { (uintptr_t)label, len };
	int stale = device;
	int fd;

	if (!ioctl(stale, KT_IOC_MARK, &mark))
		return 0;
	if (errno == EMSGSIZE || errno == ENOBUFS || errno == ENOMEM)
		return errno;
	fd = open_device();
	if (fd < 0)
		return errno;
	if (!atomic_compare_exchange_strong(&device, &stale, fd))
		close(fd);
	return ioctl(device, KT_IOC_MARK, &mark) ? errno : 0;
}

int kutrace_mark(const char *label)
{
	int err = connect_device();
	size_t len;

	if (err == ENOENT)
		return kt_fail_with(ENOENT, MARK_DEVICE " is missing; load the module kutrace_mod");
	if (err)
		return kt_fail(err, "cannot use %s: %s", MARK_DEVICE, strerror(err));
	if (!page->running)
		return kt_fail_with(
			ESRCH,
			"no trace is running, so the mark went nowhere; start one with 'kutrace_control go'");
	len = strlen(label);
	if (!len)
		return kt_fail_with(EINVAL, "the label is empty; give it some text");
	err = send_mark(label, len);
	if (!err)
		return 0;
	if (err == EMSGSIZE)
		return kt_fail(err, "the label has %zu bytes; shorten it to %d", len,
			       KT_MARK_MAX_BYTES);
	if (err == ENOBUFS)
		return kt_fail_with(
			err,
			"the mark was dropped for coming too fast; mark less often, or raise the module's mark_rate");
	return kt_fail(err, "cannot write to %s: %s", MARK_DEVICE, strerror(err));
}
