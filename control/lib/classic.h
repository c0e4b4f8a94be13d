/* SPDX-License-Identifier: BSD-3-Clause */
/* What is behind kutrace_lib.h. */
#ifndef KT_CONTROL_CLASSIC_H
#define KT_CONTROL_CLASSIC_H

#include "control/classic/kutrace_lib.h"

#define KT_CLASSIC_FAILED UINT64_MAX

/* These take an entry of KUtrace's, and return as its commands INSERT1 and INSERTN do. */
uint64_t kt_classic_insert(uint64_t word);
uint64_t kt_classic_insert_long(const uint64_t *words);

/* Prints KUtrace's line for a file that has been written. */
void kt_say_written(FILE *report, const char *path);

#endif
