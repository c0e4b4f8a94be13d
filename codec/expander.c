// SPDX-License-Identifier: BSD-3-Clause
#include <stdlib.h>

#include "codec/codec.h"
#include "codec/frame.h"

struct kt_expander {
	struct kt_frame_reader *frames; /* NULL without zstd */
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

const char *kt_expand(struct kt_expander *expander, struct kt_payload *payload, void *room)
{
	size_t bytes = KT_CHUNK_MAX_BYTES, used;

	if (payload->encoding != KT_ENCODING_ZSTD)
		return "has an encoding that needs a newer kutrace";
	if (!kt_have_zstd)
		return "is compressed, and this build lacks zstd; " KT_ZSTD_REMEDY;
	used = kt_frame_read(expander->frames, payload->data, payload->bytes, room, &bytes);
	if (!used || payload->bytes - used >= 8 || bytes % 8)
		return "is damaged (it does not expand)";
	*payload = (struct kt_payload){ room, bytes, KT_ENCODING_PLAIN };
	return NULL;
}
