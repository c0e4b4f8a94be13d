// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: repeat COPIES <TRACE >LONGER
 * Plays a trace of tests/periodic.py over and over. That has one slice, which lasts a whole
 * number of epochs and ends as it begins, so only whole tick counts need to change.
 */
#include <err.h>

#include "base/array.h"
#include "format/chunk.h"

struct chunk {
	struct kt_chunk_header header;
	void *payload;
};

static struct chunk *chunks;
static size_t count, room;

static void read_chunks(void)
{
	struct kt_signature signature;
	struct chunk chunk;

	if (!fread(&signature, sizeof(signature), 1, stdin))
		errx(1, "there is no trace on standard input");
	while (fread(&chunk.header, sizeof(chunk.header), 1, stdin)) {
		chunk.payload = malloc(chunk.header.bytes);
		if (!chunk.payload || !fread(chunk.payload, chunk.header.bytes, 1, stdin) ||
		    !kt_reserve(chunks, room, count + 1))
			errx(1, "cannot read chunk %zu", count);
		chunks[count++] = chunk;
	}
}

static void delay_block(struct kt_block *block, uint64_t ticks)
{
	block->header.begin += ticks;
	block->header.end += ticks;
	block->header.base += ticks;
	for (size_t i = 0; i < block->header.words; i++) {
		unsigned int event = block->words[i] >> KT_EVENT_SHIFT &
				     ((1U << KT_EVENT_BITS) - 1);

		if (event == KT_EV_TIME)
			block->words[i + 1] += ticks;
		if (event >= KT_EV_FIRST_RECORD && event <= KT_EV_LAST_RECORD)
			i += (uint32_t)block->words[i] >> KT_RECORD_WORDS_SHIFT;
	}
}

static void write_copy(struct kt_chunk_writer *writer, struct kt_index_entry *entry)
{
	uint64_t ticks = 0;

	for (const struct chunk *chunk = chunks; chunk < chunks + count; chunk++) {
		struct kt_slice_chunk *slice = chunk->payload;

		if (chunk->header.type == KT_CHUNK_SLICE)
			*entry =
				(struct kt_index_entry){ writer->offset, slice->begin, slice->end };
		if (chunk->header.slice)
			kt_write_chunk(writer, chunk->header.type, chunk->payload,
				       chunk->header.bytes);
		if (chunk->header.type == KT_CHUNK_SLICE) {
			ticks = slice->end - slice->begin;
			slice->begin += ticks;
			slice->end += ticks;
		} else if (chunk->header.type == KT_CHUNK_BLOCK) {
			delay_block(chunk->payload, ticks);
		}
	}
}

int main(int argc, char **argv)
{
	size_t copies = argc == 2 ? strtoul(argv[1], NULL, 10) : 0;
	struct kt_index_entry *index = calloc(copies + 1, sizeof(*index));
	struct kt_chunk_writer writer = { .out = stdout };

	if (!copies || !index)
		errx(2, "usage: repeat COPIES <TRACE >LONGER");
	read_chunks();
	kt_write_signature(&writer);
	for (size_t i = 0; i < count && !chunks[i].header.slice; i++)
		kt_write_chunk(&writer, chunks[i].header.type, chunks[i].payload,
			       chunks[i].header.bytes);
	for (writer.slice = 1; writer.slice <= copies; writer.slice++)
		write_copy(&writer, &index[writer.slice - 1]);
	writer.slice = 0;
	kt_write_ending(&writer, index, copies);
	free(index);
	return writer.err || fflush(stdout);
}
