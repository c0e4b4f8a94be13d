/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Demangles symbols that anyone may have sent. Two hundred bytes can stand for terabytes, and
 * the C++ library cannot be stopped halfway, so it works in a child process, against a timer.
 */
#ifndef KT_GPU_DEMANGLER_H
#define KT_GPU_DEMANGLER_H

#include <stdbool.h>
#include <sys/types.h>

/* Starts as all zeros. */
struct kt_demangler {
	pid_t child; /* 0 until it is needed */
	int socket;
	bool gave_up; /* one symbol was too much, and no more are tried */
};

/* As kt_demangle(). */
char *kt_demangler_run(struct kt_demangler *demangler, const char *symbol);
void kt_demangler_free(struct kt_demangler *demangler);

#endif
