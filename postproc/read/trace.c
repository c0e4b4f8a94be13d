// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/read/internal.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/message.h"
#include "base/text.h"
#include "format/classes.h"
#include "format/crc32c.h"
#include "postproc/limits.h"

static void take_session(struct kt_trace *trace)
{
	const struct kt_basis *basis = trace->chunks.payload;

	if (trace->chunks.header.bytes >= sizeof(*basis) && basis->cpus > KT_MAX_CPUS) {
		kt_chunks_fault(&trace->chunks, "it claims %s CPUs, past the limit of %s CPUs",
				KT_COUNT(basis->cpus), KT_COUNT(KT_MAX_CPUS));
		return;
	}
	if (trace->has_session || trace->machine ||
	    !kt_session_from_chunk(&trace->chunks, &trace->session)) {
		kt_chunks_fault(&trace->chunks,
				"the session chunk at byte %" PRIu64
				" does not belong; skipping it",
				trace->chunks.chunk_offset);
		return;
	}
	trace->basis = trace->session.basis;
	trace->has_session = true;
}

static void take_clocks(struct kt_trace *trace)
{
	if (trace->chunks.header.bytes >= sizeof(struct kt_clocks))
		kt_notes_take_clocks(trace, trace->chunks.payload);
}

static void take_trigger(struct kt_trace *trace)
{
	if (trace->machine || trace->chunks.header.bytes < sizeof(trace->stored_trigger))
		return;
	memcpy(&trace->stored_trigger, trace->chunks.payload, sizeof(trace->stored_trigger));
	trace->has_trigger = true;
}

static void digest_entry(uint64_t *digest, const struct kt_index_entry *entry)
{
	*digest = *digest * 31 + kt_crc32c(entry, sizeof(*entry));
}

static void take_index(struct kt_trace *trace)
{
	const struct kt_index_entry *entries = trace->chunks.payload;

	if (!trace->index_offset)
		trace->index_offset = trace->chunks.chunk_offset;
	for (size_t i = 0; i < trace->chunks.header.bytes / sizeof(*entries); i++)
		digest_entry(&trace->index_digest, &entries[i]);
}

static void take_end(struct kt_trace *trace)
{
	const struct kt_end_chunk *end = trace->chunks.payload;
	struct kt_chunks *chunks = &trace->chunks;
	bool all_slices = chunks->header.bytes >= sizeof(*end) && end->slices == trace->info.slices;

	trace->ended = true;
	if (!all_slices)
		trace->info.lost_known = false;
	if (!chunks->faults && (!all_slices || end->index_offset != trace->index_offset ||
				trace->index_digest != trace->slices_digest))
		kt_chunks_fault(chunks, "the index does not match the slices: chunks are missing");
	if (kt_chunks_next(chunks))
		kt_chunks_fault(chunks,
				"more chunks follow the end, from byte %" PRIu64 "; ignoring them",
				chunks->chunk_offset);
}

static void take_outer_chunk(struct kt_trace *trace)
{
	switch (trace->chunks.header.type) {
	case KT_CHUNK_SESSION:
		take_session(trace);
		break;
	case KT_CHUNK_NAMES:
		trace->out_of_memory |= !kt_names_take(trace);
		break;
	case KT_CHUNK_CODE:
		trace->out_of_memory |= !kt_code_take(trace);
		break;
	case KT_CHUNK_CLOCKS:
		take_clocks(trace);
		break;
	case KT_CHUNK_TRIGGER:
		take_trigger(trace);
		break;
	case KT_CHUNK_PROVENANCE:
		kt_provenance_take(trace);
		break;
	case KT_CHUNK_GPU:
		kt_packets_from_chunk(trace);
		break;
	case KT_CHUNK_INDEX:
		take_index(trace);
		break;
	case KT_CHUNK_END:
		take_end(trace);
		break;
	default:
		break;
	}
}

static bool lacks_cpus(const struct kt_trace *trace)
{
	return trace->has_session && !trace->basis.cpus;
}

static bool gather_slice(struct kt_trace *trace)
{
	struct kt_chunks *chunks = &trace->chunks;
	struct kt_slice *slice = &trace->player.slice;

	kt_slice_clear(slice);
	while (!trace->ended && !trace->out_of_memory &&
	       (trace->chunk_waiting || kt_chunks_next(chunks))) {
		trace->chunk_waiting = slice->number && chunks->header.slice != slice->number;
		if (trace->chunk_waiting)
			break;
		if (!chunks->header.slice)
			take_outer_chunk(trace);
		else if (!kt_slice_add(slice, chunks))
			trace->out_of_memory = true;
		/* With no slice to wait for, the trace is open as soon as it has its session. */
		if (lacks_cpus(trace) && !trace->machine)
			return false;
	}
	return slice->number && !trace->out_of_memory;
}

/* Gathers the next slice that can be played. */
static bool next_slice(struct kt_trace *trace)
{
	struct kt_slice *slice = &trace->player.slice;

	while (gather_slice(trace)) {
		if (!trace->basis.cpus && !trace->has_session && slice->described)
			trace->basis = slice->description.basis;
		if (!trace->basis.cpus || !kt_slice_settle(slice, &trace->basis, &trace->chunks))
			continue;
		if (slice->description.begin < trace->player.played_ticks) {
			kt_chunks_fault(&trace->chunks,
					"slice %u at byte %" PRIu64 " is out of order; skipping it",
					slice->number, slice->offset);
			continue;
		}
		if (!kt_slice_is_whole(slice) && !trace->chunks.faults)
			kt_chunks_fault(&trace->chunks,
					"slice %u at byte %" PRIu64
					" lacks chunks, so the file is cut or damaged",
					slice->number, slice->offset);
		return true;
	}
	return false;
}

static void account_for_slice(struct kt_trace *trace)
{
	const struct kt_slice *slice = &trace->player.slice;
	const struct kt_slice_chunk *description = &slice->description;
	struct kt_index_entry entry = { slice->offset, description->begin, description->end };
	struct kt_trace_info *info = &trace->info;

	info->gap_ns = trace->player.gap_ns;
	digest_entry(&trace->slices_digest, &entry);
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

static void play_slice(struct kt_trace *trace)
{
	/* Such a file does not say which classes were on as it began, but their events do. */
	bool classes_may_change = trace->basis.session_flags & KT_SESSION_CLASSES_CHANGED;
	uint64_t end = trace->player.slice.description.end;
	struct kt_event event;

	kt_player_start(&trace->player, trace->machine, &trace->basis);
	while (kt_merge_next(&trace->player.merge, end, &event)) {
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

static void close_accounts(struct kt_trace *trace)
{
	struct kt_chunks *chunks = &trace->chunks;
	uint64_t malformed = 0;

	for (uint32_t i = 0; i < trace->player.merge.lane_count; i++) {
		malformed += trace->player.merge.lanes[i].decoder.malformed;
		trace->machine->anomalies.backward_times +=
			trace->player.merge.lanes[i].decoder.backward;
	}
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
		trace->info.events = trace->provenance.events + trace->info.gpu_markers;
	trace->info.faults = chunks->faults;
	trace->info.first_fault = chunks->faults ? chunks->first_fault : NULL;
}

int kt_trace_play(struct kt_trace *trace, struct kt_sink *sink)
{
	trace->machine->sink = sink;
	if (!lacks_cpus(trace))
		play_slice(trace);
	while (!must_stop(trace) && next_slice(trace))
		play_slice(trace);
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

static const struct kt_trigger *place_trigger(struct kt_trace *trace)
{
	const struct kt_trigger_chunk *stored = &trace->stored_trigger;
	struct kt_trigger *trigger = &trace->trigger;

	trigger->begin_ns = kt_time_of_monotonic(&trace->basis, stored->begin_ns);
	trigger->end_ns = kt_time_of_monotonic(&trace->basis, stored->end_ns);
	if (trigger->end_ns < trigger->begin_ns)
		trigger->end_ns = trigger->begin_ns;
	trigger->tid = stored->tid;
	memcpy(trigger->text, stored->text, sizeof(trigger->text) - 1);
	return trigger;
}

static bool prepare(struct kt_trace *trace)
{
	const struct kt_basis *basis = &trace->basis;

	trace->info = (struct kt_trace_info){
		.path = trace->chunks.path,
		.host = trace->session.host,
		.kernel = trace->session.kernel,
		.architecture = trace->session.machine,
		.cpu_model = trace->session.cpu_model,
		.boot_id = trace->session.boot_id,
		.cpus = basis->cpus,
		.session_flags = basis->session_flags,
		.wall_ns = basis->origin.wall_ns,
		.monotonic_ns = basis->origin.monotonic_ns,
		.raw_ns = basis->origin.raw_ns,
		.tick_ps = basis->tick_ns_q32 * 1000 >> 32,
		.tick_ns_q32 = basis->tick_ns_q32,
		.begin_ns = basis->cpus ?
				    kt_ticks_to_ns(basis, trace->player.slice.description.begin) :
				    0,
		.trigger = trace->has_trigger ? place_trigger(trace) : NULL,
		.provenance = trace->has_provenance ? &trace->provenance : NULL,
		.lost_known = !(basis->session_flags & KT_SESSION_CLASSIC),
		.classes_off = basis->classes_off & KT_ALL_CLASSES,
		.classes_on = ~basis->classes_off & KT_ALL_CLASSES,
	};
	if (kt_is_classic(&trace->info))
		kt_provenance_add_notes(trace);
	if (kt_has_stated_end(&trace->session))
		trace->info.end_ns = kt_time_of_raw(basis, trace->session.stop.raw_ns);
	kt_names_sort(trace);
	trace->machine = kt_machine_new(basis->cpus, trace->info.begin_ns, NULL);
	if (!basis->cpus || !trace->machine)
		return trace->machine;
	trace->machine->classes_off = basis->classes_off;
	trace->machine->classes_changed = basis->session_flags & KT_SESSION_CLASSES_CHANGED;
	trace->machine->session_flags = basis->session_flags;
	return kt_player_init(&trace->player, basis->cpus);
}

/* Takes over @chunks, which are @opened or else only need closing. */
static struct kt_trace *open_from(struct kt_chunks *chunks, bool opened)
{
	struct kt_trace *trace = opened ? calloc(1, sizeof(*trace)) : NULL;

	if (!trace) {
		if (opened)
			kt_say("out of memory");
		kt_chunks_close(chunks);
		return NULL;
	}
	trace->chunks = *chunks;
	if (!next_slice(trace) && !lacks_cpus(trace) && !trace->out_of_memory)
		kt_say("%s is cut or damaged, and no time slice in it can be read; record again",
		       chunks->path);
	else if (trace->out_of_memory || !prepare(trace))
		kt_say("%s: out of memory", chunks->path);
	else
		return trace;
	kt_trace_close(trace);
	return NULL;
}

struct kt_trace *kt_trace_open(const char *path)
{
	struct kt_chunks chunks;

	return open_from(&chunks, kt_chunks_open(&chunks, path, false));
}

struct kt_trace *kt_trace_open_replayable(const char *path)
{
	struct kt_chunks chunks;

	return open_from(&chunks, kt_chunks_open(&chunks, path, true));
}

struct kt_trace *kt_trace_reopen(const struct kt_trace *trace)
{
	struct kt_chunks chunks;

	return open_from(&chunks, kt_chunks_reopen(&chunks, &trace->chunks));
}

struct kt_trace *kt_trace_open_copy(int fd, const char *path)
{
	struct kt_chunks chunks;

	return open_from(&chunks,
			 kt_chunks_reopen(&chunks, &(struct kt_chunks){ path, fd, .origin = 0 }));
}

void kt_trace_close(struct kt_trace *trace)
{
	if (!trace)
		return;
	kt_machine_free(trace->machine);
	kt_player_free(&trace->player);
	kt_chunks_close(&trace->chunks);
	free(trace->names);
	free(trace->code.data);
	kt_map_clear(&trace->texts_by_number, NULL);
	kt_map_clear(&trace->texts, NULL);
	while (trace->added_count)
		free(trace->added_notes[--trace->added_count]);
	free(trace->added_notes);
	free(trace);
}

const struct kt_trace_info *kt_trace_info(const struct kt_trace *trace)
{
	return &trace->info;
}

struct kt_machine *kt_trace_machine(const struct kt_trace *trace)
{
	return trace->machine;
}

int kt_trace_stem_length(const char *path)
{
	static const char *const endings[] = { ".trace", ".json", ".json.gz", ".trace.gz" };
	size_t len = strlen(path);

	for (size_t i = 0; i < ARRAY_SIZE(endings); i++) {
		size_t ending_len = strlen(endings[i]);

		if (len >= ending_len && !strcmp(path + len - ending_len, endings[i]))
			return (int)(len - ending_len);
	}
	return (int)len;
}
