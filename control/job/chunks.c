// SPDX-License-Identifier: BSD-3-Clause
#include "control/job/chunks.h"

#include <stddef.h>
#include <unistd.h>

#include "format/crc32c.h"

bool kt_read_chunk_header(int fd, uint64_t offset, struct kt_chunk_header *header)
{
	return pread(fd, header, sizeof(*header), (off_t)offset) == sizeof(*header) &&
	       header->magic == KT_CHUNK_MAGIC && header->bytes <= KT_CHUNK_MAX_BYTES &&
	       header->header_crc ==
		       kt_crc32c(header, offsetof(struct kt_chunk_header, header_crc));
}

bool kt_read_chunk_payload(int fd, uint64_t offset, const struct kt_chunk_header *header,
			   void *payload)
{
	return pread(fd, payload, header->bytes, (off_t)(offset + sizeof(*header))) ==
		       header->bytes &&
	       header->payload_crc == kt_crc32c(payload, header->bytes);
}
