/* SPDX-License-Identifier: BSD-3-Clause */
/* Decimal numbers, read exactly: a double cannot hold the nanoseconds of a Unix time. */
#ifndef KT_IMPORT_DECIMAL_H
#define KT_IMPORT_DECIMAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A NUL must follow the @bytes of @text. */
bool kt_is_decimal(const char *text, size_t bytes);

/* The number times 10^@scale, rounded. False, with @value unchanged, if it is none or too large. */
bool kt_parse_decimal(const char *text, size_t bytes, int scale, int64_t *value);

#endif
