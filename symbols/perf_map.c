// SPDX-License-Identifier: BSD-3-Clause
#include "symbols/perf_map.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/array.h"
#include "symbols/files.h"

#define PATH_BYTES 64
#define MAX_MAP_BYTES (1LL << 30)
#define FILE_CLOCK_LAG_NS (100 * KT_MS)

/* In the clock ticks of /proc, or -1 if there is no such process. */
static int64_t start_of(uint32_t pid)
{
	char path[PATH_BYTES], line[1024] = "";
	const char *field;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%u/stat", pid);
	file = fopen(path, "re");
	if (!file)
		return -1;
	field = fread(line, 1, sizeof(line) - 1, file) ? strrchr(line, ')') : NULL;
	fclose(file);
	for (int number = 2; field && number < 22; number++)
		field = strchr(field + 1, ' ');
	return field ? strtoll(field, NULL, 10) : -1;
}

static int open_tmp(const struct kt_process_identity *process)
{
	int64_t start = start_of(process->pid);
	char path[PATH_BYTES];
	int fd;

	if (start >= 0 && (uint64_t)start != process->start_ns / (KT_SECOND / sysconf(_SC_CLK_TCK)))
		return -1;
	snprintf(path, sizeof(path), "/proc/%u/root/tmp", process->pid);
	fd = open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	return fd >= 0 || process->in_container ? fd :
						  open("/tmp", O_PATH | O_DIRECTORY | O_CLOEXEC);
}

/* Any user can leave a file there, and so can an earlier process with this pid. */
static bool is_its_own(const struct stat *st, const struct kt_process_identity *process)
{
	uint64_t age_ns = kt_read_clock(CLOCK_BOOTTIME) - process->start_ns;

	return (st->st_uid == process->uid || !st->st_uid) &&
	       kt_timespec_ns(st->st_mtim) >=
		       (int64_t)(kt_read_clock(CLOCK_REALTIME) - age_ns - FILE_CLOCK_LAG_NS);
}

static FILE *open_map(const struct kt_inquiry *inquiry)
{
	const struct kt_process_identity *process = &inquiry->origin.origin.process;
	char name[PATH_BYTES];
	struct stat st;
	int fd = kt_reopen_regular(inquiry->held_fd, &st);
	int tmp_fd = fd < 0 && inquiry->is_this_boot ? open_tmp(process) : -1;
	FILE *map = NULL;

	if (tmp_fd >= 0) {
		snprintf(name, sizeof(name), "perf-%u.map", process->ns_pid);
		fd = kt_open_regular(tmp_fd, name, O_NOFOLLOW, &st);
		close(tmp_fd);
	}
	if (fd >= 0 && is_its_own(&st, process) && st.st_size <= MAX_MAP_BYTES)
		map = fdopen(fd, "r");
	if (fd >= 0 && !map)
		close(fd);
	return map;
}

static uint64_t address_of(const struct kt_inquiry *inquiry, size_t index)
{
	return kt_whole_offset(&inquiry->origin.origin, inquiry->offsets[index]);
}

static size_t first_from(const struct kt_inquiry *inquiry, uint64_t address)
{
	size_t low = 0, high = inquiry->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (address_of(inquiry, middle) < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* "START SIZE NAME", in hexadecimal. A later line is about later code. */
static void take_line(const struct kt_inquiry *inquiry, char *line, char **names)
{
	char *size_text, *name;
	uint64_t start = strtoull(line, &size_text, 16), bytes = strtoull(size_text, &name, 16);

	if (size_text == line || (*name != ' ' && *name != '\t'))
		return;
	name += strspn(name, " \t");
	name[strcspn(name, "\r\n")] = '\0';
	for (size_t i = first_from(inquiry, start);
	     i < inquiry->count && address_of(inquiry, i) - start < bytes; i++) {
		free(names[i]);
		names[i] = strdup(name);
	}
}

char **kt_perf_map_names(const struct kt_inquiry *inquiry)
{
	FILE *map = open_map(inquiry);
	char **names = map ? calloc(inquiry->count, sizeof(*names)) : NULL;
	char line[KT_CODE_NAME_BYTES];
	bool starts_line = true;

	while (names && fgets(line, sizeof(line), map)) {
		bool ends_line = strchr(line, '\n');

		if (starts_line)
			take_line(inquiry, line, names);
		starts_line = ends_line;
	}
	if (map)
		fclose(map);
	return names;
}
