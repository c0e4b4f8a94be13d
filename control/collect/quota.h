/* SPDX-License-Identifier: BSD-3-Clause */
/* Files that a long-running command names by the time, and keeps within a quota. */
#ifndef KT_COLLECT_QUOTA_H
#define KT_COLLECT_QUOTA_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

/* FOLDER/PREFIX-20260131T235959.999Z followed by @ending. False if that is too long. */
bool kt_timed_path(char path[PATH_MAX], const char *folder, const char *prefix, int64_t wall_ns,
		   const char *ending);

/*
 * Removes the oldest files with such names, and no others, until the rest take at most @bytes.
 * Those with the time of @spared, a path or NULL, stay. Returns how much the rest take.
 */
uint64_t kt_trim_folder(const char *folder, const char *prefix, uint64_t bytes, const char *spared);

#endif
