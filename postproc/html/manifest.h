/* SPDX-License-Identifier: BSD-3-Clause */
/* All that the page needs beside the tiles, as JSON. viewer/manifest.ts has its type. */
#ifndef KT_HTML_MANIFEST_H
#define KT_HTML_MANIFEST_H

#include "postproc/html/gpu_rows.h"
#include "postproc/html/timeline.h"
#include "postproc/read/trace.h"

/*
 * Call once both are finished. It also writes the tiles of stacks and findings. Returns 0,
 * or -1 having said why not.
 */
int kt_put_manifest(FILE *out, struct kt_timeline *timeline, const struct kt_gpu_rows *gpu_rows);

#endif
