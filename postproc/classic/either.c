// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/either.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"
#include "base/tempfile.h"
#include "postproc/import/source.h"

static bool is_pipe(const char *path)
{
	struct stat status;

	if (strcmp(path, "-") ? stat(path, &status) : fstat(STDIN_FILENO, &status))
		return false;
	return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode);
}

static bool copy_to_stdin(const char *path, int fd)
{
	FILE *copy = kt_tempfile();
	char buffer[1 << 16];
	bool copied;
	ssize_t got;

	if (!copy) {
		kt_say_tempfile_failed("create");
		return false;
	}
	while ((got = TEMP_FAILURE_RETRY(read(fd, buffer, sizeof(buffer)))) > 0 && !ferror(copy))
		fwrite(buffer, 1, (size_t)got, copy);
	if (got < 0)
		kt_say("cannot read %s: %s", path, strerror(errno));
	copied = got >= 0 && kt_tempfile_stand_in(copy, STDIN_FILENO);
	fclose(copy);
	return copied;
}

/* Leaves @fd where it was. */
static bool holds_raw(const char *path, int fd)
{
	off_t origin = lseek(fd, 0, SEEK_CUR);
	char packed[KT_RAW_SNIFF_BYTES], head[KT_RAW_SNIFF_BYTES];
	ssize_t got = origin < 0 ? -1 : read(fd, packed, sizeof(packed));
	struct kt_source *source = got > 0 ? kt_source_open(path, fd, packed, (size_t)got) : NULL;
	bool is_raw = source && kt_looks_raw(head, kt_source_read(source, head, sizeof(head)));

	kt_source_close(source);
	lseek(fd, origin, SEEK_SET);
	return is_raw;
}

bool kt_either_open(struct kt_either *either, const char *path)
{
	bool is_stdin = !strcmp(path, "-"), piped = is_pipe(path);
	int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);

	*either = (struct kt_either){ 0 };
	if (fd >= 0 && piped) {
		if (copy_to_stdin(path, fd))
			kt_either_open(either, "-");
	} else if (fd >= 0 && holds_raw(path, fd)) {
		either->raw = kt_raw_open(path);
	} else {
		either->trace = kt_trace_open(path);
	}
	if (fd >= 0 && !is_stdin)
		close(fd);
	return either->raw || either->trace;
}

void kt_either_close(struct kt_either *either)
{
	kt_raw_close(either->raw);
	kt_trace_close(either->trace);
}
