/* SPDX-License-Identifier: BSD-3-Clause */
/* Compresses and expands the payloads of chunks, each on its own. docs/format.md is the guide. */
#ifndef KT_CODEC_CODEC_H
#define KT_CODEC_CODEC_H

#include "format/chunk.h"

/* A payload is padded to this share of its plain size, so a small file cannot fill memory. */
#define KT_MAX_EXPANSION 256

/*
 * For a struct kt_chunk_writer. It leaves plain whatever would not shrink.
 * Returns NULL if this build lacks zstd, or memory is short.
 */
struct kt_encoder *kt_encoder_new(void);

/* The same, and on failure says why files will be written plain. */
struct kt_encoder *kt_encoder_new_or_say(void);

/* Takes NULL too. */
void kt_encoder_free(struct kt_encoder *encoder);

struct kt_expander;

/* Returns NULL if memory is short. */
struct kt_expander *kt_expander_new(void);
void kt_expander_free(struct kt_expander *expander);

/*
 * Replaces @payload, which may be any bytes, by its plain form in @room: KT_CHUNK_MAX_BYTES,
 * aligned. Returns NULL, or else the end of a sentence that begins "the chunk".
 */
const char *kt_expand(struct kt_expander *expander, struct kt_payload *payload, void *room);

#endif
