// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/cgroup.h"

#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define HYBRID_ROOT KT_CGROUP_ROOT "/unified"

static const char *find_root(void)
{
	struct statfs fs;

	return !statfs(KT_CGROUP_ROOT, &fs) && fs.f_type == CGROUP2_SUPER_MAGIC ? KT_CGROUP_ROOT :
										  HYBRID_ROOT;
}

const char *kt_cgroup_file(const char *cgroup, const char *file, char path[PATH_MAX])
{
	const char *root = strncmp(cgroup, KT_CGROUP_ROOT, strlen(KT_CGROUP_ROOT)) ? find_root() :
										     "";

	snprintf(path, PATH_MAX, "%s/%s/%s", root, cgroup, file);
	return path;
}

/* On a 64-bit kernel, the id is the folder's inode number. */
uint64_t kt_cgroup_id(const char *cgroup)
{
	char path[PATH_MAX];
	struct statfs fs;
	struct stat st;

	kt_cgroup_file(cgroup, ".", path);
	if (stat(path, &st) || statfs(path, &fs) || fs.f_type != CGROUP2_SUPER_MAGIC)
		return 0;
	return st.st_ino;
}
