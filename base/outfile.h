/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A file that appears whole or not at all, with mode 0600. A device, a pipe or
 * standard output is written in place, and a symbolic link is followed. Under
 * sudo, the file belongs to the user who ran that.
 */
#ifndef KT_BASE_OUTFILE_H
#define KT_BASE_OUTFILE_H

#include <stdbool.h>
#include <stdio.h>
#include <sys/stat.h>

struct kt_outfile {
	FILE *stream; /* write here; errors are collected by the commit */
	char *path; /* NULL if written in place */
	char *temporary; /* NULL while the file has no name */
};

bool kt_is_same_file(const char *path, const struct stat *other);

/* Whether @path is "-", or any name of the file that standard output goes to. */
bool kt_is_stdout(const char *path);

/* Whether @path is that, a pipe or a device, rather than a place for a file. */
bool kt_is_stream(const char *path);

void kt_give_to_sudo_user(int fd);

/* These two return 0 or a negative errno. Either way, a commit ends the outfile. */
int kt_outfile_open(struct kt_outfile *out, const char *path);
int kt_outfile_commit(struct kt_outfile *out);
void kt_outfile_abort(struct kt_outfile *out);

/* Gives the file its name now, and leaves it open. An abort then keeps it. */
int kt_outfile_publish(struct kt_outfile *out);

/* Commits, unless writing gave the error @err. Returns the first error. */
int kt_outfile_end(struct kt_outfile *out, int err);

/* For a command that takes -o. Returns KT_EXIT_FAILED. */
int kt_say_cannot_write(const char *path, int err);

#endif
