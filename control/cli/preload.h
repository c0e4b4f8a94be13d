/* SPDX-License-Identifier: BSD-3-Clause */
/* Our libraries that go into other programs. */
#ifndef KT_CONTROL_PRELOAD_H
#define KT_CONTROL_PRELOAD_H

#include <limits.h>
#include <stdbool.h>

#define KT_NO_LIBRARY(name) \
	"cannot find " name \
	" in ../lib or ../lib/kutrace from this program's folder; keep bin and lib together"

bool kt_find_library(const char *name, char path[PATH_MAX]);

/* Has programs started from now on load it. Returns false, having said why. */
bool kt_preload(const char *name, char path[PATH_MAX]);

#endif
