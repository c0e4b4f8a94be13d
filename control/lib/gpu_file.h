/* SPDX-License-Identifier: BSD-3-Clause */
/* One process's GPU markers, in a .trace file that is whole after every append. */
#ifndef KT_CONTROL_GPU_FILE_H
#define KT_CONTROL_GPU_FILE_H

#include <sys/stat.h>

#include "format/file.h"

/* The environment variable that names the folder for such files. */
#define KT_GPU_DIR_VARIABLE "KUTRACE_GPU_DIR"

struct kt_gpu_file {
	char *path;
	int fd;
	struct stat identity;
	off_t end_offset; /* of the end chunk, which each append writes over */
};

/* All return 0 or an errno. */
int kt_gpu_file_create(struct kt_gpu_file *file, const char *folder, uint64_t instance);

/* Takes over @fd, whose chunks end at @end_offset. That is 0 for an empty file. */
int kt_gpu_file_adopt(struct kt_gpu_file *file, const char *path, int fd, off_t end_offset);

int kt_gpu_file_append(struct kt_gpu_file *file, const void *packets, size_t bytes);

#endif
