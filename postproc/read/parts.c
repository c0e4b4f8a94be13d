// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/read/parts.h"

#include "base/array.h"
#include "base/crew.h"
#include "base/progress.h"
#include "postproc/read/internal.h"

#define ALL_BUT_SLICES (~(1U << KT_CHUNK_SLICE))
/* In these, a slice's records do not say all that the span builder needs. */
#define UNSPLIT_SESSIONS (KT_SESSION_COUNTERS | KT_SESSION_CLASSES_CHANGED | KT_SESSION_CLASSIC)
/* A part holds a slice, which grows with the machine's CPUs, and the buffers of its chunks. */
#define ALL_PARTS_BYTES (160UL << 20)
#define PART_BUFFER_BYTES (4UL * KT_CHUNK_MAX_BYTES)
#define LEAST_JOBS 2
/* Equal bytes are not equal work, so a thread that is done takes another part. */
#define PARTS_PER_JOB 8

struct part {
	struct kt_chore chore;
	struct kt_trace *trace;
	const struct kt_part_ops *ops;
	struct kt_sink *sink;
	uint64_t offset;
	uint64_t begin_ticks;
	struct kt_thread_record *records; /* that it began with */
	size_t record_count;
	bool is_sound;
};

/* Goes to the first slice that can be played alone and is not before @from. */
static bool find_cut(struct kt_chunks *chunks, uint64_t from)
{
	kt_chunks_seek(chunks, from);
	while (kt_chunks_skim(chunks, ALL_BUT_SLICES)) {
		const struct kt_slice_chunk *slice = chunks->payload;

		/* @from is likely to be inside a chunk. */
		chunks->faults = 0;
		if (chunks->header.type == KT_CHUNK_SLICE && chunks->header.slice &&
		    chunks->header.bytes >= sizeof(*slice) && slice->threads)
			return true;
	}
	return false;
}

static bool open_part(struct part *part, const struct kt_trace *whole, uint64_t from)
{
	struct kt_trace *trace = calloc(1, sizeof(*trace));

	if (!trace)
		return false;
	trace->is_part = true;
	trace->chunk_waiting = true;
	trace->basis = whole->basis;
	if (!kt_chunks_fork(&trace->chunks, &whole->chunks) || !find_cut(&trace->chunks, from)) {
		kt_trace_close(trace);
		return false;
	}
	*part = (struct part){ .trace = trace, .offset = trace->chunks.chunk_offset };
	return true;
}

static unsigned int count_jobs(const struct kt_trace *whole)
{
	uint64_t affordable = ALL_PARTS_BYTES / (whole->player.slice.bytes + PART_BUFFER_BYTES);

	if (whole->taker || !whole->basis.cpus || whole->chunks.size <= whole->chunks.offset ||
	    (whole->basis.session_flags & UNSPLIT_SESSIONS))
		return 1;
	return kt_earlier(kt_jobs(), kt_later(affordable, LEAST_JOBS));
}

/* Returns how many parts follow the first, which @whole itself plays. */
static size_t open_parts(struct part *parts, size_t most, const struct kt_trace *whole)
{
	uint64_t first = whole->player.slice.offset, from = first + 1;
	uint64_t part_bytes = (whole->chunks.size - first) / (most + 1);
	uint64_t half_slice = (whole->chunks.offset - first) / 2;
	size_t count = 0;

	for (; count < most; from = parts[count++].offset + 1) {
		uint64_t ideal = first + part_bytes * (count + 1);

		/* The slice nearest to the ideal place may start before it. */
		from = kt_later(from, ideal - kt_earlier(ideal, half_slice));
		if (!open_part(&parts[count], whole, from))
			break;
		if (count)
			parts[count - 1].trace->chunks.goal = parts[count].offset;
	}
	return count;
}

static bool begin_part(struct part *part)
{
	struct kt_trace *trace = part->trace;
	const struct kt_slice *slice = &trace->player.slice;

	if (!kt_trace_next_slice(trace) || !kt_slice_is_whole(slice) || !kt_trace_prepare(trace))
		return false;
	part->begin_ticks = slice->description.begin;
	part->record_count = slice->thread_count;
	part->records = calloc(slice->thread_count, sizeof(*part->records));
	if (!part->records)
		return false;
	memcpy(part->records, slice->threads, slice->thread_count * sizeof(*part->records));
	part->sink = part->ops->make(trace);
	trace->machine->sink = part->sink;
	return part->sink;
}

static void play_part(struct kt_chore *chore, __attribute__((unused)) unsigned int worker)
{
	struct part *part = container_of(chore, struct part, chore);
	struct kt_trace *trace = part->trace;

	if (!begin_part(part))
		return;
	kt_trace_play_slice(trace);
	kt_trace_play_on(trace);
	part->is_sound = !trace->chunks.faults && !trace->refused && !trace->out_of_memory &&
			 !trace->machine->out_of_memory && !kt_trace_malformed_records(trace);
}

static bool follows(const struct part *part, const struct kt_trace *whole)
{
	return part->is_sound && !whole->refused && whole->chunk_waiting &&
	       whole->chunks.chunk_offset == part->offset && whole->player.state_is_whole &&
	       whole->player.played_ticks == part->begin_ticks &&
	       kt_splice_fits(whole->machine, part->records, part->record_count);
}

static void add_incidents(struct kt_incidents *into, const struct kt_incidents *later,
			  uint64_t later_by_ns)
{
	if (into->count) {
		into->count += later->count;
		return;
	}
	*into = *later;
	into->first_ns += later_by_ns;
}

static void add_accounts(struct kt_trace *whole, const struct kt_trace *part)
{
	struct kt_trace_info *info = &whole->info;
	const struct kt_trace_info *later = &part->info;

	info->end_ns = later->end_ns;
	info->events += later->events;
	info->words += later->words;
	info->slices += later->slices;
	info->gpu_markers += later->gpu_markers;
	info->collectives += later->collectives;
	info->lost.full += later->lost.full;
	info->lost.nmi += later->lost.nmi;
	info->lost.marks += later->lost.marks;
	info->lost_known &= later->lost_known;
	info->classes_off |= later->classes_off;
	info->classes_on |= later->classes_on;
	add_incidents(&whole->xids, &part->xids, later->begin_ns - info->begin_ns);
	add_incidents(&whole->oom_kills, &part->oom_kills, later->begin_ns - info->begin_ns);

	for (uint64_t i = 0; i < later->slices; i++)
		whole->slices_digest *= KT_DIGEST_FACTOR;
	whole->slices_digest += part->slices_digest;
	whole->player.gap_ns += part->player.gap_ns;
	info->gap_ns = whole->player.gap_ns;
	whole->player.played_ticks = part->player.played_ticks;
	whole->player.state_is_whole = part->player.state_is_whole;
	whole->player.slice_is_whole = part->player.slice_is_whole;
}

/* Takes the chunks that @part left between its slices, and goes on from where it stopped. */
static void pass_over(struct kt_trace *whole, const struct kt_trace *part)
{
	const struct kt_chunks *stop = &part->chunks;

	for (size_t i = 0; i < part->passed_count; i++) {
		kt_chunks_seek(&whole->chunks, part->passed[i]);
		if (kt_chunks_next(&whole->chunks))
			kt_trace_take_outer_chunk(whole);
	}
	kt_chunks_seek(&whole->chunks, part->chunk_waiting ? stop->chunk_offset : stop->offset);
	whole->chunk_waiting = false;
}

static void join(struct kt_trace *whole, struct part *part)
{
	if (!follows(part, whole) ||
	    !kt_splice(whole->machine, part->trace->machine, part->ops->succeed))
		return;
	part->ops->add(whole->machine->sink, part->sink);
	add_accounts(whole, part->trace);
	pass_over(whole, part->trace);
}

static void close_part(struct part *part)
{
	if (part->sink)
		part->ops->free(part->sink);
	kt_trace_close(part->trace);
	free(part->records);
}

static void play_beside(struct kt_trace *whole, struct kt_crew *crew, struct part *parts,
			size_t count)
{
	kt_trace_play_slice(whole);
	for (struct part *part = parts; part < parts + count; part++) {
		whole->chunks.goal = part->offset;
		kt_trace_play_on(whole);
		kt_progress_show(whole->info.path, part->offset, whole->chunks.size);
		kt_crew_await(crew, &part->chore);
		join(whole, part);
		close_part(part);
	}
	whole->chunks.goal = 0;
}

int kt_trace_play_in_parts(struct kt_trace *trace, struct kt_sink *sink,
			   const struct kt_part_ops *ops)
{
	struct part parts[KT_MOST_JOBS * PARTS_PER_JOB];
	unsigned int jobs = count_jobs(trace);
	struct kt_crew *crew = jobs > 1 ? kt_crew_new(jobs) : NULL;
	size_t count;

	if (!crew)
		return kt_trace_play(trace, sink);
	count = open_parts(parts, jobs * PARTS_PER_JOB - 1, trace);
	for (struct part *part = parts; part < parts + count; part++) {
		part->ops = ops;
		part->chore.run = play_part;
		kt_crew_give(crew, &part->chore);
	}
	trace->machine->sink = sink;
	play_beside(trace, crew, parts, count);
	kt_crew_free(crew);
	return kt_trace_play_to_end(trace);
}
