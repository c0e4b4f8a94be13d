/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds functions in libraries that the program may have loaded for one plugin alone. */
#ifndef KT_SHIM_LIBRARY_H
#define KT_SHIM_LIBRARY_H

#include <stdbool.h>

/* The handle of the library that has @address, which now stays loaded. NULL if there is none. */
void *kt_library_pin(const void *address);

bool kt_are_in_one_library(const void *first, const void *second);

/* @symbol in the library that has @address, or in one that it needs. Never the shim's own. */
void *kt_library_beside(const void *address, const char *symbol);

/* What dlsym(RTLD_DEFAULT) would give @caller without the shim. */
void *kt_library_default(const void *caller, const char *symbol);

/*
 * What a call from @caller would have reached without the shim, or NULL having said so. A process
 * may have two copies of a library, so each caller has its own answer. @symbol must be a constant.
 */
void *kt_library_binding(const void *caller, const char *symbol);

#endif
