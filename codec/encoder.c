// SPDX-License-Identifier: BSD-3-Clause
#include <stdlib.h>
#include <string.h>

#include "base/message.h"
#include "codec/codec.h"
#include "codec/columns.h"
#include "codec/frame.h"

/* A frame has its own statistics, which pay for themselves from about this size. */
#define LEAST_FRAME_BYTES 2048

struct encoder {
	struct kt_encoder interface;
	struct kt_frame_writer *ordinary;
	struct kt_frame_writer *repetitive;
	struct kt_frame_writer *noisy;
	struct kt_columns columns;
	uint8_t stored[KT_CHUNK_MAX_BYTES];
};

/* These stay plain, so that any build can say what a file is and find its slices. */
static bool is_landmark(enum kt_chunk_type type)
{
	return type != KT_CHUNK_NAMES && type != KT_CHUNK_THREADS && type != KT_CHUNK_BLOCK &&
	       type != KT_CHUNK_GPU && type != KT_CHUNK_CODE;
}

/* Returns the size of the frames, or 0 if that exceeds @room. */
static size_t write_columns(struct encoder *encoder, size_t room)
{
	const struct kt_columns *columns = &encoder->columns;
	size_t begin = 0, used = 0;

	for (int i = 0; i < KT_COLUMNS; i++) {
		size_t bytes = columns->ends[i] - begin, size;
		size_t rest = columns->ends[KT_COLUMNS - 1] - columns->ends[i];
		bool is_noisy = begin >= columns->ends[KT_COLUMN_CODES];

		if (!bytes || (rest && (bytes < LEAST_FRAME_BYTES || rest < LEAST_FRAME_BYTES)))
			continue;
		size = kt_frame_write(is_noisy ? encoder->noisy : encoder->repetitive,
				      columns->bytes + begin, bytes, encoder->stored + used,
				      room - used);
		if (!size)
			return 0;
		used += size;
		begin += bytes;
	}
	return used;
}

static void encode(struct kt_encoder *interface, enum kt_chunk_type type,
		   struct kt_payload *payload)
{
	struct encoder *encoder = (struct encoder *)interface;
	struct kt_payload stored = { .data = encoder->stored };
	size_t least, padding, room = payload->bytes - 8;

	if (is_landmark(type) || !payload->bytes || payload->bytes % 8 ||
	    payload->bytes > KT_CHUNK_MAX_BYTES)
		return;
	if (type == KT_CHUNK_BLOCK && kt_is_block_size(payload->bytes)) {
		kt_columns_split(payload->data, payload->bytes, &encoder->columns);
		stored.encoding = KT_ENCODING_COLUMNS;
		stored.bytes = write_columns(encoder, room);
	} else {
		stored.encoding = KT_ENCODING_ZSTD;
		stored.bytes = kt_frame_write(encoder->ordinary, payload->data, payload->bytes,
					      encoder->stored, room);
	}
	if (!stored.bytes)
		return;
	least = (payload->bytes + KT_MAX_EXPANSION - 1) / KT_MAX_EXPANSION;
	padding = least > stored.bytes ? least - stored.bytes : 0;
	padding += -(stored.bytes + padding) % 8;
	memset(encoder->stored + stored.bytes, 0, padding);
	stored.bytes += padding;
	*payload = stored;
}

struct kt_encoder *kt_encoder_new(void)
{
	struct encoder *encoder = calloc(1, sizeof(*encoder));

	if (!encoder)
		return NULL;
	encoder->interface.encode = encode;
	encoder->ordinary = kt_frame_writer_new(KT_ORDINARY);
	encoder->repetitive = kt_frame_writer_new(KT_REPETITIVE);
	encoder->noisy = kt_frame_writer_new(KT_NOISY);
	if (encoder->ordinary && encoder->repetitive && encoder->noisy)
		return &encoder->interface;
	kt_encoder_free(&encoder->interface);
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

	if (!encoder)
		return;
	kt_frame_writer_free(encoder->ordinary);
	kt_frame_writer_free(encoder->repetitive);
	kt_frame_writer_free(encoder->noisy);
	free(encoder);
}
