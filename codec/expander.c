// SPDX-License-Identifier: BSD-3-Clause
#include <stdlib.h>

#include "codec/codec.h"
#include "codec/columns.h"
#include "codec/frame.h"

struct kt_expander {
	struct kt_frame_reader *frames; /* NULL without zstd */
	uint8_t columns[KT_COLUMNS_MAX_BYTES];
};

struct kt_expander *kt_expander_new(void)
{
	struct kt_expander *expander = calloc(1, sizeof(*expander));

	if (!expander)
		return NULL;
	expander->frames = kt_frame_reader_new();
	if (expander->frames || !kt_have_zstd)
		return expander;
	free(expander);
	return NULL;
}

void kt_expander_free(struct kt_expander *expander)
{
	if (expander)
		kt_frame_reader_free(expander->frames);
	free(expander);
}

/* Returns the size of all that the frames hold, or 0. No frame begins with a zero, as padding does. */
static size_t read_frames(struct kt_expander *expander, const struct kt_payload *payload,
			  uint8_t *out, size_t room)
{
	const uint8_t *data = payload->data;
	size_t used = 0, total = 0;

	for (int frames = 0; used < payload->bytes && data[used]; frames++) {
		size_t size = room - total;
		size_t taken = kt_frame_read(expander->frames, data + used, payload->bytes - used,
					     out + total, &size);

		if (!taken || frames == KT_COLUMNS)
			return 0;
		used += taken;
		total += size;
	}
	return total;
}

const char *kt_expand(struct kt_expander *expander, struct kt_payload *payload, void *room)
{
	size_t bytes;

	if (payload->encoding != KT_ENCODING_ZSTD && payload->encoding != KT_ENCODING_COLUMNS)
		return "has an encoding that needs a newer kutrace";
	if (!kt_have_zstd)
		return "is compressed, and this build lacks zstd; " KT_ZSTD_REMEDY;
	if (payload->encoding == KT_ENCODING_ZSTD) {
		bytes = read_frames(expander, payload, room, KT_CHUNK_MAX_BYTES);
	} else {
		bytes = read_frames(expander, payload, expander->columns,
				    sizeof(expander->columns));
		bytes = kt_columns_join(expander->columns, bytes, room);
	}
	if (!bytes || bytes % 8)
		return "is damaged (it does not expand)";
	if (bytes > payload->bytes * KT_MAX_EXPANSION)
		return "expands more than the format allows";
	*payload = (struct kt_payload){ room, bytes, KT_ENCODING_PLAIN };
	return NULL;
}
