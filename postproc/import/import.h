/* SPDX-License-Identifier: BSD-3-Clause */
/* Transcribes a file of another tracer into a temporary trace, which then reads as any other. */
#ifndef KT_IMPORT_IMPORT_H
#define KT_IMPORT_IMPORT_H

#include <stdbool.h>
#include <stdio.h>

struct kt_import {
	const char *path; /* for messages */
	const void *head; /* what has already been read from @fd */
	size_t head_bytes;
	int fd; /* may be a pipe */
	FILE *out; /* a temporary file, so it can seek */
	char fault[200]; /* set if the input is cut or damaged; what is whole is still written */
	bool faults_named; /* on stderr, so @fault only sums them up */
};

/* Whether a file that starts so, and is no trace of ours, is in a format that can be imported. */
bool kt_looks_importable(const void *head, size_t bytes);

/*
 * Makes @import->fd stand for the trace, at its first byte. Set the members up to that one.
 * Returns false, having said why, if there is nothing to read.
 */
bool kt_import(struct kt_import *import);

#endif
