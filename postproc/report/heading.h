/* SPDX-License-Identifier: BSD-3-Clause */
/* What every report says first about its trace. */
#ifndef KT_REPORT_HEADING_H
#define KT_REPORT_HEADING_H

#include <stdio.h>

#include "postproc/read/trace.h"

void kt_print_heading(struct kt_trace *trace, FILE *out);

/* Members of a JSON object, with no braces and no comma after the last. */
void kt_print_heading_json(struct kt_trace *trace, FILE *out);

/* Writes a comma and a JSON member, which is null unless it is @known. */
void kt_put_count_member(FILE *out, const char *key, uint64_t count, bool known);

#endif
