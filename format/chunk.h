/* SPDX-License-Identifier: BSD-3-Clause */
/* Writes chunks. */
#ifndef KT_FORMAT_CHUNK_H
#define KT_FORMAT_CHUNK_H

#include <stdio.h>

#include "format/file.h"

struct kt_payload {
	const void *data;
	size_t bytes;
	uint16_t encoding;
};

/* Compression lies outside, so that libkutrace needs no library for it. */
struct kt_encoder {
	/* May replace @payload by one that is valid until the next call. */
	void (*encode)(struct kt_encoder *encoder, enum kt_chunk_type type,
		       struct kt_payload *payload);
};

struct kt_chunk_writer {
	FILE *out;
	struct kt_encoder *encoder; /* or NULL */
	uint64_t offset;
	uint32_t slice; /* the number that chunks get */
	int err; /* the first failure, as a negative errno; nothing is written after it */
};

struct kt_signature kt_signature(void);
struct kt_chunk_header kt_chunk_header(enum kt_chunk_type type, uint32_t slice, const void *payload,
				       size_t bytes);

void kt_write_signature(struct kt_chunk_writer *writer);
void kt_write_chunk(struct kt_chunk_writer *writer, enum kt_chunk_type type, const void *payload,
		    size_t bytes);

/* Spreads an array over as many chunks as it needs. */
void kt_write_array(struct kt_chunk_writer *writer, enum kt_chunk_type type, const void *items,
		    size_t count, size_t item_bytes);

/* The index, and the end chunk. */
void kt_write_ending(struct kt_chunk_writer *writer, const struct kt_index_entry *index,
		     size_t slices);

#endif
