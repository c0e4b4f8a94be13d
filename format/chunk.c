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

struct kt_signature kt_signature(void)
{
	struct kt_signature signature = { .version = KT_FILE_VERSION };

	memcpy(signature.magic, KT_FILE_MAGIC, sizeof(signature.magic));
	signature.crc = kt_crc32c(&signature, offsetof(struct kt_signature, crc));
	return signature;
}

struct kt_chunk_header kt_chunk_header(enum kt_chunk_type type, uint32_t slice, const void *payload,
				       size_t bytes)
{
	struct kt_chunk_header header = {
		.magic = KT_CHUNK_MAGIC,
		.type = type,
		.bytes = bytes,
		.slice = slice,
		.payload_crc = kt_crc32c(payload, bytes),
	};

	header.header_crc = kt_crc32c(&header, offsetof(struct kt_chunk_header, header_crc));
	return header;
}

void kt_write_signature(struct kt_chunk_writer *writer)
{
	struct kt_signature signature = kt_signature();

	put(writer, &signature, sizeof(signature));
}

void kt_write_chunk(struct kt_chunk_writer *writer, enum kt_chunk_type type, const void *payload,
		    size_t bytes)
{
	struct kt_chunk_header header = kt_chunk_header(type, writer->slice, payload, bytes);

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

void kt_write_ending(struct kt_chunk_writer *writer, const struct kt_index_entry *index, size_t slices)
{
	struct kt_end_chunk end = { slices ? writer->offset : 0, slices };

	kt_write_array(writer, KT_CHUNK_INDEX, index, slices, sizeof(*index));
	kt_write_chunk(writer, KT_CHUNK_END, &end, sizeof(end));
}
