/* SPDX-License-Identifier: BSD-3-Clause */
/* A timeline as one HTML file: the viewer, then the tiles, then the manifest. */
#ifndef KT_HTML_EMBED_H
#define KT_HTML_EMBED_H

#include <stdio.h>

#include "postproc/read/trace.h"

/*
 * Plays the replayable @trace. Returns 0, even for a damaged one, or -1 having said why the
 * page is not to be used, as when it would take more than @most_bytes. Write errors stay in @out.
 */
int kt_embed_page(FILE *out, struct kt_trace *trace, uint64_t most_bytes);

#endif
