/* SPDX-License-Identifier: BSD-3-Clause */
/* The parts of a timeline: the viewer, the tiles and the manifest. */
#ifndef KT_HTML_PAGE_H
#define KT_HTML_PAGE_H

#include "postproc/html/tiles.h"
#include "postproc/read/trace.h"

/* The HTML up to where the data starts. NULL in a build that had no esbuild to bundle it. */
const char *kt_page_viewer(void);

/*
 * Plays the replayable @trace into @tiles, and then writes JSON to @manifest. Returns 0, even
 * for a damaged trace, or -1 having said why neither is to be used.
 */
int kt_page_build(struct kt_trace *trace, struct kt_tile_sink *tiles, FILE *manifest);

#endif
