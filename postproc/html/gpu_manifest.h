/* SPDX-License-Identifier: BSD-3-Clause */
/* The GPU's part of the manifest. viewer/gpu-source.ts has its type. */
#ifndef KT_HTML_GPU_MANIFEST_H
#define KT_HTML_GPU_MANIFEST_H

#include "postproc/html/gpu_rows.h"

/* Each writes one JSON object. Call after kt_gpu_rows_finish(). */
void kt_put_gpu_manifest(FILE *out, const struct kt_gpu_rows *rows);
void kt_put_gpu_label(FILE *out, const struct kt_gpu_rows *rows, const struct kt_label *label);

#endif
