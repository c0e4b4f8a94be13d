// SPDX-License-Identifier: BSD-3-Clause
/* Infers a rank's steps from the collectives that it repeats. */
#include "postproc/job/inquiry.h"

/* A count that all of the loop's operations are a multiple of is the steps', if it is this high. */
#define LEAST_COMMON_COUNT 3

struct recurrence {
	size_t count;
	size_t first;
	size_t last;
};

static size_t common_divisor(size_t a, size_t b)
{
	while (b) {
		size_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* The loop's rarest operation comes once in a step, or in every @stride-th of its turns. */
struct loop {
	uint32_t anchor;
	size_t stride;
	size_t lead; /* the parts in a step before the anchor's first */
};

static struct loop find_loop(const struct kt_digest_rank *rank, struct recurrence *seen)
{
	struct loop loop = { .anchor = KT_JOB_NONE };
	size_t begin = SIZE_MAX, common = 0;

	for (size_t i = 0; i < rank->parts.count; i++) {
		struct recurrence *own = &seen[rank->parts.items[i].operation];

		if (!own->count++)
			own->first = i;
		own->last = i;
	}
	/* Two may be a barrier at either end of the program, so they count only if nothing has more. */
	for (size_t least = LEAST_COMMON_COUNT; least >= 2 && !common; least--) {
		for (size_t i = 0; i < rank->operations.count; i++) {
			if (seen[i].count < least ||
			    2 * (seen[i].last - seen[i].first) + 2 < rank->parts.count)
				continue;
			common = common_divisor(common, seen[i].count);
			begin = seen[i].first < begin ? seen[i].first : begin;
			if (loop.anchor == KT_JOB_NONE || seen[i].count < seen[loop.anchor].count)
				loop.anchor = i;
		}
	}
	if (common) {
		loop.stride = common >= LEAST_COMMON_COUNT ? seen[loop.anchor].count / common : 1;
		loop.lead = seen[loop.anchor].first - begin;
	}
	return loop;
}

static void begin_step(struct kt_inquiry *inquiry, struct kt_digest_rank *rank, size_t at)
{
	const struct kt_part *part = &rank->parts.items[at];
	int64_t begin_ns = at ? kt_min_ns(part[-1].leave_ns, part->arrive_ns) : part->arrive_ns;

	inquiry->out_of_memory |= !kt_append(
		rank->marks, (struct kt_step_mark){ KT_JOB_UNKNOWN, begin_ns, begin_ns });
	rank->parts.items[at].step = rank->marks.count - 1;
}

void kt_infer_steps(struct kt_inquiry *inquiry, struct kt_digest_rank *rank)
{
	struct recurrence *seen = kt_job_calloc(inquiry, rank->operations.count, sizeof(*seen));
	size_t turns = 0, earliest = 0, begin = 0, period = 0;
	uint32_t step = KT_JOB_NONE;
	struct loop loop;

	if (!seen)
		return;
	loop = find_loop(rank, seen);
	free(seen);
	for (size_t i = 0; loop.stride && i < rank->parts.count; i++) {
		if (rank->parts.items[i].operation != loop.anchor)
			continue;
		if (!(turns++ % loop.stride)) {
			size_t at = i > earliest + loop.lead ? i - loop.lead : earliest;

			period = at - begin;
			begin = at;
			begin_step(inquiry, rank, begin);
		}
		earliest = i + 1;
	}
	/* A hang, or the end of the trace, may have cut a last step off before its anchor. */
	if (period && begin + period >= earliest && begin + period < rank->parts.count &&
	    rank->parts.items[begin + period].operation == rank->parts.items[begin].operation)
		begin_step(inquiry, rank, begin + period);
	if (inquiry->out_of_memory)
		return;
	kt_each(part, rank->parts) {
		step = part->step = part->step == KT_JOB_NONE ? step : part->step;
		if (step != KT_JOB_NONE)
			rank->marks.items[step].end_ns =
				kt_max_ns(rank->marks.items[step].end_ns, part->leave_ns);
	}
}
