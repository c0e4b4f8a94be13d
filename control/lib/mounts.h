/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds where a file lies among our mounts, without touching its file system. */
#ifndef KT_CONTROL_MOUNTS_H
#define KT_CONTROL_MOUNTS_H

#include <stddef.h>
#include <stdint.h>

struct kt_mount;

/* Starts as all zeros, and is read at the first question. */
struct kt_mounts {
	struct kt_mount *items;
	size_t count;
	size_t room;
};

/* @inner runs from the root of @device. Unless that is mounted here, @path gets no first slash. */
void kt_mounts_locate(struct kt_mounts *mounts, uint32_t device, const char *inner, char *path,
		      size_t path_bytes);
void kt_mounts_free(struct kt_mounts *mounts);

#endif
