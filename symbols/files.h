/* SPDX-License-Identifier: BSD-3-Clause */
/* Opens files at paths that others control. All return a descriptor to read from, or -1. */
#ifndef KT_SYMBOLS_FILES_H
#define KT_SYMBOLS_FILES_H

#include <sys/stat.h>

#include "base/clock.h"
#include "format/code.h"

/* Only a regular file is opened, and none of the kernel's own, for which reading is an act. */
int kt_open_regular(int folder_fd, const char *path, int flags, struct stat *st);

/* The same for the file behind an O_PATH descriptor. */
int kt_reopen_regular(int path_fd, struct stat *st);

/* The very file that was run, with the contents that it had. */
int kt_open_as_recorded(const struct kt_inquiry *inquiry);

static inline int64_t kt_timespec_ns(struct timespec time)
{
	return (int64_t)((uint64_t)time.tv_sec * KT_SECOND + time.tv_nsec);
}

#endif
