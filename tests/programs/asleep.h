/* SPDX-License-Identifier: BSD-3-Clause */
/* Waits for another thread to block, however slow the machine. */
#ifndef KT_TESTS_ASLEEP_H
#define KT_TESTS_ASLEEP_H

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tests/programs/must.h"

/* The file has a call's number only while the thread is off its CPU in that call. */
static inline void wait_until_in(pid_t tid, long call)
{
	char path[64], text[16] = "";

	snprintf(path, sizeof(path), "/proc/%d/syscall", tid);
	while (text[0] < '0' || text[0] > '9' || number(text) != call) {
		int fd = (int)must(open(path, O_RDONLY));

		usleep(1000);
		must(read(fd, text, sizeof(text) - 1));
		close(fd);
	}
}

#endif
