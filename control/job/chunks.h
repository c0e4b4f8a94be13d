/* SPDX-License-Identifier: BSD-3-Clause */
/* Reads back the chunks of a file that one of our processes wrote, or is writing. */
#ifndef KT_JOB_CHUNKS_H
#define KT_JOB_CHUNKS_H

#include <stdbool.h>

#include "format/chunk.h"

/* Each is false unless that part of the chunk at @offset is there, and passes its check. */
bool kt_read_chunk_header(int fd, uint64_t offset, struct kt_chunk_header *header);
bool kt_read_chunk_payload(int fd, uint64_t offset, const struct kt_chunk_header *header,
			   void *payload);

#endif
