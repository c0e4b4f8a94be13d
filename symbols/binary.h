/* SPDX-License-Identifier: BSD-3-Clause */
/* A program or library that was run, with its separate debug file if it has one. */
#ifndef KT_SYMBOLS_BINARY_H
#define KT_SYMBOLS_BINARY_H

#include "format/code.h"

struct kt_binary;

/* Returns NULL unless it finds the file that was run, or one with the same build id. */
struct kt_binary *kt_binary_open(const struct kt_inquiry *inquiry);
void kt_binary_close(struct kt_binary *binary);

/* Sets the flags and the build id. */
void kt_binary_describe(const struct kt_binary *binary, struct kt_code_origin *origin);

/* Leaves alone what it does not know. */
void kt_binary_look_up(struct kt_binary *binary, uint64_t file_offset,
		       char name[KT_CODE_NAME_BYTES], struct kt_unwind_rule *rule);

#endif
