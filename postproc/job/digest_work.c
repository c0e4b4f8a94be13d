// SPDX-License-Identifier: BSD-3-Clause
/* Finds how far a rank's GPU went on computing while it was inside a collective. */
#include "postproc/job/reading.h"

/* Kernels that follow each other this closely are kept as one span. */
#define LEAST_PAUSE_NS 10000
/* Of a longer stay only the end is looked at, so that the work stays linear. */
#define MOST_SPANS 4096

static bool extend(struct kt_work_span *span, const struct kt_work_span *next)
{
	if (next->process != span->process || next->begin_ns < span->begin_ns ||
	    next->begin_ns > span->end_ns + LEAST_PAUSE_NS)
		return false;
	span->end_ns = kt_max_ns(span->end_ns, next->end_ns);
	return true;
}

void kt_read_work(struct kt_reading *reading, const struct kt_gpu_run *run)
{
	struct kt_work_span span = { run->stream->process->index, run->start.ns, run->end.ns };

	if (!run->work || run->work->kind != KT_GPU_KERNEL || (run->flags & KT_RUN_END_ESTIMATED))
		return;
	/* It may have spent that time waiting for the collective. */
	if ((run->flags & KT_RUN_START_ESTIMATED) || span.begin_ns > span.end_ns)
		span.begin_ns = span.end_ns;
	if (!reading->work.count || !extend(&reading->work.items[reading->work.count - 1], &span))
		reading->out_of_memory |= !kt_append(reading->work, span);
}

static int compare_spans(const void *left, const void *right)
{
	const struct kt_work_span *a = left, *b = right;

	return kt_order(a->process, b->process) ?: kt_order(a->begin_ns, b->begin_ns);
}

static int64_t longest_pause(const struct kt_reading *reading, const struct kt_sighting *sighting)
{
	const struct kt_part *part = &sighting->part;
	const struct kt_work_span key = { sighting->process->index, part->leave_ns, 0 };
	const struct kt_work_span *spans = reading->work.items;
	size_t at = kt_count_before(&key, spans, reading->work.count, sizeof(key), compare_spans);
	int64_t until_ns = part->leave_ns, longest_ns = 0;

	for (size_t seen = 0;
	     at-- && spans[at].process == key.process && spans[at].end_ns > part->arrive_ns;
	     seen++) {
		if (seen == MOST_SPANS)
			return longest_ns;
		longest_ns = kt_max_ns(longest_ns, until_ns - spans[at].end_ns);
		until_ns = spans[at].begin_ns;
	}
	return kt_max_ns(longest_ns, until_ns - part->arrive_ns);
}

void kt_settle_work(struct kt_reading *reading)
{
	struct kt_work_span *spans = reading->work.items;
	size_t kept = 0;

	kt_sort(spans, reading->work.count, compare_spans);
	kt_each(span, reading->work)
		if (!kept || !extend(&spans[kept - 1], span))
			spans[kept++] = *span;
	reading->work.count = kept;
	kt_each(sighting, reading->sightings) {
		struct kt_part *part = &sighting->part;

		if ((part->flags & KT_PART_QUEUED) && !(part->flags & KT_PART_UNTIMED))
			part->busy_ns = kt_min_ns(part->leave_ns - part->arrive_ns -
							  longest_pause(reading, sighting),
						  UINT32_MAX);
	}
}
