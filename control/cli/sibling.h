/* SPDX-License-Identifier: BSD-3-Clause */
/* The files that were built or installed together with this program. */
#ifndef KT_CONTROL_SIBLING_H
#define KT_CONTROL_SIBLING_H

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>

/* Puts this program's folder before @relative. Returns false if there is no such file. */
bool kt_sibling_path(const char *relative, char path[PATH_MAX]);

/* Runs the kutrace beside us, or else the one on PATH. Returns whether its status was 0. */
bool kt_run_kutrace(const char *const *words, FILE *its_stdout);

#endif
