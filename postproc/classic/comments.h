/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes the comment lines of event text, some of which its readers rely on. */
#ifndef KT_CLASSIC_COMMENTS_H
#define KT_CLASSIC_COMMENTS_H

#include <stdint.h>
#include <stdio.h>

#define KT_DATE_BYTES sizeof("YYYY-MM-DD_hh:mm:ss.uuuuuu")

/* Returns @date, which is local time. */
const char *kt_format_date(int64_t unix_us, char date[KT_DATE_BYTES]);

void kt_comment_version(FILE *out);
void kt_comment_block(FILE *out, int64_t unix_us, uint32_t cpu, uint32_t flags, uint32_t block);

/* The last two lines. The times are in classic units. */
void kt_comment_totals(FILE *out, uint32_t flags, uint64_t first, uint64_t last);

#endif
