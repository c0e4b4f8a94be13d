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

/* What a tile of @len bytes adds to a page. */
uint64_t kt_embedded_bytes(size_t len);
void kt_embed_tile(FILE *out, const uint8_t *packed, size_t len);

/* It comes last, so a page that has it is whole. */
void kt_embed_manifest(FILE *out, const char *json, size_t len);

#endif
