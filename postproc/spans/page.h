/* SPDX-License-Identifier: BSD-3-Clause */
/* makeself and unmakeself: span JSON into a page, and out again. Each returns the exit status. */
#ifndef KT_SPANS_PAGE_H
#define KT_SPANS_PAGE_H

#include <stdio.h>

/* If there is no template of this name, the page is our own timeline. */
#define KT_USUAL_TEMPLATE "show_cpu.html"

/* A NULL @input is standard input, and an @output of "-" is standard output. */
int kt_make_page(const char *template_path, const char *input, const char *output);
int kt_unmake_page(const char *input, FILE *out);

#endif
