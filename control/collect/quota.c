// SPDX-License-Identifier: BSD-3-Clause
#include "control/collect/quota.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

#define STAMP_PATTERN \
	"-[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9].[0-9][0-9][0-9]Z*"
#define STAMP_LENGTH (sizeof("-20260131T235959.999Z") - 1)

struct file {
	char name[NAME_MAX + 1];
	uint64_t bytes;
};

bool kt_timed_path(char path[PATH_MAX], const char *folder, const char *prefix, int64_t wall_ns,
		   const char *ending)
{
	time_t seconds = wall_ns / (int64_t)KT_SECOND;
	char stamp[STAMP_LENGTH];
	struct tm utc;

	strftime(stamp, sizeof(stamp), "%Y%m%dT%H%M%S", gmtime_r(&seconds, &utc));
	return snprintf(path, PATH_MAX, "%s/%s-%s.%03uZ%s", folder, prefix, stamp,
			(unsigned int)(wall_ns % KT_SECOND / KT_MS), ending) < PATH_MAX;
}

static int by_name(const void *a, const void *b)
{
	return strcmp(((const struct file *)a)->name, ((const struct file *)b)->name);
}

static size_t list(DIR *dir, const char *prefix, struct file **files)
{
	size_t count = 0, room = 0, len = strlen(prefix);
	const struct dirent *entry;
	struct stat st;

	while ((entry = readdir(dir))) {
		if (strncmp(entry->d_name, prefix, len) != 0 ||
		    fnmatch(STAMP_PATTERN, entry->d_name + len, 0) != 0 ||
		    fstatat(dirfd(dir), entry->d_name, &st, AT_SYMLINK_NOFOLLOW) ||
		    !S_ISREG(st.st_mode) || !kt_reserve(*files, room, count + 1))
			continue;
		snprintf((*files)[count].name, sizeof((*files)->name), "%s", entry->d_name);
		(*files)[count++].bytes = st.st_size;
	}
	if (count)
		qsort(*files, count, sizeof(**files), by_name);
	return count;
}

uint64_t kt_trim_folder(const char *folder, const char *prefix, uint64_t bytes, const char *spared)
{
	size_t stem = strlen(prefix) + STAMP_LENGTH;
	DIR *dir = opendir(folder);
	struct file *files = NULL;
	size_t count = dir ? list(dir, prefix, &files) : 0;
	const char *gone = "";
	uint64_t total = 0;

	for (size_t i = 0; i < count; i++)
		total += files[i].bytes;
	/* Files of one time, such as a trace and its page, go together. */
	for (size_t i = 0; i < count && (total > bytes || !strncmp(files[i].name, gone, stem));
	     i++) {
		if (spared && !strncmp(files[i].name, basename(spared), stem))
			continue;
		gone = files[i].name;
		if (!unlinkat(dirfd(dir), gone, 0))
			total -= files[i].bytes;
	}
	if (dir)
		closedir(dir);
	free(files);
	return total;
}
