// SPDX-License-Identifier: BSD-3-Clause
/* Feeds a trace's slices to the span builder, and keeps its accounts. */
#include "postproc/read/internal.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/jobs.h"
#include "base/message.h"
#include "base/progress.h"
#include "base/text.h"
#include "format/classes.h"
#include "postproc/limits.h"

static void account_for_slice(struct kt_trace *trace)
{
	const struct kt_slice *slice = &trace->player.slice;
	const struct kt_slice_chunk *description = &slice->description;
	struct kt_index_entry entry = { slice->offset, description->begin, description->end };
	struct kt_trace_info *info = &trace->info;

	info->gap_ns = trace->player.gap_ns;
	kt_digest_entry(&trace->slices_digest, &entry);
	info->end_ns = kt_ticks_to_ns(&trace->basis, description->end);
	info->slices++;
	info->lost.full += description->lost.full;
	info->lost.nmi += description->lost.nmi;
	info->lost.marks += description->lost.marks;
	info->lost_known &= slice->described;
	for (size_t i = 0; i < slice->block_count; i++)
		info->words += slice->blocks[i].block->header.words;
}

bool kt_trace_may_visit(struct kt_trace *trace, uint64_t count)
{
	trace->machine->visits += count;
	return trace->machine->visits <= KT_FREE_VISITS + KT_VISITS_PER_BYTE * trace->chunks.offset;
}

static bool must_stop(struct kt_trace *trace)
{
	if (trace->refused || trace->machine->out_of_memory)
		return true;
	/* The whole says why, if it too must stop. */
	if (trace->is_part) {
		trace->refused = trace->chunks.faults || !kt_trace_may_visit(trace, 0) ||
				 trace->machine->thread_count > KT_MAX_TRACE_THREADS / KT_MOST_JOBS;
		return trace->refused;
	}
	if (trace->machine->thread_count > KT_MAX_TRACE_THREADS)
		kt_say("%s has more than the limit of %s threads; record or stream it in shorter parts",
		       trace->info.path, KT_COUNT(KT_MAX_TRACE_THREADS));
	else if (!kt_trace_may_visit(trace, 0))
		kt_say("%s is past the limit on work for a file of its size: it restates all its threads or CPUs far more often than any recording; record again",
		       trace->info.path);
	else
		return false;
	trace->refused = true;
	return true;
}

static void convert_times(const struct kt_basis *restrict basis, struct kt_trip *restrict trips,
			  uint32_t count)
{
	for (struct kt_trip *trip = trips; trip < trips + count; trip++) {
		trip->start = kt_ticks_to_ns(basis, trip->start);
		trip->end = kt_ticks_to_ns(basis, trip->end);
	}
}

/* Returns false if the next event does not begin a trip. */
static bool play_trips(struct kt_trace *trace)
{
	struct kt_merge *merge = &trace->player.merge;
	const struct kt_event *entry = kt_merge_peek_entry(merge);
	struct kt_trip *trips = trace->trips;
	const struct kt_basis *basis = &trace->basis;
	uint32_t cpu, count;

	if (!entry)
		return false;
	cpu = entry->cpu;
	if (!kt_machine_allows_trips(trace->machine, cpu, kt_ticks_to_ns(basis, entry->time)))
		return false;
	count = kt_merge_take_trips(merge, trace->player.slice.description.end, trips,
				    ARRAY_SIZE(trace->trips));
	if (!count)
		return false;
	convert_times(basis, trips, count);
	kt_machine_take_trips(trace->machine, cpu, trips, count);
	trace->info.events += 2ULL * count;
	return true;
}

void kt_trace_play_slice(struct kt_trace *trace)
{
	/* Such a file does not say which classes were on as it began, but their events do. */
	bool classes_may_change = trace->basis.session_flags & KT_SESSION_CLASSES_CHANGED;
	const struct kt_sink *sink = trace->machine->sink;
	bool takes_trips = sink && sink->trips && !classes_may_change;
	uint64_t end = trace->player.slice.description.end;
	struct kt_event event;

	kt_player_start(&trace->player, trace->machine, &trace->basis);
	for (;;) {
		if (takes_trips && play_trips(trace))
			continue;
		if (!kt_merge_next(&trace->player.merge, end, &event))
			break;
		event.time = kt_ticks_to_ns(&trace->basis, event.time);
		if (event.type == KT_POINT && event.id == KT_EV_GPU)
			kt_packets_from_event(trace, &event);
		else
			trace->info.events += kt_event_counts(&event);
		if (event.type == KT_POINT)
			kt_notes_take_point(trace, &event);
		if (classes_may_change)
			trace->info.classes_on |= kt_class_of(&event);
		kt_machine_step(trace->machine, &event);
		if (event.type > KT_LEAVE && must_stop(trace))
			return;
	}
	account_for_slice(trace);
}

void kt_trace_play_on(struct kt_trace *trace)
{
	while (!must_stop(trace) && kt_trace_next_slice(trace))
		kt_trace_play_slice(trace);
}

uint64_t kt_trace_malformed_records(const struct kt_trace *trace)
{
	uint64_t malformed = 0;

	for (uint32_t i = 0; i < trace->player.merge.lane_count; i++)
		malformed += trace->player.merge.lanes[i].decoder.malformed;
	return malformed;
}

static void close_accounts(struct kt_trace *trace)
{
	struct kt_chunks *chunks = &trace->chunks;
	uint64_t malformed = kt_trace_malformed_records(trace);

	for (uint32_t i = 0; i < trace->player.merge.lane_count; i++)
		trace->machine->anomalies.backward_times +=
			trace->player.merge.lanes[i].decoder.backward;
	if (malformed)
		kt_chunks_fault(chunks, "%" PRIu64 " records have a wrong length; skipped them",
				malformed);
	if (trace->basis.cpus && trace->session.stop.ticks)
		kt_notes_take_clocks(trace, &trace->session.stop);
	kt_names_sort(trace);
	if (!trace->ended) {
		trace->info.lost_known = false;
		kt_chunks_fault_no_end(chunks);
	}
	if (trace->has_provenance)
		trace->info.events = trace->provenance.events + trace->info.gpu_markers +
				     trace->info.collectives;
	trace->info.faults = chunks->faults;
	trace->info.first_fault = chunks->faults ? chunks->first_fault : NULL;
}

int kt_trace_play_to_end(struct kt_trace *trace)
{
	kt_trace_play_on(trace);
	kt_progress_hide();
	if (trace->refused)
		return -1;
	kt_machine_finish(trace->machine, trace->info.end_ns);
	if (trace->out_of_memory || trace->machine->out_of_memory) {
		kt_say("%s: out of memory", trace->info.path);
		return -1;
	}
	close_accounts(trace);
	return 0;
}

int kt_trace_play(struct kt_trace *trace, struct kt_sink *sink)
{
	trace->machine->sink = sink;
	if (!kt_trace_lacks_cpus(trace))
		kt_trace_play_slice(trace);
	return kt_trace_play_to_end(trace);
}
