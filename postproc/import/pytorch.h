/* SPDX-License-Identifier: BSD-3-Clause */
/* Turns the PyTorch profiler's JSON into a .trace file with no CPUs, which then reads as any other. */
#ifndef KT_IMPORT_PYTORCH_H
#define KT_IMPORT_PYTORCH_H

#include <stdbool.h>
#include <stdio.h>

struct kt_import {
	const char *path; /* for messages */
	const void *head; /* what has already been read from @fd */
	size_t head_bytes;
	int fd; /* may be a pipe */
	FILE *out; /* a temporary file, so it can seek */
	char fault[200]; /* set if the input is cut or damaged; what is whole is still written */
};

/* Whether a file that starts so is JSON, or is gzipped. */
bool kt_looks_importable(const void *head, size_t bytes);

/* Returns false, having said why, if there is nothing to read. */
bool kt_import_pytorch(struct kt_import *import);

#endif
