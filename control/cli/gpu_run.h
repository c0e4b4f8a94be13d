/* SPDX-License-Identifier: BSD-3-Clause */
/* What "kutrace record --gpu" sets up around its command. Failures are said here. */
#ifndef KT_CONTROL_GPU_RUN_H
#define KT_CONTROL_GPU_RUN_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>

#include "control/cli/preload.h"

#define KT_SHIM "libkutrace_cuda.so"
#define KT_NO_SHIM KT_NO_LIBRARY(KT_SHIM)

bool kt_gpu_find_shim(char path[PATH_MAX]);

enum kt_gpu_mode {
	KT_GPU_OFF,
	KT_GPU_EVENTS,
	KT_GPU_CUPTI,
};

/* Sets the environment so that programs started from now on load the shim. */
bool kt_gpu_load_shim(enum kt_gpu_mode mode);

/* Has their markers go to files, in a new folder beside @output. Returns its path, or NULL. */
char *kt_gpu_folder_make(const char *output);

/* Merges the files into @output, and removes them if that worked. Returns an exit status. */
int kt_gpu_folder_merge(const char *folder, const char *output);

/* Returns how many files it held. */
size_t kt_gpu_folder_remove(const char *folder);

#endif
