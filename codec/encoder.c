// SPDX-License-Identifier: BSD-3-Clause
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "codec/codec.h"
#include "codec/frame.h"

struct encoder {
	struct kt_encoder interface;
	struct kt_frame_writer *frames;
	uint8_t stored[KT_CHUNK_MAX_BYTES];
};

/* These stay plain, so that any build can say what a file is and find its slices. */
static bool is_landmark(enum kt_chunk_type type)
{
	return type != KT_CHUNK_NAMES && type != KT_CHUNK_THREADS && type != KT_CHUNK_BLOCK &&
	       type != KT_CHUNK_GPU;
}

static void encode(struct kt_encoder *interface, enum kt_chunk_type type,
		   struct kt_payload *payload)
{
	struct encoder *encoder = (struct encoder *)interface;
	size_t bytes, padding;

	if (is_landmark(type) || !payload->bytes || payload->bytes % 8 ||
	    payload->bytes > KT_CHUNK_MAX_BYTES)
		return;
	bytes = kt_frame_write(encoder->frames, payload->data, payload->bytes, encoder->stored,
			       payload->bytes - 8);
	if (!bytes)
		return;
	padding = -bytes % 8;
	memset(encoder->stored + bytes, 0, padding);
	*payload = (struct kt_payload){ encoder->stored, bytes + padding, KT_ENCODING_ZSTD };
}

struct kt_encoder *kt_encoder_new(void)
{
	struct encoder *encoder = calloc(1, sizeof(*encoder));

	if (!encoder)
		return NULL;
	encoder->interface.encode = encode;
	encoder->frames = kt_frame_writer_new();
	if (encoder->frames)
		return &encoder->interface;
	free(encoder);
	return NULL;
}

struct kt_encoder *kt_encoder_new_or_say(void)
{
	struct kt_encoder *encoder = kt_encoder_new();

	if (!encoder)
		kt_say("writing without compression, since %s",
		       kt_have_zstd ? "memory is short" : "this build lacks zstd; " KT_ZSTD_REMEDY);
	return encoder;
}

void kt_encoder_free(struct kt_encoder *interface)
{
	struct encoder *encoder = (struct encoder *)interface;

	if (encoder)
		kt_frame_writer_free(encoder->frames);
	free(encoder);
}
