// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/read/internal.h"

#include <inttypes.h>

#include "base/array.h"
#include "base/message.h"
#include "base/text.h"
#include "format/classes.h"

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

static void take_index(struct kt_trace *trace)
{
	const struct kt_index_entry *entries = trace->chunks.payload;

	if (!trace->index_offset)
		trace->index_offset = trace->chunks.chunk_offset;
	for (size_t i = 0; i < trace->chunks.header.bytes / sizeof(*entries); i++)
		kt_digest_entry(&trace->index_digest, &entries[i]);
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

void kt_trace_take_outer_chunk(struct kt_trace *trace)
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

static void pass_outer_chunk(struct kt_trace *trace)
{
	if (kt_reserve(trace->passed, trace->passed_room, trace->passed_count + 1))
		trace->passed[trace->passed_count++] = trace->chunks.chunk_offset;
	else
		trace->out_of_memory = true;
}

/* A part stops at what follows a file's last slice. */
static bool is_past_goal(const struct kt_trace *trace)
{
	const struct kt_chunks *chunks = &trace->chunks;
	uint16_t type = chunks->header.type;

	if (trace->is_part && !chunks->header.slice && type != KT_CHUNK_NAMES &&
	    type != KT_CHUNK_CODE && type != KT_CHUNK_CLOCKS)
		return true;
	return chunks->goal && chunks->chunk_offset >= chunks->goal;
}

static bool gather_slice(struct kt_trace *trace)
{
	struct kt_chunks *chunks = &trace->chunks;
	struct kt_slice *slice = &trace->player.slice;

	kt_slice_clear(slice);
	while (!trace->ended && !trace->out_of_memory &&
	       (trace->chunk_waiting || kt_chunks_next(chunks))) {
		trace->chunk_waiting = slice->number ? chunks->header.slice != slice->number :
						       is_past_goal(trace);
		if (trace->chunk_waiting)
			break;
		if (!chunks->header.slice && trace->is_part)
			pass_outer_chunk(trace);
		else if (!chunks->header.slice)
			kt_trace_take_outer_chunk(trace);
		else if (!kt_slice_add(slice, chunks))
			trace->out_of_memory = true;
		/* With no slice to wait for, the trace is open as soon as it has its session. */
		if (kt_trace_lacks_cpus(trace) && !trace->machine)
			return false;
	}
	return slice->number && !trace->out_of_memory;
}

bool kt_trace_next_slice(struct kt_trace *trace)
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

bool kt_trace_prepare(struct kt_trace *trace)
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
		.is_transcript = trace->chunks.imported,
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
	if (!kt_trace_next_slice(trace) && !kt_trace_lacks_cpus(trace) && !trace->out_of_memory)
		kt_say("%s is cut or damaged, and no time slice in it can be read; record again",
		       chunks->path);
	else if (trace->out_of_memory || !kt_trace_prepare(trace))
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
	free(trace->passed);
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
