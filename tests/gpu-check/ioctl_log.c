// SPDX-License-Identifier: BSD-3-Clause
/* Preloaded, prints "ioctl FILE COMMAND RESULT NANOSECONDS" on stderr for each ioctl. */
#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tests/fake-cuda/fake.h"

EXPORTED int ioctl(int fd, unsigned long command, ...)
{
	char link[32], file[128] = "";
	int64_t start_ns, duration_ns;
	int result, saved_errno;
	va_list arguments;

	va_start(arguments, command);
	start_ns = fake_now_ns();
	result = syscall(SYS_ioctl, fd, command, va_arg(arguments, void *));
	saved_errno = errno;
	duration_ns = fake_now_ns() - start_ns;
	va_end(arguments);

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	dprintf(STDERR_FILENO, "ioctl %s %#lx %d %" PRId64 "\n",
		readlink(link, file, sizeof(file) - 1) > 0 ? file : "unknown", command,
		result < 0 ? -saved_errno : result, duration_ns);
	errno = saved_errno;
	return result;
}
