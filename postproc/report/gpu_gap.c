// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/gpu_gap.h"

#include "base/array.h"

static bool outranks(const struct kt_gap *a, const struct kt_gap *b)
{
	if (kt_length_ns(a->when) != kt_length_ns(b->when))
		return kt_length_ns(a->when) > kt_length_ns(b->when);
	if (a->when.start != b->when.start)
		return a->when.start < b->when.start;
	return a->next.stream->device->number < b->next.stream->device->number;
}

int kt_gap_largest_first(const void *left, const void *right)
{
	const struct kt_gap *a = *(struct kt_gap *const *)left, *b = *(struct kt_gap *const *)right;

	return outranks(b, a) - outranks(a, b);
}

static void replace_smallest(struct kt_gaps *gaps, const struct kt_gap *gap)
{
	size_t at = 0, child;

	for (; (child = 2 * at + 1) < gaps->count; at = child) {
		if (child + 1 < gaps->count &&
		    outranks(&gaps->items[child], &gaps->items[child + 1]))
			child++;
		if (!outranks(gap, &gaps->items[child]))
			break;
		gaps->items[at] = gaps->items[child];
	}
	gaps->items[at] = *gap;
}

bool kt_gaps_offer(struct kt_gaps *gaps, const struct kt_gap *gap, size_t most)
{
	size_t at = gaps->count;

	if (gaps->count == most) {
		if (most && outranks(gap, &gaps->items[0]))
			replace_smallest(gaps, gap);
		return true;
	}
	if (!kt_reserve(gaps->items, gaps->room, gaps->count + 1))
		return false;
	for (; at && outranks(&gaps->items[(at - 1) / 2], gap); at = (at - 1) / 2)
		gaps->items[at] = gaps->items[(at - 1) / 2];
	gaps->items[at] = *gap;
	gaps->count++;
	return true;
}

void kt_gaps_free(struct kt_gaps *gaps)
{
	for (size_t i = 0; i < gaps->count; i++)
		free(gaps->items[i].causes);
	free(gaps->items);
}

struct kt_gpu_stretch kt_gap_before_launch(const struct kt_gap *gap)
{
	const struct kt_gpu_call *launch = &gap->next.call;
	struct kt_gpu_stretch part = gap->when;

	if (launch->thread)
		part.end = kt_min_ns(part.end, launch->return_ns);
	return part;
}

/* Threads of one name are one cause, so that a pool of them is not lost in small change. */
static bool is_same_cause(const struct kt_gpu_cause *a, const struct kt_gpu_cause *b)
{
	return a->kind == b->kind && a->api == b->api && a->reason == b->reason &&
	       !strcmp(a->by, b->by) && (*a->by || a->holder == b->holder);
}

bool kt_gap_charge(struct kt_gap *gap, const struct kt_gpu_cause *cause, uint64_t ns)
{
	if (!ns)
		return true;
	for (size_t i = 0; i < gap->cause_count; i++) {
		struct kt_gpu_cause *known = &gap->causes[i];

		if (!is_same_cause(known, cause))
			continue;
		if (known->holder != cause->holder)
			known->holder = KT_MANY_HOLDERS;
		known->ns += ns;
		return true;
	}
	if (!kt_reserve(gap->causes, gap->cause_room, gap->cause_count + 1))
		return false;
	gap->causes[gap->cause_count] = *cause;
	gap->causes[gap->cause_count++].ns = ns;
	return true;
}

static int largest_cause_first(const void *left, const void *right)
{
	const struct kt_gpu_cause *a = left, *b = right;

	if (a->ns != b->ns)
		return a->ns > b->ns ? -1 : 1;
	if (a->kind != b->kind)
		return a->kind < b->kind ? -1 : 1;
	return strcmp(a->by, b->by);
}

bool kt_gap_finish(struct kt_gap *gap)
{
	uint64_t unknown_ns = kt_length_ns(kt_gap_before_launch(gap));
	uint64_t queued_ns = kt_length_ns(gap->when) - unknown_ns;

	for (size_t i = 0; i < gap->cause_count; i++)
		unknown_ns -= gap->causes[i].ns;
	if (!kt_gap_charge(gap, &(struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_UNKNOWN },
			   unknown_ns) ||
	    !kt_gap_charge(gap, &(struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_QUEUED }, queued_ns))
		return false;
	qsort(gap->causes, gap->cause_count, sizeof(*gap->causes), largest_cause_first);
	return true;
}
