/* SPDX-License-Identifier: BSD-3-Clause */
/* Shows any file as 64-bit words, with a heading at each block of KUtrace's or chunk of ours. */
#ifndef KT_CLASSIC_HEXDUMP_H
#define KT_CLASSIC_HEXDUMP_H

#include <stdbool.h>
#include <stdio.h>

/* @path is for messages. Returns an exit status. */
int kt_hexdump(const char *path, int fd, bool show_zeros, FILE *out);

#endif
