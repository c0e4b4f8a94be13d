// SPDX-License-Identifier: BSD-3-Clause
/* Usage: expand TRACE. Writes the same chunks with none compressed, to be searched. */
#include "format/chunk.h"
#include "postproc/read/chunks.h"

int main(int argc, char **argv)
{
	struct kt_chunk_writer writer = { .out = stdout };
	struct kt_chunks chunks;

	if (argc != 2 || !kt_chunks_open(&chunks, argv[1], false))
		return 1;
	kt_write_signature(&writer);
	while (kt_chunks_next(&chunks)) {
		writer.slice = chunks.header.slice;
		kt_write_chunk(&writer, chunks.header.type, chunks.payload, chunks.header.bytes);
	}
	return chunks.faults || writer.err || fflush(stdout);
}
