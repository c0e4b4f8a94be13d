// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/summary.h"

#include "base/array.h"
#include "base/message.h"

#define UNTALLIED_KINDS (~((KT_KIND_BIT(KT_SCHED) - 1) | KT_IOCTL_KINDS | KT_MEMORY_KINDS))

static struct kt_thread_summary *add_thread(struct kt_summary *summary, struct kt_thread *thread)
{
	struct kt_thread_summary *own = calloc(1, sizeof(*own));

	if (!own ||
	    !kt_reserve(summary->threads, summary->thread_room, summary->thread_count + 1)) {
		summary->out_of_memory = true;
		free(own);
		return NULL;
	}
	own->thread = thread;
	thread->data = own;
	summary->threads[summary->thread_count++] = own;
	return own;
}

/* NULL for an idle or unknown thread. */
static inline struct kt_thread_summary *summary_of(struct kt_summary *summary,
						   struct kt_thread *thread)
{
	if (!thread || !thread->task.tid)
		return NULL;
	return thread->data ? thread->data : add_thread(summary, thread);
}

static inline void tally(struct kt_summary *summary, struct kt_tally *into, enum kt_kind kind,
			 uint32_t id, uint64_t count, uint64_t time_ns)
{
	if (!kt_tally_add(into, kt_tally_key(kind, id), count, time_ns))
		summary->out_of_memory = true;
}

static void add_gain(struct kt_summary *summary, const struct kt_span *span,
		     struct kt_thread_summary *thread)
{
	summary->has_counters = true;
	kt_counters_add(&summary->cpus[span->cpu].counters, span);
	if (thread)
		kt_counters_add(&thread->counters, span);
}

static void add_span(struct kt_sink *sink, const struct kt_span *span)
{
	struct kt_summary *summary = container_of(sink, struct kt_summary, sink);
	struct kt_thread_summary *thread = summary_of(summary, span->thread);
	enum kt_kind kind = span->kind < KT_USER ? KT_KERNEL : span->kind;
	uint64_t ns = span->end - span->start;

	if (span->cpu != KT_NO_CPU) {
		summary->cpus[span->cpu].times.ns[kind] += ns;
		kt_condition_span(&summary->cpus[span->cpu].condition, span);
	}
	if (thread)
		thread->times.ns[kind] += ns;
	if (span->gain)
		add_gain(summary, span, thread);
	if (KT_KIND_BIT(span->kind) & UNTALLIED_KINDS)
		return;
	tally(summary, &summary->totals, span->kind, span->id, 0, ns);
	if (thread && span->kind == KT_RECLAIM)
		thread->reclaim_ns += ns;
	if (thread && span->kind == KT_COMPACTION)
		thread->compaction_ns += ns;
}

static void add_entry(struct kt_summary *summary, const struct kt_event *event,
		      struct kt_thread_summary *thread)
{
	bool call = KT_KIND_BIT(event->kind) & KT_CALL_KINDS;

	if (thread && call) {
		tally(summary, &thread->calls, event->kind, event->id, 1, 0);
		thread->call_count++;
		return;
	}
	tally(summary, call ? &summary->totals : &summary->cpus[event->cpu].entries, event->kind,
	      event->id, 1, 0);
	if (event->kind != KT_TRAP || event->id != KT_TRAP_PAGE_FAULT)
		return;
	summary->faults.all++;
	if (thread)
		thread->faults.all++;
}

/* One that began before the window is in no count. */
static void add_major_fault(struct kt_summary *summary, struct kt_thread_summary *thread)
{
	if (!thread)
		return;
	if (thread->faults.major == thread->faults.all) {
		thread->faults.major_unbegun++;
		return;
	}
	thread->faults.major++;
	summary->faults.major++;
}

static void add_point(struct kt_summary *summary, const struct kt_event *event)
{
	const struct kt_machine *m = kt_trace_machine(summary->trace);
	uint32_t cpu = event->id == KT_EV_FREQUENCY ? kt_frequency_cpu(event) : event->cpu;

	summary->has_steal |= event->id == KT_EV_STEAL;
	if (cpu < m->cpu_count)
		kt_condition_point(&summary->cpus[cpu].condition, event, !kt_machine_top(m, cpu));
}

static void add_event(struct kt_sink *sink, const struct kt_event *event, struct kt_thread *running)
{
	struct kt_summary *summary = container_of(sink, struct kt_summary, sink);
	struct kt_thread_summary *thread;

	if (event->type == KT_ENTER && event->kind < KT_SCHED) {
		add_entry(summary, event, summary_of(summary, running));
	} else if (event->type == KT_ENTER && !(KT_KIND_BIT(event->kind) & UNTALLIED_KINDS)) {
		tally(summary, &summary->totals, event->kind, event->id, 1, 0);
		summary->has_ioctls |= event->kind == KT_IOCTL;
	} else if (kt_event_ends_major_fault(event)) {
		add_major_fault(summary, summary_of(summary, running));
	} else if (event->type == KT_POINT) {
		add_point(summary, event);
	} else if (event->type == KT_MARK) {
		summary->marks++;
	} else if (event->type == KT_SWITCH) {
		thread = summary_of(summary, running);
		summary->switches++;
		if (thread && event->arg & KT_SWITCH_UNTOLD)
			thread->untold_switches++;
		else if (thread && event->arg & KT_SWITCH_BLOCKED)
			thread->voluntary_switches++;
		else if (thread)
			thread->involuntary_switches++;
	}
}

/* Returns the time that they took. */
static uint64_t add_like_trips(struct kt_summary *summary, const struct kt_span *stretch,
			       struct kt_thread_summary *thread, uint32_t call)
{
	struct kt_trip_sum sum = summary->trip_sums[call];

	summary->trip_sums[call] = (struct kt_trip_sum){ 0 };
	if (call == KT_TRIP_FAULT) {
		tally(summary, &summary->cpus[stretch->cpu].entries, KT_TRAP, KT_TRAP_PAGE_FAULT,
		      sum.count, sum.ns);
		summary->faults.all += sum.count;
		thread->faults.all += sum.count;
	} else {
		tally(summary, &thread->calls, KT_CALL, call, sum.count, sum.ns);
		thread->call_count += sum.count;
	}
	return sum.ns;
}

static void add_trips(struct kt_sink *sink, const struct kt_span *stretch,
		      const struct kt_trip *trips, uint32_t count)
{
	struct kt_summary *summary = container_of(sink, struct kt_summary, sink);
	struct kt_thread_summary *thread = summary_of(summary, stretch->thread);
	struct kt_cpu_summary *cpu = &summary->cpus[stretch->cpu];
	uint16_t calls[ARRAY_SIZE(summary->trip_sums)], *seen = calls;
	uint64_t kernel_ns = 0, user_ns;

	if (!thread)
		return;
	for (const struct kt_trip *trip = trips; trip < trips + count; trip++) {
		struct kt_trip_sum *sum = &summary->trip_sums[trip->call];

		if (!sum->count++)
			*seen++ = trip->call;
		sum->ns += trip->end - trip->start;
	}
	while (seen > calls)
		kernel_ns += add_like_trips(summary, stretch, thread, *--seen);
	user_ns = stretch->end - stretch->start - kernel_ns;
	cpu->times.ns[KT_KERNEL] += kernel_ns;
	cpu->times.ns[KT_USER] += user_ns;
	thread->times.ns[KT_KERNEL] += kernel_ns;
	thread->times.ns[KT_USER] += user_ns;
	kt_condition_span(&cpu->condition, stretch);
}

static int busiest_first(const void *left, const void *right)
{
	const struct kt_thread_summary *a = *(struct kt_thread_summary *const *)left;
	const struct kt_thread_summary *b = *(struct kt_thread_summary *const *)right;

	if (kt_on_cpu_ns(&a->times) != kt_on_cpu_ns(&b->times))
		return kt_on_cpu_ns(&a->times) > kt_on_cpu_ns(&b->times) ? -1 : 1;
	if (a->thread->task.tid != b->thread->task.tid)
		return a->thread->task.tid < b->thread->task.tid ? -1 : 1;
	return a->thread->index < b->thread->index ? -1 : 1;
}

/* While playing, what a thread's or a CPU's tally has is left out of the totals. */
static bool complete_totals(struct kt_summary *summary)
{
	for (uint32_t i = 0; i < kt_trace_info(summary->trace)->cpus; i++)
		if (!kt_tally_add_all(&summary->totals, &summary->cpus[i].entries))
			return false;
	for (size_t i = 0; i < summary->thread_count; i++)
		if (!kt_tally_add_all(&summary->totals, &summary->threads[i]->calls))
			return false;
	return true;
}

bool kt_summary_init(struct kt_summary *summary, struct kt_trace *trace)
{
	*summary = (struct kt_summary){
		.sink = { .span = add_span, .event = add_event, .trips = add_trips },
		.trace = trace,
		.cpus = calloc(kt_trace_info(trace)->cpus + 1, sizeof(*summary->cpus)),
	};
	return summary->cpus;
}

bool kt_summary_make(struct kt_summary *summary, struct kt_trace *trace)
{
	if (kt_summary_init(summary, trace) &&
	    kt_trace_play_in_parts(trace, &summary->sink, &kt_summary_part_ops))
		return false;
	if (!summary->cpus || summary->out_of_memory || !complete_totals(summary)) {
		kt_say("out of memory");
		return false;
	}
	for (uint32_t i = 0; i < kt_trace_info(trace)->cpus; i++)
		kt_condition_finish(&summary->cpus[i].condition, kt_trace_info(trace)->end_ns);
	if (summary->thread_count)
		qsort(summary->threads, summary->thread_count, sizeof(struct kt_thread_summary *),
		      busiest_first);
	return true;
}

void kt_summary_free(struct kt_summary *summary)
{
	for (uint32_t i = 0; summary->cpus && i < kt_trace_info(summary->trace)->cpus; i++)
		kt_tally_free(&summary->cpus[i].entries);
	for (size_t i = 0; i < summary->thread_count; i++) {
		kt_tally_free(&summary->threads[i]->calls);
		free(summary->threads[i]);
	}
	kt_tally_free(&summary->totals);
	free(summary->threads);
	free(summary->cpus);
}
