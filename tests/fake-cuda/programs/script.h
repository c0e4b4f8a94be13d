/* SPDX-License-Identifier: BSD-3-Clause */
#ifndef FAKE_CUDA_SCRIPT_H
#define FAKE_CUDA_SCRIPT_H

#include <stdint.h>

#include "base/map.h"
#include "tests/fake-cuda/cuda.h"

#define MAX_OPTIONS 12

/* VERB [OPERAND] [KEY=VALUE...] */
struct line {
	void (*run)(const struct line *line);
	const char *verb;
	const char *operand; /* empty if there is none */
	const char *options[MAX_OPTIONS];
	unsigned number;
	const struct line *end; /* of the block that it opens */
};

struct command {
	const char *verb;
	void (*run)(const struct line *line);
};

/* Each ends with an empty entry. */
extern const struct command cuda_commands[], nccl_commands[];

/* Prints the result of a call that failed. */
void report_result(const struct line *line, const char *function, unsigned result);

/* The place of the handle that the script calls @name. */
void *named(struct kt_map *map, const char *name);
CUstream stream_of(const struct line *line);

const char *text_option(const struct line *line, const char *key, const char *otherwise);

/* A number may end in us, ms or s, which gives nanoseconds, or be "forever". */
int64_t parse_number(const char *text);
int64_t option(const struct line *line, const char *key, int64_t otherwise);

#endif
