// SPDX-License-Identifier: BSD-3-Clause
#include "symbols/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>
#include <unistd.h>

#define PROC_PATH_BYTES 64

static bool is_kernels_own(int fd)
{
	struct statfs fs;

	return !fstatfs(fd, &fs) && (fs.f_type == PROC_SUPER_MAGIC || fs.f_type == SYSFS_MAGIC ||
				     fs.f_type == DEBUGFS_MAGIC || fs.f_type == TRACEFS_MAGIC);
}

int kt_reopen_regular(int path_fd, struct stat *st)
{
	char path[PROC_PATH_BYTES];

	if (path_fd < 0 || fstat(path_fd, st) || !S_ISREG(st->st_mode) || !st->st_size ||
	    is_kernels_own(path_fd))
		return -1;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", path_fd);
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

int kt_open_regular(int folder_fd, const char *path, int flags, struct stat *st)
{
	int path_fd = openat(folder_fd, path, O_PATH | O_CLOEXEC | flags);
	int fd = kt_reopen_regular(path_fd, st);

	if (path_fd >= 0)
		close(path_fd);
	return fd;
}

static bool has_same_contents(const struct stat *st, const struct kt_file_identity *file)
{
	return (uint64_t)st->st_size == file->bytes &&
	       kt_timespec_ns(st->st_mtim) == file->modified_ns;
}

/* Overlays and btrfs give stat(2) devices of their own. A deleted file has a new change time. */
static bool is_same_file(const struct stat *st, const struct kt_file_identity *file)
{
	return st->st_ino == file->inode && has_same_contents(st, file) &&
	       (kt_timespec_ns(st->st_ctim) == file->changed_ns || !st->st_nlink);
}

static int keep_if(int fd, bool wanted)
{
	if (fd >= 0 && !wanted)
		close(fd);
	return wanted ? fd : -1;
}

static int open_if_same(int folder_fd, const char *path, const struct kt_file_identity *file)
{
	struct stat st;
	int fd;

	if (fstatat(folder_fd, path, &st, 0) || !is_same_file(&st, file))
		return -1;
	fd = kt_open_regular(folder_fd, path, 0, &st);
	return keep_if(fd, fd >= 0 && is_same_file(&st, file));
}

static int open_mapped(uint32_t pid, const struct kt_file_identity *file)
{
	char path[PROC_PATH_BYTES];
	struct dirent *entry;
	DIR *folder;
	int fd = -1;

	snprintf(path, sizeof(path), "/proc/%u/map_files", pid);
	folder = opendir(path);
	if (!folder)
		return -1;
	while (fd < 0 && (entry = readdir(folder)))
		fd = open_if_same(dirfd(folder), entry->d_name, file);
	closedir(folder);
	return fd;
}

int kt_open_as_recorded(const struct kt_inquiry *inquiry)
{
	const struct kt_file_identity *file = &inquiry->origin.origin.file;
	struct stat st;
	int fd = kt_reopen_regular(inquiry->held_fd, &st);

	if (fd >= 0)
		return keep_if(fd, has_same_contents(&st, file));
	if (inquiry->path[0] == '/')
		fd = open_if_same(AT_FDCWD, inquiry->path, file);
	return fd < 0 && inquiry->is_this_boot ? open_mapped(inquiry->origin.pid, file) : fd;
}
