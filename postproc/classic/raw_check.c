// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/classic/raw_check.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/message.h"
#include "base/text.h"
#include "postproc/classic/comments.h"
#include "postproc/classic/raw_internal.h"
#include "postproc/classic/raw_words.h"

#define MAX_PROBLEM_LINES 20
/* How far a time may lie outside the pairs, or a block's two clocks may differ. */
#define TOLERANCE_US 1e6
/* Besides one at each end of every thread, so many entries in 100 may go unmatched. */
#define UNMATCHED_PERCENT 5

enum family {
	CALLS,
	TRAPS,
	INTERRUPTS,
	SCHEDULER,
	FAMILIES
};

static const char *const family_names[FAMILIES] = { "system calls", "traps", "interrupts",
						    "scheduler runs" };

struct checker {
	const struct kt_raw_info *info;
	FILE *out;
	uint64_t problems;
	uint64_t events;
	uint64_t names;
	uint64_t outside;
	uint64_t first_ticks;
	uint64_t last_ticks;
	uint32_t cpu_count;
	uint32_t thread_count;
	uint64_t counts[KT_CL_EVENTS];
	uint64_t folded[KT_CL_EVENTS];
	bool never_returns[KT_CL_EVENTS];
	bool cpus[KT_RAW_CPUS];
	bool threads[KT_PIDS];
};

static __attribute__((format(printf, 2, 3))) void problem(struct checker *c, const char *format,
							  ...)
{
	va_list arguments;

	if (++c->problems > MAX_PROBLEM_LINES)
		return;
	fputs("problem: ", c->out);
	va_start(arguments, format);
	vfprintf(c->out, format, arguments);
	va_end(arguments);
	fputc('\n', c->out);
}

static double us_after_start(const struct kt_raw_info *info, uint64_t ticks)
{
	return (double)(int64_t)(ticks - info->start_ticks) * info->us_per_tick;
}

static void check_block(struct checker *c, const struct kt_raw_block *block,
			const struct kt_raw_check_options *options)
{
	const struct kt_raw_info *info = c->info;
	uint64_t us = block->header[KT_RAW_WORD_US] & KT_RAW_TIME_MASK;
	double skew_us = (double)(int64_t)(us - info->start_us) -
			 us_after_start(info, block->ticks);
	char date[KT_DATE_BYTES];

	if (options->verbose)
		fprintf(c->out, "block %u: cpu %u, flags %02x, opened %s\n", block->number,
			block->cpu, block->flags, kt_format_date((int64_t)us, date));
	if (options->hex)
		fprintf(c->out, "block %u: at %" PRIx64 ": %016" PRIx64 " %016" PRIx64 "\n",
			block->number, block->offset, block->header[0], block->header[1]);
	if ((block->flags ^ info->blocks[0].flags) & (KT_RAW_IPC | KT_RAW_LLC))
		problem(c, "block %u has flags %02x, and block 0 has %02x", block->number,
			block->flags, info->blocks[0].flags);
	if (skew_us > TOLERANCE_US || skew_us < -TOLERANCE_US)
		problem(c, "block %u has a date that is %.1f s off its counter", block->number,
			skew_us / 1e6);
}

static bool is_named(const struct kt_raw_entry *entry, const char *name)
{
	return entry->text_len == strlen(name) && !memcmp(entry->text, name, entry->text_len);
}

static void count(struct checker *c, const struct kt_raw_entry *entry)
{
	double us = us_after_start(c->info, entry->ticks);

	if (kt_raw_is_name(entry)) {
		c->names += !entry->from_header;
		if (is_named(entry, KT_RESCHEDULE_NAME) || is_named(entry, "exit") ||
		    is_named(entry, "exit_group") || is_named(entry, "rt_sigreturn"))
			c->never_returns[kt_raw_named_event(entry)] = true;
		return;
	}
	c->cpu_count += !c->cpus[entry->cpu];
	c->thread_count += entry->pid && !c->threads[entry->pid];
	c->cpus[entry->cpu] = c->threads[entry->pid] = true;
	if (entry->from_header)
		return;
	if (!c->events++)
		c->first_ticks = entry->ticks;
	c->last_ticks = entry->ticks;
	c->outside += us < -TOLERANCE_US ||
		      us > (double)(c->info->stop_us - c->info->start_us) + TOLERANCE_US;
	c->counts[entry->event]++;
	c->folded[entry->event] += entry->event >= KT_EV_TRAP && entry->fold_ticks;
}

static enum family family_of(uint32_t entry)
{
	if (entry == KT_EV_SCHED || entry == KT_CL_OLD_SCHED)
		return SCHEDULER;
	if (entry >= KT_EV_CALL)
		return CALLS;
	return entry >= KT_EV_IRQ ? INTERRUPTS : TRAPS;
}

static void check_family(struct checker *c, enum family family,
			 const struct kt_raw_check_options *options)
{
	uint64_t entries = 0, folded = 0, returns = 0, unmatched = 0;

	for (uint32_t event = KT_EV_TRAP; event < KT_CL_EVENTS; event++) {
		uint64_t open = c->counts[event] - c->folded[event], closed;

		if (!kt_is_entry(event) || family_of(event) != family)
			continue;
		closed = c->counts[event | KT_RETURN_BIT];
		entries += c->counts[event];
		folded += c->folded[event];
		returns += closed;
		if (!c->never_returns[event])
			unmatched += open > closed ? open - closed : closed - open;
	}
	fprintf(c->out, "%s: %s, with %s returns folded in and %s apart\n", family_names[family],
		KT_COUNT(entries), KT_COUNT(folded), KT_COUNT(returns));
	if (unmatched > 2ULL * (c->thread_count + c->cpu_count) + entries * UNMATCHED_PERCENT / 100)
		problem(c, "%s entries and returns of %s do not match; the kernel may lack a hook",
			KT_COUNT(unmatched), family_names[family]);
	if (entries)
		return;
	if (family == CALLS)
		problem(c, "there are no system calls; the kernel may lack a hook");
	else if (family == TRAPS && !options->faults_optional)
		problem(c, "there are no page faults; give -nopf if this kernel records none");
	else if (family != TRAPS)
		fprintf(c->out, "warning: there are no %s\n", family_names[family]);
}

static void check_entries(struct checker *c, const struct kt_raw_check_options *options)
{
	fprintf(c->out, "%s events and %s names, of %s threads on %u CPUs over %.3f s\n",
		KT_COUNT(c->events), KT_COUNT(c->names), KT_COUNT(c->thread_count), c->cpu_count,
		(double)(c->last_ticks - c->first_ticks) * c->info->us_per_tick / 1e6);
	for (enum family family = 0; family < FAMILIES; family++)
		check_family(c, family, options);
	fprintf(c->out, "context switches: %s\nwakeups: %s\n", KT_COUNT(c->counts[KT_EV_SWITCH]),
		KT_COUNT(c->counts[KT_EV_WAKEUP]));
	if (!c->names)
		problem(c,
			"there are no names; give kutrace_control 'init' before 'on', or use 'go'");
	if (c->outside)
		problem(c, "%s events lie more than a second outside the start and stop times",
			KT_COUNT(c->outside));
}

static bool check(struct checker *c, struct kt_raw *raw, const struct kt_raw_check_options *options)
{
	const struct kt_raw_info *info = c->info;
	struct kt_raw_player *player = kt_raw_player_new(raw);
	const struct kt_raw_entry *entry;
	char date[KT_DATE_BYTES];

	if (!player)
		return false;
	fprintf(c->out, "KUtrace file version %u, flags %02x%s, %zu blocks\n", info->version,
		info->flags, info->wrapped ? ", wrapped" : "", info->block_count);
	fprintf(c->out, "started %s, at %.3f ticks a microsecond\n",
		kt_format_date((int64_t)info->start_us, date), 1 / info->us_per_tick);
	for (size_t i = 0; i < info->block_count; i++)
		check_block(c, &info->blocks[i], options);
	while ((entry = kt_raw_next(player)))
		count(c, entry);
	kt_raw_player_free(player);
	check_entries(c, options);
	if (info->faults)
		problem(c, "the file is cut or damaged in %s place%s, named on standard error",
			KT_COUNT(info->faults), info->faults == 1 ? "" : "s");
	if (c->problems > MAX_PROBLEM_LINES)
		fprintf(c->out, "and %s more problems\n",
			KT_COUNT(c->problems - MAX_PROBLEM_LINES));
	return !c->problems;
}

bool kt_raw_check(struct kt_raw *raw, const struct kt_raw_check_options *options, FILE *out)
{
	struct checker *c = calloc(1, sizeof(*c));
	bool passed;

	if (!c) {
		kt_say("out of memory");
		return false;
	}
	c->info = kt_raw_info(raw);
	c->out = out;
	passed = check(c, raw, options);
	free(c);
	return passed;
}
