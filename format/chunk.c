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

static struct kt_chunk_header header_of(enum kt_chunk_type type, uint32_t slice,
					const struct kt_payload *payload)
{
	struct kt_chunk_header header = {
		.magic = KT_CHUNK_MAGIC,
		.type = type,
		.encoding = payload->encoding,
		.bytes = payload->bytes,
		.slice = slice,
		.payload_crc = kt_crc32c(payload->data, payload->bytes),
	};

	header.header_crc = kt_crc32c(&header, offsetof(struct kt_chunk_header, header_crc));
	return header;
}

struct kt_chunk_header kt_chunk_header(enum kt_chunk_type type, uint32_t slice, const void *payload,
				       size_t bytes)
{
	return header_of(type, slice, &(struct kt_payload){ payload, bytes, 0 });
}

void kt_write_signature(struct kt_chunk_writer *writer)
{
	struct kt_signature signature = kt_signature();

	put(writer, &signature, sizeof(signature));
}

void kt_write_chunk(struct kt_chunk_writer *writer, enum kt_chunk_type type, const void *payload,
		    size_t bytes)
{
	struct kt_payload stored = { payload, bytes, 0 };
	struct kt_chunk_header header;

	if (writer->encoder)
		writer->encoder->encode(writer->encoder, type, &stored);
	header = header_of(type, writer->slice, &stored);
	put(writer, &header, sizeof(header));
	put(writer, stored.data, stored.bytes);
}

void kt_write_array(struct kt_chunk_writer *writer, enum kt_chunk_type type, const void *items,
		    size_t count, size_t item_bytes)
{
	size_t most = KT_CHUNK_MAX_BYTES / item_bytes;

	for (size_t first = 0; first < count; first += most)
		kt_write_chunk(writer, type, (const char *)items + first * item_bytes,
			       (count - first < most ? count - first : most) * item_bytes);
}

void kt_write_ending(struct kt_chunk_writer *writer, const struct kt_index_entry *index,
		     size_t slices)
{
	struct kt_end_chunk end = { slices ? writer->offset : 0, slices };

	kt_write_array(writer, KT_CHUNK_INDEX, index, slices, sizeof(*index));
	kt_write_chunk(writer, KT_CHUNK_END, &end, sizeof(end));
}
