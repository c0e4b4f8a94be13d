/* SPDX-License-Identifier: BSD-3-Clause */
/* Kernels' C++ names run to thousands of characters, of which a few tell what they do. */
#ifndef KT_GPU_SHORT_NAME_H
#define KT_GPU_SHORT_NAME_H

#include <stddef.h>

/*
 * Returns @buffer, of @bytes (4 or more), holding as much of the demangled @name as fits.
 * First to go are the return type and parameters, then namespaces, then template arguments
 * that are numbers or built-in types. What is still too long is cut, and ends in "...".
 */
const char *kt_short_name(const char *name, char *buffer, size_t bytes);

/* The same, but the parameters go even if they fit. */
const char *kt_function_name(const char *name, char *buffer, size_t bytes);

#endif
