/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds the whole chunks of a file, in one pass, and names what lies between them. */
#ifndef KT_READ_CHUNKS_H
#define KT_READ_CHUNKS_H

#include <sys/types.h>

#include "format/file.h"

struct kt_chunks {
	const char *path;
	int fd;
	off_t origin; /* where the trace starts in it, or -1 in a pipe */
	uint64_t size; /* from there, or 0 if it is unknown */
	uint64_t goal; /* where its reader means to stop, or 0 at the end */
	bool is_fork; /* so it leaves the position of @fd alone */
	bool quiet; /* its faults have been named before */
	bool imported; /* @fd is a transcript of the file */
	bool skipped_compressed; /* kt_chunks_skim() did */
	uint8_t *buffer;
	uint8_t *copy; /* for a payload that cannot be used where it lies */
	size_t start; /* unread bytes are buffer[start, end) */
	size_t end;
	uint64_t offset; /* of buffer[start] in the file */
	bool at_end;
	uint64_t faults;
	char first_fault[200];
	struct kt_expander *expander; /* NULL until a chunk has been compressed */

	/*
	 * The chunk found last. Its payload is plain, aligned, and valid until the next one.
	 * The header has the size of that, and the encoding that it was stored in.
	 */
	struct kt_chunk_header header;
	uint64_t chunk_offset;
	void *payload;
};

/*
 * Returns false, having said why, unless @path is a trace of a version that we read, or can
 * be imported as one. To be @replayable, a pipe is copied first. Close the chunks either way.
 */
bool kt_chunks_open(struct kt_chunks *chunks, const char *path, bool replayable);

/* Starts again from the beginning of @earlier, which cannot be read any further. */
bool kt_chunks_reopen(struct kt_chunks *chunks, const struct kt_chunks *earlier);

/* A quiet reader of the file that @chunks has open, for another thread. Close it either way. */
bool kt_chunks_fork(struct kt_chunks *fork, const struct kt_chunks *chunks);
void kt_chunks_close(struct kt_chunks *chunks);

/* Returns false at the end of the file. */
bool kt_chunks_next(struct kt_chunks *chunks);

/* These two need a file, or a pipe that was opened to be replayable. */
void kt_chunks_seek(struct kt_chunks *chunks, uint64_t offset);

/* Like kt_chunks_next(), but need not read a chunk whose type has its bit in @unwanted. */
bool kt_chunks_skim(struct kt_chunks *chunks, uint32_t unwanted);

/* Counts a fault of the file, and names it unless there have been too many. */
void kt_chunks_fault(struct kt_chunks *chunks, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* That fault, for a file that has run out before its end chunk. */
void kt_chunks_fault_no_end(struct kt_chunks *chunks);

struct kt_gpu_packet;

/* The packet at *@at in a KT_CHUNK_GPU, and moves *@at on. NULL at its end, or after a fault. */
struct kt_gpu_packet *kt_chunks_packet(struct kt_chunks *chunks, size_t *at);

#endif
