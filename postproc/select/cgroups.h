/* SPDX-License-Identifier: BSD-3-Clause */
/* What the path of a cgroup says. */
#ifndef KT_SELECT_CGROUPS_H
#define KT_SELECT_CGROUPS_H

#include <stddef.h>

/* A part of a path. It is empty if there is no such part. */
struct kt_piece {
	const char *text;
	size_t len;
};

/*
 * The path of the cgroup that @wanted names, if @path is that or lies below it. @wanted is a
 * whole path, with or without /sys/fs/cgroup, or else the last names of one.
 */
struct kt_piece kt_cgroup_within(const char *path, const char *wanted);

/* The id of the innermost container that @path lies in and whose id starts with @prefix. */
struct kt_piece kt_container_of(const char *path, const char *prefix);

#endif
