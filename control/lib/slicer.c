// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/slicer.h"

#include <errno.h>

#include "base/array.h"
#include "control/lib/glossary.h"
#include "control/lib/opening.h"
#include "format/carver.h"

#define SLICE_BYTES (4UL << 20)
/* With many threads, slices grow so that their states stay a small part of the file. */
#define BLOCK_BYTES_PER_STATE_BYTE 16

struct slicer {
	struct kt_dump dump;
	struct kt_machine *m;
	struct kt_carver carver;
	struct kt_glossary glossary;
};

static void block_done(struct kt_dump *dump, uint32_t index)
{
	kt_carver_end_block(&container_of(dump, struct slicer, dump)->carver, index);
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
	size_t state_bytes = s->carver.slice.threads * sizeof(*s->carver.threads);
	size_t words = kt_later(SLICE_BYTES, BLOCK_BYTES_PER_STATE_BYTE * state_bytes) / 8;
	uint64_t end = s->dump.status->end_ticks;
	struct kt_event event;

	while (kt_merge_next(&s->dump.merge, end, &event)) {
		kt_machine_step(s->m, &event);
		if (s->carver.word_count < words)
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

	s->carver.slice.lost = status->lost;
	if (status->mark_lost_ticks < status->begin_ticks)
		s->carver.slice.lost.marks = 0;
	s->dump.block_done = NULL;
	if (!(status->flags & KT_SESSION_FILLED))
		return;
	while (kt_merge_next(&s->dump.merge, status->stop.ticks, &event))
		s->carver.slice.lost.full += kt_event_counts(&event);
}

static void write_slice(struct slicer *s)
{
	const struct kt_block *block;
	size_t at = 0;

	while ((block = kt_carver_next_block(&s->carver, &at)))
		kt_glossary_scan(&s->glossary, block->words, block->header.words);
	s->dump.err = s->dump.err ?: kt_glossary_write(&s->glossary, s->carver.writer);
	kt_carver_write(&s->carver);
}

static int write_all(struct slicer *s)
{
	uint64_t end = s->dump.status->end_ticks;
	uint64_t time = s->m->begin;

	s->dump.block_done = block_done;
	do {
		kt_carver_begin(&s->carver, s->m, time);
		time = fill_slice(s);
		kt_carver_end(&s->carver, time);
		if (time == end)
			count_losses(s);
		write_slice(s);
	} while (time < end && !s->dump.err && !s->carver.out_of_memory && !s->carver.writer->err);

	kt_write_ending(s->carver.writer, s->carver.index, s->carver.index_count);
	if (s->m->out_of_memory || s->carver.out_of_memory)
		return -ENOMEM;
	return s->dump.err ? s->dump.err : s->carver.writer->err;
}

int kt_write_slices(const struct kt_window *window, const struct kt_basis *basis,
		    struct kt_chunk_writer *writer)
{
	struct slicer s = { .glossary = { window->blocks.fd, window->blocks.session,
					  window->namer } };
	int err = kt_dump_open(&s.dump, window);

	if (!kt_carver_init(&s.carver, basis, &s.dump.merge, writer))
		err = -ENOMEM;
	if (!err) {
		s.m = kt_open_window(&s.dump, window->status.begin_ticks, basis->classes_off);
		err = s.m ? write_all(&s) : s.dump.err;
	}

	kt_glossary_clear(&s.glossary);
	kt_dump_close(&s.dump);
	kt_machine_free(s.m);
	kt_carver_free(&s.carver);
	return err;
}
