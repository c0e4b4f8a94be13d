// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/mark_device.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const volatile struct kt_mark_page *_Atomic page; /* publishes @device */
static _Atomic int device;
static _Atomic time_t failed_second = -1;
static _Atomic int failed_errno;

int kt_open_aside(const char *path, int flags)
{
	int fd = open(path, flags | O_CLOEXEC, 0600);
	int higher;

	if (fd < 0 || fd > STDERR_FILENO)
		return fd;
	higher = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
	close(fd);
	return higher;
}

static int map_device(void)
{
	int fd = kt_open_aside(KT_MARK_DEVICE, O_RDWR);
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
int kt_mark_connect(void)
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

const volatile uint32_t *kt_mark_running(void)
{
	return &page->running;
}

/* Daemons close descriptors that are not theirs, and ours may now be some other file. */
int kt_mark_ioctl(unsigned long command, void *argument)
{
	int stale = device;
	int fd, err;

	if (!ioctl(stale, command, argument))
		return 0;
	if (errno == EMSGSIZE || errno == ENOBUFS || errno == ENOMEM || errno == E2BIG)
		return errno;
	fd = kt_open_aside(KT_MARK_DEVICE, O_RDWR);
	if (fd < 0)
		return errno;
	err = ioctl(fd, command, argument) ? errno : 0;
	if (err || !atomic_compare_exchange_strong(&device, &stale, fd))
		close(fd);
	return err;
}
