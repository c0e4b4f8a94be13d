/* SPDX-License-Identifier: BSD-3-Clause */
/* KUtrace's own viewer, which a user supplies: a template with three markers, and d3. */
#ifndef KT_SPANS_TEMPLATE_H
#define KT_SPANS_TEMPLATE_H

#include <stdbool.h>
#include <stdio.h>

#define KT_D3_FILE "d3.v4.min.js"

struct kt_template {
	char *html;
	size_t html_bytes;
	char *d3;
	size_t d3_bytes;

	/* Offsets in @html. The line from the first to the second gives way to d3. */
	size_t d3_at;
	size_t d3_end;
	size_t json_at;
};

/* False, having said why. Free it in either case. */
bool kt_template_load(struct kt_template *template, const char *path);
void kt_template_free(struct kt_template *template);

/* The page up to its JSON, and from there on. */
void kt_template_put_start(const struct kt_template *template, FILE *out);
void kt_template_put_end(const struct kt_template *template, FILE *out);

#endif
