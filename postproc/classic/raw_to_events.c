// SPDX-License-Identifier: BSD-3-Clause
/* A raw trace of KUtrace's as event text, line for line as its own rawtoevent writes it. */
#include "postproc/classic/filters.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/message.h"
#include "base/text.h"
#include "postproc/classic/comments.h"
#include "postproc/classic/line.h"
#include "postproc/classic/raw_internal.h"
#include "postproc/classic/raw_words.h"
#include "postproc/classic/sorter.h"

#define SAMPLE_ARG_SHIFT 6
/* On RISC-V's clock of 1 MHz, most calls that fold with one tick took far less than that. */
#define SLOW_CLOCK_SHORT_CALL_UNITS 35

struct converter {
	const struct kt_raw_info *info;
	struct kt_sorter *sorter;
	bool slow_clock;
	uint64_t events;
	uint64_t dropped;
	uint64_t first_time;
	uint64_t last_time;
	uint64_t timer_times[KT_RAW_CPUS]; /* of each CPU's latest timer interrupt, or 0 */
	struct kt_raw_words words;
};

static inline void put(struct converter *c, const struct kt_line *line)
{
	/* KT_TIMELESS wraps to the lowest key. */
	kt_sorter_add(c->sorter, line->time + 1, kt_line_format(kt_sorter_line(c->sorter), line));
}

static void on_name(struct converter *c, const struct kt_raw_entry *entry, uint64_t time)
{
	struct kt_line line = { .time = time, .event = entry->event, .arg = entry->arg };

	kt_name_append(&line.name, entry->text, entry->text_len, KT_NAME_LIMIT_BYTES);
	kt_raw_words_learn(&c->words, entry, &line.name);
	if (time < KT_LIMIT_UNITS - 1)
		put(c, &line);
	line.time = KT_TIMELESS;
	put(c, &line);
}

static void describe_frame(struct converter *c, const struct kt_raw_entry *entry,
			   struct kt_line *line)
{
	line->name = c->words.frames[entry->event];
	if (!line->name.len || c->words.roles[entry->event] == KT_RAW_SOFTIRQ)
		kt_raw_words_frame(&c->words, entry, &line->name);
	if (c->words.roles[entry->event] == KT_RAW_TIMER && !(entry->event & KT_RETURN_BIT))
		c->timer_times[entry->cpu] = line->time;
	if (!entry->fold_ticks)
		return;
	line->duration =
		(uint32_t)(kt_raw_units(c->info, entry->ticks + entry->fold_ticks) - line->time) ?:
												   1;
	if (c->slow_clock && entry->fold_ticks == 1)
		line->duration = SLOW_CLOCK_SHORT_CALL_UNITS;
}

static bool has_wide_arg(const struct kt_raw_entry *entry)
{
	switch (entry->event) {
	case KT_CL_RPC_REQUEST:
	case KT_CL_RPC_RESPONSE:
		return entry->arg & KT_LOW_16;
	case KT_CL_MARK_A ... KT_CL_MARK_D:
	case KT_CL_PACKET_IN ... KT_CL_LINK_SPEED:
		return true;
	default:
		return false;
	}
}

/* The sample is of what the timer interrupted, so it goes before that. */
static void describe_sample(struct converter *c, const struct kt_raw_entry *entry,
			    struct kt_line *line)
{
	if (c->timer_times[entry->cpu])
		line->time = c->timer_times[entry->cpu] - 1;
	if (entry->arg && line->time < KT_LIMIT_UNITS - 1) {
		struct kt_line frequency = *line;

		frequency.duration = 1;
		frequency.event = KT_EV_FREQUENCY;
		frequency.name = (struct kt_clean_name)KT_CLEAN_NAME(KT_FREQUENCY_NAME);
		put(c, &frequency);
	}
	line->arg = entry->address >> SAMPLE_ARG_SHIFT & KT_LOW_16;
}

static void describe_point(struct converter *c, const struct kt_raw_entry *entry,
			   struct kt_line *line)
{
	kt_raw_words_point(&c->words, entry, &line->name);
	line->duration = entry->from_header ||
			 (entry->event != KT_EV_SWITCH && entry->event < KT_CL_PC_USER);
	if (entry->event == KT_CL_PC_USER || entry->event == KT_CL_PC_KERNEL)
		describe_sample(c, entry, line);
	else if (!has_wide_arg(entry))
		line->arg &= KT_LOW_16;
}

static void on_event(struct converter *c, const struct kt_raw_entry *entry, uint64_t time)
{
	struct kt_line line;

	line.time = time;
	line.duration = 0;
	line.event = entry->event;
	line.cpu = entry->cpu;
	line.pid = entry->pid;
	line.rpc = entry->rpc;
	line.arg = entry->arg;
	line.retval = entry->value;
	line.ipc = entry->side;
	if (entry->event >= KT_EV_TRAP)
		describe_frame(c, entry, &line);
	else
		describe_point(c, entry, &line);
	if (line.time + line.duration >= KT_LIMIT_UNITS) {
		c->dropped++;
		return;
	}
	c->first_time = time < c->first_time ? time : c->first_time;
	c->last_time = time > c->last_time ? time : c->last_time;
	c->events += !entry->from_header;
	put(c, &line);
}

/* A ring that ran for long holds only its end, which may lie beyond the reach of the times. */
static bool follow_ring(struct kt_raw *raw)
{
	const struct kt_raw_info *info = kt_raw_info(raw);
	const struct kt_raw_entry *entry;
	struct kt_raw_player *player;

	if (!info->wrapped || kt_raw_units(info, info->stop_ticks) < KT_LIMIT_UNITS)
		return true;
	player = kt_raw_player_new(raw);
	if (!player)
		return false;
	do
		entry = kt_raw_next(player);
	while (entry && (kt_raw_is_name(entry) || entry->event == KT_CL_LINK_SPEED));
	if (entry)
		kt_raw_rebase(raw, entry->ticks);
	kt_raw_player_free(player);
	return true;
}

static bool play(struct converter *c, struct kt_raw *raw)
{
	struct kt_raw_player *player = follow_ring(raw) ? kt_raw_player_new(raw) : NULL;
	const struct kt_raw_entry *entry;

	if (!player)
		return false;
	kt_raw_player_keep_times(player);
	while ((entry = kt_raw_next(player))) {
		uint64_t time = kt_raw_units(c->info, entry->ticks);

		if (kt_raw_is_name(entry))
			on_name(c, entry, time);
		else
			on_event(c, entry, time);
	}
	kt_raw_player_free(player);
	return true;
}

/* Readers take the minute of the earliest date for the base, so it must be that. */
static uint64_t date_of(const struct kt_raw_info *info, const struct kt_raw_block *block)
{
	uint64_t us = block->header[KT_RAW_WORD_US] & KT_RAW_TIME_MASK;

	if (us < info->base_us || (!block->offset && us >= info->base_us + KT_MINUTE_US))
		return info->start_us < info->base_us ? info->base_us : info->start_us;
	return us;
}

static void put_words(struct kt_raw *raw, const struct kt_raw_block *block, FILE *out)
{
	uint64_t words[KT_RAW_BLOCK_WORDS];

	if (!kt_raw_read(raw, block->offset, words, sizeof(words)))
		return;
	for (unsigned int i = KT_RAW_WORD_START_TICKS; i < KT_RAW_BLOCK_WORDS; i++) {
		if (words[i])
			fprintf(out, "# [%u.%04u] %016" PRIx64 "\n", block->number, i, words[i]);
	}
}

static void put_header(struct kt_raw *raw, const struct kt_raw_options *options, FILE *out)
{
	const struct kt_raw_info *info = kt_raw_info(raw);

	kt_comment_version(out);
	if (options->verbose) {
		fprintf(out, "# file version %u, %zu blocks%s\n", info->version, info->block_count,
			info->wrapped ? ", wrapped" : "");
		fprintf(out, "# start %" PRIu64 " ticks, %" PRIu64 " us\n", info->start_ticks,
			info->start_us);
		fprintf(out, "# stop %" PRIu64 " ticks, %" PRIu64 " us; %.4f ticks a microsecond\n",
			info->stop_ticks, info->stop_us, 1 / info->us_per_tick);
	}
	for (size_t i = 0; i < info->block_count; i++) {
		const struct kt_raw_block *block = &info->blocks[i];

		fprintf(out, "# [0] %016" PRIx64 " cpu %02x block %u\n",
			block->header[KT_RAW_WORD_TICKS], block->cpu, block->number);
		kt_comment_block(out, (int64_t)date_of(info, block), block->cpu, block->flags,
				 block->number);
		if (options->hex)
			put_words(raw, block, out);
	}
}

static int convert(struct converter *c, struct kt_raw *raw, const struct kt_raw_options *options,
		   FILE *out)
{
	if (!play(c, raw) || !kt_sorter_close(c->sorter))
		return KT_EXIT_FAILED;
	put_header(raw, options, out);
	if (!kt_sorter_write(c->sorter, out))
		return KT_EXIT_FAILED;
	kt_comment_totals(out, c->info->flags,
			  c->first_time < c->last_time ? c->first_time : c->last_time,
			  c->last_time);
	if (c->dropped)
		kt_say("%s: left out %s events that lie %d s or more after the minute in which it "
		       "starts, which event text cannot reach; use 'kutrace html' or 'kutrace summary', "
		       "which have no such limit",
		       c->info->path, KT_COUNT(c->dropped), KT_LIMIT_SECONDS);
	kt_say("%s events", KT_COUNT(c->events));
	return c->info->faults || c->dropped ? KT_EXIT_FAILED : KT_EXIT_DONE;
}

int kt_raw_to_events(struct kt_raw *raw, const struct kt_raw_options *options, FILE *out)
{
	struct converter *c = calloc(1, sizeof(*c));
	struct kt_sorter *sorter = kt_sorter_new();
	int status = KT_EXIT_FAILED;

	if (c && sorter) {
		kt_raw_keep_blocks(raw, options->max_blocks);
		c->info = kt_raw_info(raw);
		c->sorter = sorter;
		c->slow_clock = raw->stray_bit;
		c->first_time = UINT64_MAX;
		c->words.raw = raw;
		status = convert(c, raw, options, out);
	} else {
		kt_say("out of memory");
	}
	kt_sorter_free(sorter);
	free(c);
	return status;
}
