// SPDX-License-Identifier: BSD-3-Clause
/* Adds the summary of a later part of the trace to that of all before it. */
#include "postproc/report/summary.h"

#include "base/array.h"

static struct kt_summary *summary_of(struct kt_sink *sink)
{
	return container_of(sink, struct kt_summary, sink);
}

static void free_part(struct kt_sink *later)
{
	kt_summary_free(summary_of(later));
	free(summary_of(later));
}

static struct kt_sink *make_part(struct kt_trace *part)
{
	const struct kt_trace_info *info = kt_trace_info(part);
	struct kt_summary *later = malloc(sizeof(*later));

	if (!later || !kt_summary_init(later, part)) {
		free(later);
		return NULL;
	}
	for (uint32_t i = 0; i < info->cpus; i++)
		kt_condition_carry_on(&later->cpus[i].condition, info->begin_ns);
	return &later->sink;
}

static void add_times(struct kt_times *times, const struct kt_times *later)
{
	for (int kind = 0; kind < KT_KINDS; kind++)
		times->ns[kind] += later->ns[kind];
}

static void add_thread(struct kt_summary *summary, struct kt_thread_summary *thread,
		       const struct kt_thread_summary *later)
{
	uint64_t major_across =
		kt_earlier(later->faults.major_unbegun, thread->faults.all - thread->faults.major);

	add_times(&thread->times, &later->times);
	summary->out_of_memory |= !kt_tally_add_all(&thread->calls, &later->calls);
	thread->call_count += later->call_count;
	thread->faults.all += later->faults.all;
	thread->faults.major += later->faults.major + major_across;
	summary->faults.major += major_across;
	thread->reclaim_ns += later->reclaim_ns;
	thread->compaction_ns += later->compaction_ns;
	thread->voluntary_switches += later->voluntary_switches;
	thread->involuntary_switches += later->involuntary_switches;
}

static void succeed(struct kt_sink *sink, struct kt_thread *earlier, struct kt_thread *later)
{
	struct kt_thread_summary *kept = earlier->data, *added = later->data;

	if (!kept)
		return;
	if (added) {
		add_thread(summary_of(sink), kept, added);
		added->thread = NULL;
	}
	kept->thread = later;
	later->data = kept;
}

/* Leaves @later only those that were added to an earlier one. */
static void take_new_threads(struct kt_summary *summary, struct kt_summary *later)
{
	size_t left = 0;

	if (!kt_reserve(summary->threads, summary->thread_room,
			summary->thread_count + later->thread_count)) {
		/* The machine's threads will point to what is freed. */
		summary->sink = (struct kt_sink){ 0 };
		summary->out_of_memory = true;
		return;
	}
	for (size_t i = 0; i < later->thread_count; i++) {
		if (later->threads[i]->thread)
			summary->threads[summary->thread_count++] = later->threads[i];
		else
			later->threads[left++] = later->threads[i];
	}
	later->thread_count = left;
}

static void add_part(struct kt_sink *sink, struct kt_sink *later_sink)
{
	struct kt_summary *summary = summary_of(sink), *later = summary_of(later_sink);

	for (uint32_t i = 0; i < kt_trace_info(summary->trace)->cpus; i++) {
		struct kt_cpu_summary *cpu = &summary->cpus[i];

		add_times(&cpu->times, &later->cpus[i].times);
		kt_condition_add(&cpu->condition, &later->cpus[i].condition);
		summary->out_of_memory |= !kt_tally_add_all(&cpu->entries, &later->cpus[i].entries);
	}
	take_new_threads(summary, later);
	summary->out_of_memory |= later->out_of_memory ||
				  !kt_tally_add_all(&summary->totals, &later->totals);
	summary->faults.all += later->faults.all;
	summary->faults.major += later->faults.major;
	summary->switches += later->switches;
	summary->marks += later->marks;
	summary->has_steal |= later->has_steal;
	summary->has_ioctls |= later->has_ioctls;
}

const struct kt_part_ops kt_summary_part_ops = { make_part, succeed, add_part, free_part };
