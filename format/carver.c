// SPDX-License-Identifier: BSD-3-Clause
#include "format/carver.h"

#include "base/array.h"
#include "format/state.h"
#include "format/thread.h"

#define HEADER_WORDS (sizeof(struct kt_block_header) / sizeof(uint64_t))

/* The part of a stream's current block that no slice has yet. */
struct kt_rest {
	bool cut; /* otherwise it is the whole block */
	uint32_t first_word;
	struct kt_block_header header;
};

bool kt_carver_init(struct kt_carver *s, const struct kt_basis *basis, const struct kt_merge *merge,
		    struct kt_chunk_writer *writer)
{
	*s = (struct kt_carver){ merge, writer, .slice.basis = *basis };
	s->rests = calloc(basis->cpus, KT_STREAM_KINDS * sizeof(*s->rests));
	return s->rests;
}

void kt_carver_free(struct kt_carver *s)
{
	free(s->rests);
	free(s->threads);
	free(s->words);
	free(s->index);
}

/* Adds the rest of a stream's block to the slice, as far as @end_word and @end. */
static void add_piece(struct kt_carver *s, uint32_t index, uint32_t end_word, uint64_t end)
{
	const struct kt_block *block = s->merge->lanes[index].decoder.block;
	const struct kt_rest *rest = &s->rests[index];
	struct kt_block_header header = rest->cut ? rest->header : block->header;
	uint32_t first_word = rest->cut ? rest->first_word : 0;

	header.words = end_word - first_word;
	header.end = end;
	header.events = 0;
	header.events_before = 0;
	if (!header.words && (header.stream == KT_STREAM_NMI || header.begin >= end))
		return;
	if (!kt_reserve(s->words, s->word_room, s->word_count + HEADER_WORDS + header.words)) {
		s->out_of_memory = true;
		return;
	}
	memcpy(s->words + s->word_count, &header, sizeof(header));
	memcpy(s->words + s->word_count + HEADER_WORDS, block->words + first_word,
	       header.words * sizeof(*s->words));
	s->word_count += HEADER_WORDS + header.words;
	s->slice.blocks++;
}

void kt_carver_end_block(struct kt_carver *s, uint32_t index)
{
	const struct kt_block_header *header = &s->merge->lanes[index].decoder.block->header;

	add_piece(s, index, header->words, header->end);
	s->rests[index].cut = false;
}

/* The stream's block, if it began before @time. */
static const struct kt_block *block_across(const struct kt_carver *s, uint32_t index, uint64_t time)
{
	const struct kt_block *block = s->merge->lanes[index].decoder.block;

	return block && block->header.begin < time ? block : NULL;
}

/* Lets each block go on from @time under a header of its own. */
static void restart_blocks(struct kt_carver *s, const struct kt_machine *m, uint64_t time)
{
	for (uint32_t index = 0; index < s->merge->lane_count; index++) {
		const struct kt_decoder *decoder = &s->merge->lanes[index].decoder;
		const struct kt_thread *thread = m->cpus[index / KT_STREAM_KINDS].thread;
		struct kt_rest *rest = &s->rests[index];

		rest->cut = false;
		if (!block_across(s, index, time))
			continue;
		*rest = (struct kt_rest){ true, decoder->head_word, decoder->block->header };
		rest->header.begin = time;
		rest->header.base = decoder->base;
		rest->header.flags &= KT_BLOCK_OFFLINE;
		if (thread) {
			rest->header.tid = thread->task.tid;
			rest->header.context = kt_thread_context(thread);
		}
	}
}

void kt_carver_begin(struct kt_carver *s, const struct kt_machine *m, uint64_t time)
{
	s->slice = (struct kt_slice_chunk){ .basis = s->slice.basis, .begin = time };
	s->word_count = 0;
	free(s->threads);
	s->threads = kt_state_save(m, &s->slice.threads);
	if (!s->threads)
		s->out_of_memory = true;
	restart_blocks(s, m, time);
}

void kt_carver_end(struct kt_carver *s, uint64_t time)
{
	s->slice.end = time;
	for (uint32_t index = 0; index < s->merge->lane_count; index++) {
		const struct kt_decoder *decoder = &s->merge->lanes[index].decoder;
		bool used_up = decoder->head_word == decoder->next;
		bool in_folded_call = !used_up && kt_is_folded_return(&decoder->head);

		/* A word whose call and return lie on either side goes into both slices. */
		if (block_across(s, index, time))
			add_piece(s, index, decoder->head_word + in_folded_call, time);
	}
}

bool kt_carver_open_slice(struct kt_carver *s, const struct kt_slice_chunk *slice)
{
	struct kt_chunk_writer *writer = s->writer;

	if (!kt_reserve(s->index, s->index_room, s->index_count + 1)) {
		s->out_of_memory = true;
		return false;
	}
	s->index[s->index_count++] =
		(struct kt_index_entry){ writer->offset, slice->begin, slice->end };
	writer->slice = s->index_count;
	kt_write_chunk(writer, KT_CHUNK_SLICE, slice, sizeof(*slice));
	return true;
}

const struct kt_block *kt_carver_next_block(const struct kt_carver *s, size_t *at)
{
	const struct kt_block *block = *at < s->word_count ? (const void *)(s->words + *at) : NULL;

	if (block)
		*at += HEADER_WORDS + block->header.words;
	return block;
}

void kt_carver_write(struct kt_carver *s)
{
	struct kt_chunk_writer *writer = s->writer;
	const struct kt_block *block;
	size_t at = 0;

	if (!kt_carver_open_slice(s, &s->slice))
		return;
	kt_write_array(writer, KT_CHUNK_THREADS, s->threads, s->slice.threads, sizeof(*s->threads));
	while ((block = kt_carver_next_block(s, &at)))
		kt_write_chunk(writer, KT_CHUNK_BLOCK, block,
			       sizeof(block->header) + block->header.words * sizeof(*block->words));
	writer->slice = 0;
}
