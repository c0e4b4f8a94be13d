/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds a cgroup of the unified hierarchy by its path, with or without the mount point. */
#ifndef KT_DAEMON_CGROUP_H
#define KT_DAEMON_CGROUP_H

#include <limits.h>
#include <stdint.h>

#define KT_CGROUP_ROOT "/sys/fs/cgroup"

/* Returns @path, which names @file in that cgroup. */
const char *kt_cgroup_file(const char *cgroup, const char *file, char path[PATH_MAX]);

/* 0 if there is no such cgroup. One that is made anew has a new id. */
uint64_t kt_cgroup_id(const char *cgroup);

#endif
