// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/edit/survey.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/message.h"
#include "format/gpu.h"
#include "postproc/read/names.h"

struct kt_chunks *kt_survey_rewind(const struct kt_survey *survey)
{
	if (!kt_input_open(survey->input))
		return NULL;
	survey->input->chunks->quiet = true;
	kt_chunks_seek(survey->input->chunks, sizeof(struct kt_signature));
	return survey->input->chunks;
}

static bool add_slice(struct kt_survey *survey, struct kt_chunks *chunks)
{
	const struct kt_slice_chunk *slice = chunks->payload;
	const struct kt_basis *basis = kt_survey_basis(survey);

	if (chunks->header.bytes < sizeof(*slice) || !basis->cpus || !chunks->header.slice ||
	    !kt_is_interval(basis, slice->begin, slice->end) || slice->begin < survey->end) {
		kt_chunks_fault(chunks,
				"the slice at byte %" PRIu64 " does not belong; skipping it",
				chunks->chunk_offset);
		return true;
	}
	if (!kt_reserve(survey->slices, survey->slice_room, survey->slice_count + 1))
		return false;
	if (chunks->header.slice != survey->slice_count + 1 && !chunks->faults)
		kt_chunks_fault(chunks, "slices are missing before byte %" PRIu64,
				chunks->chunk_offset);
	if (!survey->slice_count)
		survey->begin = slice->begin;
	survey->end = slice->end;
	survey->slices[survey->slice_count++] =
		(struct kt_slice_place){ chunks->chunk_offset, slice->begin,   slice->end,
					 chunks->header.slice, slice->threads, slice->lost };
	return true;
}

static bool add_names(struct kt_survey *survey, struct kt_chunks *chunks)
{
	size_t count = chunks->header.bytes / sizeof(*survey->names);

	if (!kt_names_have_room(chunks, survey->name_count))
		return true;
	if (!kt_reserve(survey->names, survey->name_room, survey->name_count + count + 1))
		return false;
	memcpy(survey->names + survey->name_count, chunks->payload, count * sizeof(*survey->names));
	survey->name_count += count;
	return true;
}

static bool add_clocks(struct kt_survey *survey, const struct kt_clocks *clocks)
{
	struct kt_basis moved = *kt_survey_basis(survey);

	moved.origin = *clocks;
	if (!kt_basis_is_sound(&moved) ||
	    !kt_is_interval(kt_survey_basis(survey), clocks->ticks, clocks->ticks))
		return true;
	if (!kt_reserve(survey->clocks, survey->clock_room, survey->clock_count + 1))
		return false;
	survey->clocks[survey->clock_count++] = *clocks;
	return true;
}

static void extend_to(struct kt_survey *survey, uint64_t raw_ns)
{
	const struct kt_basis *basis = kt_survey_basis(survey);
	int64_t ns = kt_time_of_raw(basis, raw_ns);

	if (ns > 0)
		survey->end = kt_later(survey->end, kt_ns_to_ticks(basis, ns));
}

static void add_packets(struct kt_survey *survey, struct kt_chunks *chunks)
{
	const struct kt_session_chunk *session = &survey->input->session;
	const struct kt_gpu_packet *packet;
	size_t at = 0;

	survey->has_gpu_chunks = true;
	while (!session->basis.cpus && !kt_has_stated_end(session) &&
	       (packet = kt_chunks_packet(chunks, &at)))
		extend_to(survey, packet->sent_ns + packet->shift_ns);
}

/* Returns false if memory runs out. */
static bool add_chunk(struct kt_survey *survey, struct kt_chunks *chunks)
{
	switch (chunks->header.type) {
	case KT_CHUNK_SLICE:
		return add_slice(survey, chunks);
	case KT_CHUNK_NAMES:
		return add_names(survey, chunks);
	case KT_CHUNK_CODE:
		if (!kt_reserve(survey->code_offsets, survey->code_room, survey->code_count + 1))
			return false;
		survey->code_offsets[survey->code_count++] = chunks->chunk_offset;
		return true;
	case KT_CHUNK_CLOCKS:
		return chunks->header.bytes < sizeof(struct kt_clocks) ||
		       add_clocks(survey, chunks->payload);
	case KT_CHUNK_TRIGGER:
		survey->has_trigger = chunks->header.bytes >= sizeof(survey->trigger);
		if (survey->has_trigger)
			memcpy(&survey->trigger, chunks->payload, sizeof(survey->trigger));
		return true;
	case KT_CHUNK_GPU:
		add_packets(survey, chunks);
		return true;
	default:
		return true;
	}
}

static bool walk(struct kt_survey *survey, struct kt_chunks *chunks)
{
	const struct kt_session_chunk *session = &survey->input->session;

	while (kt_chunks_skim(chunks, KT_SLICE_CONTENTS | 1U << KT_CHUNK_INDEX)) {
		if (chunks->header.type == KT_CHUNK_END)
			return true;
		if (!add_chunk(survey, chunks))
			return false;
	}
	/* A stream may still be writing its file, and each of its slices counts its own losses. */
	if (session->stop.ticks || !session->basis.cpus)
		kt_chunks_fault_no_end(chunks);
	return true;
}

bool kt_survey_make(struct kt_survey *survey)
{
	const struct kt_session_chunk *session = &survey->input->session;
	struct kt_chunks *chunks;

	if (survey->made)
		return true;
	chunks = kt_survey_rewind(survey);
	if (!chunks)
		return false;
	survey->begin = survey->end = session->basis.origin.ticks;
	if (kt_has_stated_end(session))
		extend_to(survey, session->stop.raw_ns);
	if (!add_clocks(survey, &session->basis.origin) || !walk(survey, chunks)) {
		kt_say("out of memory");
		return false;
	}
	survey->is_compressed = chunks->expander || chunks->skipped_compressed;
	kt_input_put_aside(survey->input);
	survey->made = survey->slice_count || !session->basis.cpus;
	if (!survey->made)
		kt_say("%s is cut or damaged, and no time slice in it can be read",
		       survey->input->path);
	return survey->made;
}

bool kt_survey_read(const struct kt_survey *survey, size_t index, struct kt_slice *slice)
{
	const struct kt_slice_place *place = &survey->slices[index];
	struct kt_chunks *chunks = kt_survey_rewind(survey);

	kt_slice_clear(slice);
	if (!chunks)
		return false;
	kt_chunks_seek(chunks, place->offset);
	while (!kt_slice_is_whole(slice) && kt_chunks_next(chunks) &&
	       chunks->header.slice == place->number) {
		if (!kt_slice_add(slice, chunks)) {
			kt_say("out of memory");
			return false;
		}
	}
	if (!slice->described || !kt_slice_settle(slice, kt_survey_basis(survey), chunks) ||
	    slice->description.begin != place->begin || slice->description.end != place->end) {
		kt_slice_clear(slice);
		slice->description =
			(struct kt_slice_chunk){ .begin = place->begin, .end = place->end };
	}
	if (!kt_slice_is_whole(slice))
		kt_chunks_fault(chunks, "slice %u at byte %" PRIu64 " lacks chunks", place->number,
				place->offset);
	return true;
}

void kt_survey_free(struct kt_survey *survey)
{
	free(survey->slices);
	free(survey->names);
	free(survey->code_offsets);
	free(survey->clocks);
}

uint64_t kt_survey_ticks(const struct kt_survey *survey, int64_t ns)
{
	const struct kt_basis *basis = kt_survey_basis(survey);

	if (ns <= (int64_t)kt_ticks_to_ns(basis, survey->begin))
		return survey->begin;
	return ns < (int64_t)kt_ticks_to_ns(basis, survey->end) ? kt_ns_to_ticks(basis, ns) :
								  survey->end;
}

void kt_survey_trigger(const struct kt_survey *survey, uint64_t *begin, uint64_t *end)
{
	const struct kt_basis *basis = kt_survey_basis(survey);

	*begin = kt_survey_ticks(survey, kt_time_of_monotonic(basis, survey->trigger.begin_ns));
	*end = kt_survey_ticks(survey, kt_time_of_monotonic(basis, survey->trigger.end_ns));
	*end = kt_later(*begin, *end);
}

size_t kt_survey_slice_at(const struct kt_survey *survey, uint64_t ticks)
{
	size_t at = 0;

	while (at + 1 < survey->slice_count && survey->slices[at].end <= ticks)
		at++;
	return at;
}
