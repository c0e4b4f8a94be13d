/* SPDX-License-Identifier: BSD-3-Clause */
/* The ways in which programs reach the driver. */
#ifndef FAKE_CUDA_ROUTES_H
#define FAKE_CUDA_ROUTES_H

#include <stdbool.h>

#include "tests/fake-cuda/cuda.h"

/* A function that the driver lacks is NULL. */
struct driver {
	void *library;
#define ONE(name, suffix, ...) __typeof__(name##suffix) *name##suffix;
#define TWO ONE
#include "tests/fake-cuda/functions.def"
};

extern struct driver cu;

/*
 * Fills @cu, or returns false if there is no driver. @route is one of
 *	linked		imported symbols, in a program that is built with LINKED
 *	dlsym		as Triton does
 *	resolver	as cudart 12 and later do
 *	old-resolver	as cudart 11 does
 */
bool reach_driver(const char *route, bool per_thread);

#endif
