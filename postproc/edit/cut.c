// SPDX-License-Identifier: BSD-3-Clause
/*
 * Events are decoded only at the two ends: from the nearest list of threads to the beginning,
 * and in the last slice. The slices between are copied. With stacks, all that comes before the
 * beginning is decoded, to learn those of the threads that are waiting by then.
 */
#include "postproc/edit/cut.h"

#include "base/array.h"
#include "base/message.h"
#include "base/text.h"
#include "codec/codec.h"
#include "format/carver.h"
#include "postproc/edit/cut_gpu.h"
#include "postproc/edit/sleepers.h"
#include "postproc/limits.h"
#include "postproc/read/player.h"

/* These say how a trace ended. */
#define ENDING_FLAGS (KT_SESSION_FILLED | KT_SESSION_SUSPENDED)

struct cutter {
	const struct kt_range *range;
	const struct kt_part *part; /* the one being read */
	struct kt_chunk_writer writer;
	struct kt_session_chunk session; /* of the result */
	struct kt_player player;
	struct kt_machine *machine;
	struct kt_carver carver;
	struct kt_sleepers sleepers;
	bool has_packets; /* some came through the kernel, in or near the range */
	bool out_of_memory;
};

static const struct kt_part *last_part(const struct kt_range *range)
{
	return &range->parts[range->part_count - 1];
}

static struct kt_clocks later_by(struct kt_clocks clocks, uint64_t ns)
{
	return (struct kt_clocks){ clocks.ticks + ns,
				   clocks.monotonic_ns ? clocks.monotonic_ns + ns : 0,
				   clocks.wall_ns + (int64_t)ns, clocks.raw_ns + ns };
}

/* The result's times of day follow the wall clock as it was at the beginning. */
static void follow_wall_steps(struct kt_session_chunk *session, const struct kt_part *part)
{
	const struct kt_survey *survey = &part->survey;
	struct kt_clocks *origin = &session->basis.origin;

	for (size_t i = 1; i < survey->clock_count && survey->clocks[i].ticks <= part->from; i++) {
		struct kt_basis stepped = session->basis;

		stepped.origin.wall_ns = (int64_t)((uint64_t)origin->wall_ns +
						   kt_wall_step_ns(origin, &survey->clocks[i]));
		if (kt_basis_is_sound(&stepped))
			*origin = stepped.origin;
	}
}

/* With CPUs, the origin stays, so that every time rounds to the same nanosecond as before. */
static void describe(struct cutter *c)
{
	const struct kt_part *first = c->range->parts, *last = last_part(c->range);
	struct kt_basis *basis = &c->session.basis;

	c->session = first->survey.input->session;
	for (const struct kt_part *part = first; part <= last; part++) {
		const struct kt_basis *own = kt_survey_basis(&part->survey);

		if (own->classes_off != basis->classes_off)
			basis->session_flags |= KT_SESSION_CLASSES_CHANGED;
		basis->classes_off |= own->classes_off;
		basis->session_flags |= own->session_flags;
	}
	basis->session_flags &= ~(KT_SESSION_WRAPPED | ENDING_FLAGS);
	basis->session_flags |= KT_SESSION_EXCERPT;
	if (last->to == last->survey.end)
		basis->session_flags |= kt_survey_basis(&last->survey)->session_flags &
					ENDING_FLAGS;
	if (basis->cpus) {
		c->session.stop = last->survey.input->session.stop;
		follow_wall_steps(&c->session, first);
	} else {
		c->session.stop = later_by(basis->origin, kt_ticks_to_ns(basis, first->to));
		basis->origin = later_by(basis->origin, kt_ticks_to_ns(basis, first->from));
	}
}

static bool has_trigger_inside(const struct kt_part *part)
{
	uint64_t begin, end;

	kt_survey_trigger(&part->survey, &begin, &end);
	return part->survey.has_trigger && begin <= part->to && end >= part->from;
}

static void write_head(struct cutter *c)
{
	const struct kt_part *first = c->range->parts, *last = last_part(c->range);
	const struct kt_trigger_chunk *trigger = NULL;

	c->carver.slice.basis = c->session.basis;
	kt_write_signature(&c->writer);
	kt_write_chunk(&c->writer, KT_CHUNK_SESSION, &c->session, sizeof(c->session));
	for (const struct kt_part *part = first; part <= last; part++) {
		kt_write_array(&c->writer, KT_CHUNK_NAMES, part->survey.names,
			       part->survey.name_count, sizeof(*part->survey.names));
		if (!trigger && has_trigger_inside(part))
			trigger = &part->survey.trigger;
	}
	if (trigger)
		kt_write_chunk(&c->writer, KT_CHUNK_TRIGGER, trigger, sizeof(*trigger));
}

static void write_clocks(struct cutter *c)
{
	const struct kt_survey *survey = &c->part->survey;

	for (size_t i = 0; i < survey->clock_count; i++)
		if (survey->clocks[i].ticks > c->range->parts->from &&
		    survey->clocks[i].ticks <= c->part->to)
			kt_write_chunk(&c->writer, KT_CHUNK_CLOCKS, &survey->clocks[i],
				       sizeof(*survey->clocks));
}

/* A slice may use any symbol that came before it. */
static bool write_code(struct cutter *c)
{
	const struct kt_survey *survey = &c->part->survey;
	uint64_t end = survey->slices[kt_survey_slice_at(survey, c->part->to)].offset;
	struct kt_chunks *chunks = kt_survey_rewind(survey);

	for (size_t i = 0; chunks && i < survey->code_count && survey->code_offsets[i] < end; i++) {
		kt_chunks_seek(chunks, survey->code_offsets[i]);
		if (kt_chunks_next(chunks) && chunks->header.type == KT_CHUNK_CODE)
			kt_write_chunk(&c->writer, KT_CHUNK_CODE, chunks->payload,
				       chunks->header.bytes);
	}
	return chunks;
}

static bool read_slice(struct cutter *c, size_t index)
{
	if (!kt_survey_read(&c->part->survey, index, &c->player.slice))
		return false;
	c->has_packets = c->has_packets || kt_slice_has_packets(&c->player.slice);
	return true;
}

static bool follows_sleepers(const struct cutter *c)
{
	return c->part == c->range->parts && c->session.basis.session_flags & KT_SESSION_STACKS;
}

/* Returns false, having said why, for a file that would take out of all proportion to play. */
static bool play_until(struct cutter *c, uint64_t ticks)
{
	const struct kt_chunks *chunks = c->part->survey.input->chunks;
	struct kt_basis *basis = &c->session.basis;
	struct kt_event event;

	while (kt_merge_next(&c->player.merge, ticks, &event)) {
		event.time = kt_ticks_to_ns(kt_survey_basis(&c->part->survey), event.time);
		if (follows_sleepers(c))
			kt_sleepers_see(&c->sleepers, c->machine, &event);
		kt_machine_step(c->machine, &event);
		if (c->machine->thread_count > KT_MAX_TRACE_THREADS ||
		    c->machine->visits > KT_FREE_VISITS + KT_VISITS_PER_BYTE * chunks->offset) {
			kt_say("%s is past the limits on threads or on work; 'kutrace check' says which",
			       chunks->path);
			return false;
		}
		if (event.type != KT_POINT || event.id != KT_EV_CLASSES || c->writer.offset)
			continue;
		/* Before the range, this is better than what the first file's head says. */
		basis->classes_off = event.arg |
				     (c->range->part_count > 1 ? basis->classes_off : 0);
		basis->session_flags |= KT_SESSION_CLASSES_CHANGED;
	}
	return true;
}

/* Leaves the player in slice @index, with the machine at @ticks. */
static bool catch_up(struct cutter *c, size_t index, uint64_t ticks)
{
	const struct kt_survey *survey = &c->part->survey;
	const struct kt_basis *basis = kt_survey_basis(survey);
	size_t at = follows_sleepers(c) ? 0 : index;

	while (at && !survey->slices[at].lists_threads)
		at--;
	kt_machine_free(c->machine);
	c->machine =
		kt_machine_new(basis->cpus, kt_ticks_to_ns(basis, survey->slices[at].begin), NULL);
	if (!c->machine) {
		kt_say("out of memory");
		return false;
	}
	c->machine->classes_off = basis->classes_off;
	c->machine->session_flags = basis->session_flags;
	c->player.started = false;
	for (; at <= index; at++) {
		if (!read_slice(c, at))
			return false;
		kt_player_start(&c->player, c->machine, basis);
		if (!play_until(c, at < index ? survey->slices[at].end : ticks))
			return false;
	}
	c->out_of_memory |= c->machine->out_of_memory;
	return true;
}

/*
 * A gap's count is in the slice after it, and a full buffer's in the last. Other losses have
 * no time, and only a stream counts them slice by slice, so they are kept on suspicion.
 */
static struct kt_losses losses_of(const struct cutter *c, size_t index)
{
	const struct kt_part *part = c->part;
	const struct kt_survey *survey = &part->survey;
	const struct kt_slice_place *place = &survey->slices[index];
	const struct kt_slice_place *last = &survey->slices[survey->slice_count - 1];
	struct kt_losses lost = place->lost;

	if (kt_survey_basis(survey)->session_flags & KT_SESSION_FILLED && place == last)
		lost.full = c->session.basis.session_flags & KT_SESSION_FILLED ? lost.full : 0;
	else if (part->from > place->begin ||
		 (part->from == place->begin && part->from > survey->begin))
		lost.full = 0;
	if (survey->input->session.stop.ticks && place != last && place->end >= part->to) {
		lost.nmi += last->lost.nmi;
		lost.marks += last->lost.marks;
	}
	return lost;
}

/* It gives the result a beginning or an end that lies in a gap. */
static void write_empty_slice(struct cutter *c, uint64_t ticks, struct kt_losses lost)
{
	kt_carver_open_slice(&c->carver, &(struct kt_slice_chunk){ c->session.basis, ticks, ticks,
								   .lost = lost });
	c->writer.slice = 0;
}

static void copy_slice(struct cutter *c, size_t index)
{
	const struct kt_slice *slice = &c->player.slice;
	struct kt_slice_chunk description = slice->description;

	description.basis = c->session.basis;
	description.lost = losses_of(c, index);
	kt_carver_open_slice(&c->carver, &description);
	kt_write_array(&c->writer, KT_CHUNK_THREADS, slice->threads, slice->thread_count,
		       sizeof(*slice->threads));
	for (size_t i = 0; i < slice->block_count; i++) {
		const struct kt_block *block = slice->blocks[i].block;

		kt_write_chunk(&c->writer, KT_CHUNK_BLOCK, block,
			       sizeof(block->header) + block->header.words * sizeof(*block->words));
	}
	c->writer.slice = 0;
}

static void block_done(struct kt_player *player, uint32_t stream_index)
{
	kt_carver_end_block(&container_of(player, struct cutter, player)->carver, stream_index);
}

/* The player stands at @from. At the slice's own beginning, its own list of threads will do. */
static void carve_slice(struct cutter *c, size_t index, uint64_t from, bool needs_threads)
{
	struct kt_slice *slice = &c->player.slice;
	uint64_t to = slice->description.end < c->part->to ? slice->description.end : c->part->to;
	struct kt_event event;

	kt_carver_begin(&c->carver, c->machine, from);
	if (!needs_threads) {
		free(c->carver.threads);
		c->carver.threads = slice->threads;
		c->carver.slice.threads = slice->thread_count;
		slice->threads = NULL;
	}
	c->player.block_done = block_done;
	while (kt_merge_next(&c->player.merge, to, &event))
		continue;
	c->player.block_done = NULL;
	kt_carver_end(&c->carver, to);
	c->carver.slice.lost = losses_of(c, index);
	if (!c->carver.out_of_memory)
		kt_carver_write(&c->carver);
}

/* Writes the slice that the player has read, from @from on. */
static void write_slice(struct cutter *c, size_t index, uint64_t from, bool is_first)
{
	const struct kt_slice_place *place = &c->part->survey.slices[index];
	bool needs_threads = from > place->begin || (is_first && !place->lists_threads);

	if (!needs_threads && place->end <= c->part->to) {
		copy_slice(c, index);
		return;
	}
	if (!is_first) {
		c->player.started = false;
		kt_player_start(&c->player, c->machine, kt_survey_basis(&c->part->survey));
	}
	carve_slice(c, index, from, needs_threads);
}

static void say_gap(const struct cutter *c)
{
	const struct kt_part *part = c->part;

	if (part->from < part->survey.begin && !part->survey.slices->lost.full)
		kt_say("no file covers the %s before %s, so that reads unknown",
		       KT_DURATION(kt_ticks_to_ns(&c->session.basis, part->survey.begin) -
				   kt_ticks_to_ns(&c->session.basis, part->from)),
		       part->survey.input->path);
}

static bool write_part(struct cutter *c)
{
	const struct kt_part *part = c->part;
	const struct kt_survey *survey = &part->survey;
	size_t first = kt_survey_slice_at(survey, part->from), at = first;
	uint64_t from = kt_later(part->from, survey->slices[at].begin);

	if (!catch_up(c, at, from))
		return false;
	if (part == c->range->parts)
		write_head(c);
	if (!write_code(c))
		return false;
	if (follows_sleepers(c))
		kt_sleepers_write(&c->sleepers, c->machine, &c->writer);
	if (part == c->range->parts && from > part->from)
		write_empty_slice(c, part->from, (struct kt_losses){ 0 });
	say_gap(c);
	write_clocks(c);
	for (; at < survey->slice_count && survey->slices[at].begin < part->to && !c->writer.err;
	     at++) {
		if (at > first && !read_slice(c, at))
			return false;
		write_slice(c, at, kt_later(from, survey->slices[at].begin), at == first);
	}
	if (at < survey->slice_count && (at == first || survey->slices[at - 1].end < part->to))
		write_empty_slice(c, part->to,
				  (struct kt_losses){ .full = survey->slices[at].lost.full });
	kt_input_put_aside(survey->input);
	return true;
}

static bool write_slices(struct cutter *c)
{
	c->out_of_memory =
		!kt_player_init(&c->player, c->session.basis.cpus) ||
		!kt_carver_init(&c->carver, &c->session.basis, &c->player.merge, &c->writer);
	for (c->part = c->range->parts; c->part <= last_part(c->range) && !c->out_of_memory;
	     c->part++)
		if (!write_part(c))
			return false;
	return true;
}

static bool say_faults(const struct kt_range *range)
{
	bool damaged = false;

	for (size_t i = 0; i < range->part_count; i++) {
		const struct kt_chunks *chunks = range->parts[i].survey.input->chunks;

		if (chunks && chunks->faults)
			kt_say("%s: %s", chunks->path, chunks->first_fault);
		damaged |= chunks && chunks->faults;
	}
	return damaged;
}

bool kt_cut(const struct kt_range *range, struct kt_cut_plan *plan)
{
	struct cutter c = { range, .writer.out = plan->out };
	bool done = true;

	if (plan->may_compress && range->parts->survey.is_compressed)
		c.writer.encoder = kt_encoder_new_or_say();
	describe(&c);
	if (c.session.basis.cpus)
		done = write_slices(&c);
	else
		write_head(&c);
	done = done && kt_cut_markers(range, c.has_packets, &c.writer);
	plan->damaged = say_faults(range);
	/* Damage may hide losses, so the result must not read as whole. */
	if (!plan->damaged)
		kt_write_ending(&c.writer, c.carver.index, c.carver.index_count);
	plan->write_error = c.writer.err;
	if (done && (c.out_of_memory || c.carver.out_of_memory || c.sleepers.out_of_memory)) {
		kt_say("out of memory");
		done = false;
	}
	kt_encoder_free(c.writer.encoder);
	kt_sleepers_free(&c.sleepers);
	kt_carver_free(&c.carver);
	kt_player_free(&c.player);
	kt_machine_free(c.machine);
	return done;
}
