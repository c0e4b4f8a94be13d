// SPDX-License-Identifier: BSD-3-Clause
#include "base/outfile.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/message.h"

#define FILE_MODE 0600
#define NAME_TRIES 100

/* Gives a new file, or the nameless @fd, an unused name in the folder of out->path. */
static int take_temporary_name(struct kt_outfile *out, int fd)
{
	const char *slash = strrchr(out->path, '/');
	int folder_len = slash ? (int)(slash - out->path) + 1 : 0;
	int result = -EEXIST;
	char link[32];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	for (int try = 0; try < NAME_TRIES && result == -EEXIST; try++) {
		char *name;

		if (asprintf(&name, "%.*s.kutrace-%d-%d", folder_len, out->path, getpid(), try) < 0)
			return -ENOMEM;
		if (fd < 0)
			result = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
		else
			result = linkat(AT_FDCWD, link, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
		if (result >= 0) {
			out->temporary = name;
			break;
		}
		result = -errno;
		free(name);
	}
	return result;
}

/* A nameless file leaves nothing behind if we are killed. Naming it needs /proc. */
static int open_beside(struct kt_outfile *out)
{
	char *copy = strdup(out->path);
	int fd = -1;

	if (!copy)
		return -ENOMEM;
	if (!access("/proc/self/fd", X_OK))
		fd = open(dirname(copy), O_TMPFILE | O_WRONLY | O_CLOEXEC, FILE_MODE);
	free(copy);
	return fd >= 0 ? fd : take_temporary_name(out, -1);
}

bool kt_is_same_file(const char *path, const struct stat *other)
{
	struct stat st;

	return !stat(path, &st) && st.st_dev == other->st_dev && st.st_ino == other->st_ino;
}

bool kt_is_stdout(const char *path)
{
	struct stat out;

	return !strcmp(path, "-") || (!fstat(STDOUT_FILENO, &out) && kt_is_same_file(path, &out));
}

bool kt_is_stream(const char *path)
{
	struct stat st;

	return kt_is_stdout(path) ||
	       (!stat(path, &st) && !S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode));
}

static int open_descriptor(struct kt_outfile *out, const char *path)
{
	struct stat st;
	int fd;

	if (kt_is_stdout(path)) {
		fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
		return fd < 0 ? -errno : fd;
	}
	if (stat(path, &st)) {
		if (errno != ENOENT || !*path)
			return -errno;
		out->path = strdup(path);
	} else if (S_ISREG(st.st_mode)) {
		if (access(path, W_OK))
			return -errno;
		out->path = realpath(path, NULL);
	} else {
		fd = open(path, O_WRONLY | O_CLOEXEC);
		return fd < 0 ? -errno : fd;
	}
	return out->path ? open_beside(out) : -errno;
}

/* Otherwise the user's browser could not open what "sudo kutrace_control stop" wrote. */
void kt_give_to_sudo_user(int fd)
{
	const char *uid = secure_getenv("SUDO_UID"), *gid = secure_getenv("SUDO_GID");

	if (geteuid() || !uid || !gid)
		return;
	/* Some file systems have no owners, and the file is good all the same. */
	if (fchown(fd, strtoul(uid, NULL, 10), strtoul(gid, NULL, 10)))
		errno = 0;
}

int kt_outfile_open(struct kt_outfile *out, const char *path)
{
	int fd;

	*out = (struct kt_outfile){ 0 };
	fd = open_descriptor(out, path);
	if (fd >= 0) {
		if (out->path)
			kt_give_to_sudo_user(fd);
		out->stream = fdopen(fd, "w");
		if (out->stream)
			return 0;
		close(fd);
		fd = -ENOMEM;
	}
	kt_outfile_abort(out);
	return fd;
}

int kt_outfile_publish(struct kt_outfile *out)
{
	int err = out->path && !out->temporary ? take_temporary_name(out, fileno(out->stream)) : 0;

	if (err || !out->path)
		return err;
	if (rename(out->temporary, out->path))
		return -errno;
	free(out->temporary);
	out->temporary = NULL;
	return 0;
}

int kt_outfile_commit(struct kt_outfile *out)
{
	int err = 0;

	if (fflush(out->stream) || ferror(out->stream))
		err = errno ? -errno : -EIO;
	else if (out->path && fsync(fileno(out->stream)) && errno != EINVAL)
		err = -errno;
	else
		err = kt_outfile_publish(out);
	kt_outfile_abort(out);
	return err;
}

void kt_outfile_abort(struct kt_outfile *out)
{
	if (out->stream)
		fclose(out->stream);
	if (out->temporary)
		unlink(out->temporary);
	free(out->temporary);
	free(out->path);
	*out = (struct kt_outfile){ 0 };
}

int kt_outfile_end(struct kt_outfile *out, int err)
{
	if (!err)
		return kt_outfile_commit(out);
	kt_outfile_abort(out);
	return err;
}

int kt_say_cannot_write(const char *path, int err)
{
	kt_say("cannot write %s: %s; choose another place with -o",
	       strcmp(path, "-") ? path : "the output", strerror(-err));
	return KT_EXIT_FAILED;
}
