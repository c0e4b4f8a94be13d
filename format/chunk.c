// SPDX-License-Identifier: BSD-3-Clause
#include "format/chunk.h"

#include <errno.h>
#include <string.h>

#include "format/crc32c.h"

static void put(struct kt_chunk_writer *writer, const void *data, size_t bytes)
{
	if (!writer->err && fwrite(data, 1, bytes, writer->out) != bytes)
		writer->err = errno ? -errno : -EIO;
	writer->offset += bytes;
}

void kt_write_signature(struct kt_chunk_writer *writer)
{
	struct kt_signature signature = { .version = KT_FILE_VERSION };

	memcpy(signature.magic, KT_FILE_MAGIC, sizeof(signature.magic));
	signature.crc = kt_crc32c(&signature, offsetof(struct kt_signature, crc));
	put(writer, &signature, sizeof(signature));
}

void kt_write_chunk(struct kt_chunk_writer *writer, enum kt_chunk_type type, const void *payload,
		    size_t bytes)
{
	struct kt_chunk_header header = {
		.magic = KT_CHUNK_MAGIC,
		.type = type,
		.bytes = bytes,
		.slice = writer->slice,
		.payload_crc = kt_crc32c(payload, bytes),
	};

	header.header_crc = kt_crc32c(&header, offsetof(struct kt_chunk_header, header_crc));
	put(writer, &header, sizeof(header));
	put(writer, payload, bytes);
}

void kt_write_array(struct kt_chunk_writer *writer, enum kt_chunk_type type, const void *items,
		    size_t count, size_t item_bytes)
{
	size_t most = KT_CHUNK_MAX_BYTES / item_bytes;

	for (size_t first = 0; first < count; first += most)
		kt_write_chunk(writer, type, (const char *)items + first * item_bytes,
			       (count - first < most ? count - first : most) * item_bytes);
}
