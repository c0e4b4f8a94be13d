// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/slicer.h"

#include <errno.h>

#include "base/array.h"
#include "control/lib/opening.h"
#include "format/state.h"
#include "format/thread.h"

#define SLICE_BYTES (4UL << 20)
/* With many threads, slices grow so that their states stay a small part of the file. */
#define BLOCK_BYTES_PER_STATE_BYTE 16

#define HEADER_WORDS (sizeof(struct kt_block_header) / sizeof(uint64_t))

/* The part of a stream's current block that no slice has yet. */
struct rest {
	bool cut; /* otherwise it is the whole block */
	uint32_t first_word;
	struct kt_block_header header;
};

struct slicer {
	struct kt_dump dump;
	struct kt_machine *m;
	struct kt_chunk_writer *writer;
	struct rest *rests;

	/* The slice being made. Its blocks lie end to end in @words. */
	struct kt_slice_chunk slice;
	struct kt_thread_record *threads;
	uint64_t *words;
	size_t word_count;
	size_t word_room;

	struct kt_index_entry *index;
	size_t index_count;
	size_t index_room;
};

static void fail(struct slicer *s)
{
	s->dump.err = -ENOMEM;
}

/* Adds the rest of a stream's block to the slice, as far as @end_word and @end. */
static void add_piece(struct slicer *s, uint32_t index, uint32_t end_word, uint64_t end)
{
	const struct kt_block *block = s->dump.merge.lanes[index].decoder.block;
	const struct rest *rest = &s->rests[index];
	struct kt_block_header header = rest->cut ? rest->header : block->header;
	uint32_t first_word = rest->cut ? rest->first_word : 0;

	header.words = end_word - first_word;
	header.end = end;
	header.events = 0;
	header.events_before = 0;
	if (!header.words && (header.stream == KT_STREAM_NMI || header.begin >= end))
		return;
	if (!kt_reserve(s->words, s->word_room, s->word_count + HEADER_WORDS + header.words)) {
		fail(s);
		return;
	}
	memcpy(s->words + s->word_count, &header, sizeof(header));
	memcpy(s->words + s->word_count + HEADER_WORDS, block->words + first_word,
	       header.words * sizeof(*s->words));
	s->word_count += HEADER_WORDS + header.words;
	s->slice.blocks++;
}

static void block_done(struct kt_dump *dump, uint32_t index)
{
	struct slicer *s = container_of(dump, struct slicer, dump);
	const struct kt_block_header *header = &dump->merge.lanes[index].decoder.block->header;

	add_piece(s, index, header->words, header->end);
	s->rests[index].cut = false;
}

/* The stream's block, if it began before @time. */
static const struct kt_block *block_across(const struct slicer *s, uint32_t index, uint64_t time)
{
	const struct kt_block *block = s->dump.merge.lanes[index].decoder.block;

	return block && block->header.begin < time ? block : NULL;
}

/* Lets each block go on from @time under a header of its own. */
static void restart_blocks(struct slicer *s, uint64_t time)
{
	for (uint32_t index = 0; index < s->dump.merge.lane_count; index++) {
		const struct kt_decoder *decoder = &s->dump.merge.lanes[index].decoder;
		const struct kt_thread *thread = s->m->cpus[index / KT_STREAM_KINDS].thread;
		struct rest *rest = &s->rests[index];

		if (!block_across(s, index, time))
			continue;
		*rest = (struct rest){ true, decoder->head_word, decoder->block->header };
		rest->header.begin = time;
		rest->header.base = decoder->base;
		rest->header.flags &= KT_BLOCK_OFFLINE;
		if (thread) {
			rest->header.tid = thread->task.tid;
			rest->header.context = kt_thread_context(thread);
		}
	}
}

static void begin_slice(struct slicer *s, uint64_t time)
{
	s->slice = (struct kt_slice_chunk){ .basis = s->slice.basis, .begin = time };
	s->word_count = 0;
	free(s->threads);
	s->threads = kt_state_save(s->m, &s->slice.threads);
	if (!s->threads)
		fail(s);
	restart_blocks(s, time);
}

static void end_slice(struct slicer *s, uint64_t time)
{
	s->slice.end = time;
	for (uint32_t index = 0; index < s->dump.merge.lane_count; index++) {
		const struct kt_decoder *decoder = &s->dump.merge.lanes[index].decoder;
		bool used_up = decoder->head_word == decoder->next;
		bool in_folded_call = !used_up && kt_is_folded_return(&decoder->head);

		/* A word whose call and return lie on either side goes into both slices. */
		if (block_across(s, index, time))
			add_piece(s, index, decoder->head_word + in_folded_call, time);
	}
}

static void write_slice(struct slicer *s)
{
	struct kt_chunk_writer *writer = s->writer;
	struct kt_block_header header;

	if (!kt_reserve(s->index, s->index_room, s->index_count + 1)) {
		fail(s);
		return;
	}
	s->index[s->index_count++] =
		(struct kt_index_entry){ writer->offset, s->slice.begin, s->slice.end };
	writer->slice = s->index_count;
	kt_write_chunk(writer, KT_CHUNK_SLICE, &s->slice, sizeof(s->slice));
	kt_write_array(writer, KT_CHUNK_THREADS, s->threads, s->slice.threads, sizeof(*s->threads));
	for (size_t at = 0; at < s->word_count; at += HEADER_WORDS + header.words) {
		memcpy(&header, s->words + at, sizeof(header));
		kt_write_chunk(writer, KT_CHUNK_BLOCK, s->words + at,
			       sizeof(header) + header.words * sizeof(*s->words));
	}
	writer->slice = 0;
}

/* A slice's state has no place for an NMI, so a cut waits until none is running. */
static bool inside_nmi(const struct kt_machine *m)
{
	for (uint32_t i = 0; i < m->cpu_count; i++)
		if (m->cpus[i].nmi.depth)
			return true;
	return false;
}

/* Plays events until the slice is large enough, and returns the time at which it ends. */
static uint64_t fill_slice(struct slicer *s)
{
	size_t state_bytes = s->slice.threads * sizeof(*s->threads);
	size_t words = kt_later(SLICE_BYTES, BLOCK_BYTES_PER_STATE_BYTE * state_bytes) / 8;
	uint64_t end = s->dump.status->end_ticks;
	struct kt_event event;

	while (kt_merge_next(&s->dump.merge, end, &event)) {
		kt_machine_step(s->m, &event);
		if (s->word_count < words)
			continue;
		kt_dump_play(&s->dump, s->m, event.time + 1);
		if (!inside_nmi(s->m))
			return event.time + 1;
	}
	return end;
}

/* Once one CPU has run out of room, what the others still record is outside the window. */
static void count_losses(struct slicer *s)
{
	const struct kt_status *status = s->dump.status;
	struct kt_event event;

	s->slice.lost = status->lost;
	if (status->mark_lost_ticks < status->begin_ticks)
		s->slice.lost.marks = 0;
	s->dump.block_done = NULL;
	if (!(status->flags & KT_SESSION_FILLED))
		return;
	while (kt_merge_next(&s->dump.merge, status->stop.ticks, &event))
		s->slice.lost.full += kt_event_counts(&event);
}

static int write_all(struct slicer *s)
{
	uint64_t end = s->dump.status->end_ticks;
	uint64_t time = s->m->begin;

	s->dump.block_done = block_done;
	do {
		begin_slice(s, time);
		time = fill_slice(s);
		end_slice(s, time);
		if (time == end)
			count_losses(s);
		write_slice(s);
	} while (time < end && !s->dump.err && !s->writer->err);

	kt_write_ending(s->writer, s->index, s->index_count);
	if (s->m->out_of_memory)
		fail(s);
	return s->dump.err ? s->dump.err : s->writer->err;
}

int kt_write_slices(const struct kt_window *window, const struct kt_basis *basis,
		    struct kt_chunk_writer *writer)
{
	struct slicer s = { .writer = writer, .slice.basis = *basis };
	int err = kt_dump_open(&s.dump, window);

	s.rests = calloc(basis->cpus, KT_STREAM_KINDS * sizeof(*s.rests));
	if (!s.rests)
		err = -ENOMEM;
	if (!err) {
		s.m = kt_open_window(&s.dump, window->status.begin_ticks, basis->classes_off);
		err = s.m ? write_all(&s) : s.dump.err;
	}

	kt_dump_close(&s.dump);
	kt_machine_free(s.m);
	free(s.rests);
	free(s.threads);
	free(s.words);
	free(s.index);
	return err;
}
