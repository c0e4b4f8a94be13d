/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef KT_BASE_DEMANGLE_H
#define KT_BASE_DEMANGLE_H

#include <stdbool.h>

static inline bool kt_is_mangled(const char *symbol)
{
	return symbol[0] == '_' && symbol[1] == 'Z';
}

/* What a C++ symbol stands for, to be freed. NULL if it is none, or without libstdc++. */
char *kt_demangle(const char *symbol);

#endif
