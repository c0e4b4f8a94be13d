// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/gpu_causes.h"

#include "base/array.h"
#include "postproc/report/gpu_launcher.h"
#include "postproc/report/gpu_replay.h"

struct launchers {
	struct kt_gap **gaps; /* those with a launcher, by launcher and then by start */
	size_t gap_count;
	struct kt_launcher *items;
	size_t count;
	size_t room;
};

static int by_launcher_and_start(const void *left, const void *right)
{
	const struct kt_gap *a = *(struct kt_gap *const *)left, *b = *(struct kt_gap *const *)right;

	if (a->next.call.thread != b->next.call.thread)
		return a->next.call.thread->index < b->next.call.thread->index ? -1 : 1;
	return a->when.start < b->when.start ? -1 : a->when.start > b->when.start;
}

static bool add_launcher(struct kt_gpu_report *report, struct launchers *all, struct kt_gap **gaps)
{
	const struct kt_gpu_thread *thread = gaps[0]->next.call.thread;
	const struct kt_call_range *range = &report->call_ranges.items[thread->index];

	if (!kt_reserve(all->items, all->room, all->count + 1))
		return false;
	all->items[all->count++] = (struct kt_launcher){
		.report = report,
		.thread = thread,
		.gaps = gaps,
		.calls = { .tape = &report->calls, .next = range->first, .end = range->end },
	};
	return true;
}

static bool find_launchers(struct kt_gpu_report *report, struct launchers *all)
{
	all->gaps = calloc(report->gaps.count + 1, sizeof(struct kt_gap *));
	if (!all->gaps)
		return false;
	for (size_t i = 0; i < report->gaps.count; i++)
		if (report->gaps.items[i]->next.call.thread)
			all->gaps[all->gap_count++] = report->gaps.items[i];
	qsort(all->gaps, all->gap_count, sizeof(struct kt_gap *), by_launcher_and_start);
	for (size_t i = 0; i < all->gap_count; i++) {
		bool known = i &&
			     all->gaps[i]->next.call.thread == all->gaps[i - 1]->next.call.thread;

		if (!known && !add_launcher(report, all, &all->gaps[i]))
			return false;
		all->items[all->count - 1].gap_count++;
	}
	return true;
}

static void offer_mark(struct kt_launcher *launcher, const struct kt_host_interval *mark)
{
	size_t *first = &launcher->gaps_before_mark;

	while (*first < launcher->gap_count && launcher->gaps[*first]->when.end <= mark->when.start)
		++*first;
	for (size_t i = *first; i < launcher->gap_count; i++) {
		struct kt_gap *gap = launcher->gaps[i];

		if (gap->when.start >= mark->when.end)
			break;
		if (2 * kt_length_ns(kt_overlap(mark->when, kt_gap_before_launch(gap))) <=
		    kt_length_ns(gap->when))
			continue;
		if (!gap->mark || kt_length_ns(mark->when) < gap->mark_ns) {
			gap->mark = mark->text;
			gap->mark_ns = kt_length_ns(mark->when);
		}
	}
}

static void find_marks(struct kt_gpu_report *report, struct launchers *all)
{
	struct kt_tape_reader marks = { .tape = &report->marks, .end = report->marks.count };
	struct kt_host_interval mark;

	while (kt_tape_read(&marks, &mark))
		for (size_t i = 0; i < all->count; i++)
			if (all->items[i].thread == mark.thread)
				offer_mark(&all->items[i], &mark);
}

static bool follow(struct kt_gpu_report *report, struct launchers *all)
{
	find_marks(report, all);
	if (!kt_gpu_replay(report, all->items, all->count))
		return false;
	/* What the kernel's events did not tell, the CUDA calls may. */
	for (size_t i = 0; i < all->count; i++)
		kt_launcher_charge_by_call(&all->items[i], report->window,
					   &(struct kt_gpu_cause){ .kind = KT_GPU_CAUSE_UNKNOWN });
	for (size_t i = 0; i < report->gaps.count; i++)
		if (!kt_gap_finish(report->gaps.items[i]))
			report->out_of_memory = true;
	return !report->calls.failed && !report->marks.failed;
}

bool kt_gpu_find_causes(struct kt_gpu_report *report)
{
	struct launchers all = { 0 };
	bool done;

	if (!find_launchers(report, &all))
		report->out_of_memory = true;
	done = !report->out_of_memory && follow(report, &all);
	free(all.items);
	free(all.gaps);
	return done && !report->out_of_memory;
}
