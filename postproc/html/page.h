/* SPDX-License-Identifier: BSD-3-Clause */
/* A trace as one HTML file: the viewer, then the tiles, then the manifest. */
#ifndef KT_HTML_PAGE_H
#define KT_HTML_PAGE_H

#include <stdio.h>

#include "postproc/read/trace.h"

/* False in a build that had no esbuild to bundle the viewer. */
bool kt_page_has_viewer(void);

/*
 * Plays @trace. Returns 0, even for a damaged one, or -1 having said why the page
 * is not to be used. Write errors stay in @out.
 */
int kt_page_write(FILE *out, struct kt_trace *trace);

#endif
