/* SPDX-License-Identifier: BSD-3-Clause */
/* Compresses tiles, with zlib where the build found it. */
#ifndef KT_HTML_PACKER_H
#define KT_HTML_PACKER_H

#include "postproc/html/column.h"

struct kt_packer;

bool kt_packer_compresses(void);

/* Returns NULL if memory runs out. */
struct kt_packer *kt_packer_new(void);
void kt_packer_free(struct kt_packer *packer);

/*
 * Puts in @packed a byte that says how they are packed, then @parts end to end.
 * It is left alone if memory runs out.
 */
void kt_packer_pack(struct kt_packer *packer, const struct kt_column *parts, size_t count,
		    struct kt_column *packed);

#endif
