/* SPDX-License-Identifier: BSD-3-Clause */
/* The cells and lengths of the tables that reports print as text. */
#ifndef KT_REPORT_TABLE_H
#define KT_REPORT_TABLE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A space and a right-aligned cell, of 10 and of 8 columns. Zero is a dash. */
void kt_put_duration_cell(uint64_t ns, FILE *out);
void kt_put_share_cell(uint64_t part, uint64_t whole, FILE *out);

/* @text is any bytes. */
void kt_put_padded(const char *text, size_t len, int columns, FILE *out);

/* Without @all a table shows only its top rows, and then says how many it left out. */
size_t kt_rows_to_show(size_t count, bool all);
void kt_put_omitted(size_t count, bool all, FILE *out);
void kt_put_rest(size_t omitted, FILE *out);

/* In a table that starts with time and share, a row for those left out, if they have any. */
void kt_put_rest_of_time(uint64_t ns, uint64_t whole_ns, FILE *out);

#endif
