/* SPDX-License-Identifier: BSD-3-Clause */
/* Room on disk for what does not fit in memory. */
#ifndef KT_BASE_TEMPFILE_H
#define KT_BASE_TEMPFILE_H

#include <stdbool.h>
#include <stdio.h>

/* $TMPDIR, or else /tmp. */
const char *kt_temp_directory(void);

/* A file with no name, for writing and reading. NULL and errno on failure. */
FILE *kt_tempfile(void);

/* Makes @fd stand for what was written to @file, at its first byte. False, having said why. */
bool kt_tempfile_stand_in(FILE *file, int fd);

/* Says that such a file could not be made, written or read (@action), and why, from errno. */
void kt_say_tempfile_failed(const char *action);

#endif
