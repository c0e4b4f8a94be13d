/* SPDX-License-Identifier: BSD-3-Clause */
/* KUtrace's labels: up to six characters in 32 bits, the first being the lowest digit. */
#ifndef KT_BASE_BASE40_H
#define KT_BASE_BASE40_H

#include <stddef.h>
#include <stdint.h>

/* The largest values have a seventh digit. */
#define KT_BASE40_BYTES 8

/* Folds case, and takes any character but a letter, a digit, '-' or '/' for '.'. */
uint32_t kt_to_base40(const char *text, size_t len);

/* Returns @text, in lower case. */
char *kt_from_base40(uint32_t value, char text[KT_BASE40_BYTES]);

#endif
