// SPDX-License-Identifier: BSD-3-Clause
/* Chooses the range around a trigger, by how many words the blocks there hold. */
#include "base/array.h"
#include "base/message.h"
#include "postproc/edit/range.h"

/* A word is one event or two, and takes about 4 bytes of a page. */
#define PAGE_WORDS 1500000
#define LEAST_MARGIN_WORDS (PAGE_WORDS / 4)
#define MOST_INTERVAL_WORDS 6000000

/* What led up to it matters more than what followed. */
#define BEFORE_PER_AFTER 2

struct stretch {
	uint64_t begin;
	uint64_t end;
	uint64_t words;
};

struct density {
	struct stretch *blocks;
	size_t count;
	size_t room;
	uint64_t begin; /* of the time that they cover */
	uint64_t end;
};

static bool add_slice(struct density *density, const struct kt_survey *survey, size_t index)
{
	struct kt_slice slice = { 0 };
	bool done = kt_survey_read(survey, index, &slice);

	if (done &&
	    !kt_reserve(density->blocks, density->room, density->count + slice.block_count)) {
		kt_say("out of memory");
		done = false;
	}
	for (size_t i = 0; done && i < slice.block_count; i++) {
		const struct kt_block_header *header = &slice.blocks[i].block->header;

		density->blocks[density->count++] =
			(struct stretch){ header->begin, header->end + 1, header->words };
	}
	kt_slice_clear(&slice);
	return done;
}

/* Takes each block to have filled evenly. */
static double words_in(const struct density *density, uint64_t from, uint64_t to)
{
	double words = 0;

	for (size_t i = 0; i < density->count; i++) {
		const struct stretch *block = &density->blocks[i];
		uint64_t begin = kt_later(from, block->begin),
			 end = to < block->end ? to : block->end;

		if (begin < end)
			words += (double)block->words * (double)(end - begin) /
				 (double)(block->end - block->begin);
	}
	return words;
}

/* Reads outward from @ticks, until there is more on each side than a page can take. */
static bool measure(struct density *density, const struct kt_survey *survey, uint64_t ticks)
{
	size_t first = kt_survey_slice_at(survey, ticks), last = first;
	bool done = add_slice(density, survey, first);

	while (done && first && words_in(density, 0, ticks) < MOST_INTERVAL_WORDS + PAGE_WORDS)
		done = add_slice(density, survey, --first);
	while (done && last + 1 < survey->slice_count &&
	       words_in(density, ticks, UINT64_MAX) < PAGE_WORDS)
		done = add_slice(density, survey, ++last);
	density->begin = survey->slices[first].begin;
	density->end = survey->slices[last].end;
	return done;
}

static struct stretch widened(const struct density *density, struct stretch core, uint64_t before,
			      uint64_t after)
{
	core.begin = core.begin > density->begin + before ? core.begin - before : density->begin;
	core.end = core.end + after < density->end ? core.end + after : density->end;
	core.words = (uint64_t)words_in(density, core.begin, core.end);
	return core;
}

/* Widens @core as far as @words allow: to the past alone, or both ways. */
static struct stretch fill(const struct density *density, struct stretch core, uint64_t words,
			   bool both_ways)
{
	uint64_t fits = 0, too_far = BEFORE_PER_AFTER * (density->end - density->begin + 1);

	while (fits + 1 < too_far) {
		uint64_t ticks = fits + (too_far - fits) / 2;

		if (widened(density, core, ticks, both_ways ? ticks / BEFORE_PER_AFTER : 0).words <=
		    words)
			fits = ticks;
		else
			too_far = ticks;
	}
	return widened(density, core, fits ?: 1, both_ways ? fits / BEFORE_PER_AFTER ?: 1 : 0);
}

/* Of an interval that no page could hold, the end is kept: that is where the trigger fired. */
static struct stretch choose(const struct density *density, struct stretch trigger)
{
	struct stretch core = { trigger.end, trigger.end, 0 };

	core = fill(density, core, MOST_INTERVAL_WORDS, false);
	core.begin = kt_later(core.begin, trigger.begin);
	core = widened(density, core, 0, 0);
	return fill(density, core, kt_later(PAGE_WORDS, core.words + LEAST_MARGIN_WORDS), true);
}

bool kt_range_choose_trigger(struct kt_range *range)
{
	struct kt_part *part = range->files;
	const struct kt_survey *survey = &part->survey;
	const struct kt_basis *basis = kt_survey_basis(survey);
	struct density density = { 0 };
	struct stretch stretch = { 0 };

	if (range->file_count > 1 || !survey->has_trigger || !basis->cpus) {
		kt_say("%s has no trigger; leave out --around-trigger, or use --from and --to",
		       range->file_count > 1 ? "a stream" : survey->input->path);
		return false;
	}
	kt_survey_trigger(survey, &stretch.begin, &stretch.end);
	if (measure(&density, survey, stretch.end)) {
		stretch = choose(&density, stretch);
		part->from = stretch.begin;
		part->to = stretch.end;
		range->parts = part;
		range->part_count = 1;
		range->skipped_ns = kt_ticks_to_ns(basis, part->from) -
				    kt_ticks_to_ns(basis, survey->begin);
	}
	free(density.blocks);
	return range->part_count;
}
