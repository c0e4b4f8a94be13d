// SPDX-License-Identifier: BSD-3-Clause
#include "tests/fuzz/harness.h"

#include <getopt.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/message.h"

char *fuzz_file(const void *data, size_t bytes)
{
	static char path[32];
	static int fd = -1;

	if (fd < 0) {
		fd = memfd_create("input", MFD_CLOEXEC);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	}
	if (pwrite(fd, data, bytes, 0) != (ssize_t)bytes || ftruncate(fd, bytes))
		abort();
	return path;
}

static int first_free_descriptor(void)
{
	int fd = dup(STDOUT_FILENO);

	close(fd);
	return fd;
}

void fuzz_run(int (*command)(int argc, char **argv), char **argv)
{
	int argc = 0, fd = first_free_descriptor();

	while (argv[argc])
		argc++;
	optind = 0;
	EXPECT(command(argc, argv) != KT_EXIT_USAGE);
	EXPECT(first_free_descriptor() == fd);
}
