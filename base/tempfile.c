// SPDX-License-Identifier: BSD-3-Clause
#include "base/tempfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/message.h"

const char *kt_temp_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory && *directory ? directory : "/tmp";
}

FILE *kt_tempfile(void)
{
	FILE *file = NULL;
	char *path;
	int fd;

	if (asprintf(&path, "%s/kutrace-XXXXXX", kt_temp_directory()) < 0)
		return NULL;
	fd = mkostemp(path, O_CLOEXEC);
	if (fd >= 0) {
		unlink(path);
		file = fdopen(fd, "w+");
		if (!file)
			close(fd);
	}
	free(path);
	return file;
}

void kt_say_tempfile_failed(const char *action)
{
	kt_say("cannot %s a temporary file in %s: %s; set TMPDIR to a directory with room", action,
	       kt_temp_directory(), strerror(errno));
}

bool kt_tempfile_stand_in(FILE *file, int fd)
{
	if (!fflush(file) && !ferror(file) && dup3(fileno(file), fd, O_CLOEXEC) >= 0 &&
	    !lseek(fd, 0, SEEK_SET))
		return true;
	kt_say_tempfile_failed("write");
	return false;
}
