// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/read/slice.h"

#include <inttypes.h>

#include "base/array.h"

/* Twice what the most CPUs need for their open blocks. */
#define MAX_SLICE_BYTES (2ULL * KT_MAX_CPUS * KT_STREAM_KINDS * KT_BLOCK_BYTES)

/* From a tick of 1 ps to one of 1 ms, and a date before 2116. */
#define MIN_TICK_NS 1e-3
#define MAX_TICK_NS 1e6
#define MAX_WALL_NS (1LL << 62)
/* Some 36 years, so that a date and a few such lengths still add up. */
#define MAX_NS (1ULL << 60)

static bool is_tick(double ns)
{
	return ns >= MIN_TICK_NS && ns <= MAX_TICK_NS;
}

/* Each is a copy of the same bytes, or it is from another trace. */
static bool is_same_basis(const void *a, const void *b)
{
	return !memcmp(a, b, sizeof(struct kt_basis));
}

bool kt_basis_is_sound(const struct kt_basis *basis)
{
	return is_tick(basis->tick_raw_ns) && basis->cpus <= KT_MAX_CPUS &&
	       basis->origin.ticks < KT_MAX_TICKS && basis->origin.wall_ns >= 0 &&
	       basis->origin.wall_ns < MAX_WALL_NS && is_tick((double)basis->tick_ns_q32 / 0x1p32);
}

bool kt_session_from_chunk(const struct kt_chunks *chunks, struct kt_session_chunk *session)
{
	const struct kt_session_chunk *stored = chunks->payload;

	if (chunks->header.type != KT_CHUNK_SESSION || chunks->header.bytes < sizeof(*stored) ||
	    !kt_basis_is_sound(&stored->basis))
		return false;
	*session = *stored;
	kt_terminate(session->machine);
	kt_terminate(session->host);
	kt_terminate(session->kernel);
	kt_terminate(session->cpu_model);
	kt_terminate(session->boot_id);
	return true;
}

bool kt_is_interval(const struct kt_basis *basis, uint64_t begin, uint64_t end)
{
	return basis->origin.ticks <= begin && begin <= end && end < KT_MAX_TICKS &&
	       (unsigned __int128)(end - basis->origin.ticks) * basis->tick_ns_q32 >> 32 < MAX_NS;
}

static void refuse(struct kt_chunks *chunks, const char *why)
{
	kt_chunks_fault(chunks, "the chunk at byte %" PRIu64 " %s; skipping it",
			chunks->chunk_offset, why);
}

static void add_description(struct kt_slice *slice, struct kt_chunks *chunks)
{
	const struct kt_slice_chunk *description = chunks->payload;

	if (chunks->header.bytes < sizeof(*description) || slice->described ||
	    !description->basis.cpus || !kt_basis_is_sound(&description->basis)) {
		refuse(chunks, "does not describe a slice");
		return;
	}
	slice->description = *description;
	slice->described = true;
}

static bool add_threads(struct kt_slice *slice, const struct kt_chunks *chunks)
{
	size_t count = chunks->header.bytes / sizeof(*slice->threads);

	if (!count)
		return true;
	if (!kt_reserve(slice->threads, slice->thread_room, slice->thread_count + count))
		return false;
	memcpy(slice->threads + slice->thread_count, chunks->payload,
	       count * sizeof(*slice->threads));
	slice->thread_count += count;
	return true;
}

static bool add_block(struct kt_slice *slice, struct kt_chunks *chunks)
{
	const struct kt_block_header *header = chunks->payload;
	size_t bytes = chunks->header.bytes;
	struct kt_block *block;

	if (bytes < sizeof(*header) || header->words > KT_BLOCK_WORDS ||
	    bytes != sizeof(*header) + header->words * sizeof(*block->words) ||
	    header->stream >= KT_STREAM_KINDS) {
		refuse(chunks, "holds a block whose header does not match its size");
		return true;
	}
	if (!kt_reserve(slice->blocks, slice->block_room, slice->block_count + 1))
		return false;
	block = malloc(bytes);
	if (!block)
		return false;
	memcpy(block, header, bytes);
	slice->blocks[slice->block_count] = (struct kt_slice_block){
		.block = block,
		.stream_index = kt_stream_index(header->cpu, header->stream),
		.position = slice->block_count,
	};
	slice->block_count++;
	return true;
}

bool kt_slice_add(struct kt_slice *slice, struct kt_chunks *chunks)
{
	if (!slice->number) {
		slice->number = chunks->header.slice;
		slice->offset = chunks->chunk_offset;
	}
	slice->bytes += chunks->header.bytes;
	if (slice->bytes > MAX_SLICE_BYTES) {
		refuse(chunks, "takes its slice past the limit of 2 GiB");
		return true;
	}
	switch (chunks->header.type) {
	case KT_CHUNK_SLICE:
		add_description(slice, chunks);
		return true;
	case KT_CHUNK_THREADS:
		return add_threads(slice, chunks);
	case KT_CHUNK_BLOCK:
		return add_block(slice, chunks);
	default:
		return true;
	}
}

static int compare_blocks(const void *left, const void *right)
{
	const struct kt_slice_block *a = left, *b = right;

	if (a->stream_index != b->stream_index)
		return a->stream_index < b->stream_index ? -1 : 1;
	return a->position < b->position ? -1 : a->position > b->position;
}

static void drop_misfits(struct kt_slice *slice, const struct kt_basis *basis,
			 struct kt_chunks *chunks)
{
	size_t kept = 0;

	for (size_t i = 0; i < slice->block_count; i++) {
		const struct kt_block_header *header = &slice->blocks[i].block->header;

		if (header->cpu < basis->cpus &&
		    kt_is_interval(basis, header->begin, header->end)) {
			slice->blocks[kept++] = slice->blocks[i];
			continue;
		}
		kt_chunks_fault(
			chunks,
			"slice %u has a block (cpu %u) outside the trace's CPUs or time; skipping it",
			slice->number, header->cpu);
		free(slice->blocks[i].block);
	}
	slice->block_count = kept;
}

static void bound_by_blocks(struct kt_slice *slice)
{
	struct kt_slice_chunk *description = &slice->description;

	*description = (struct kt_slice_chunk){ .begin = KT_MAX_TICKS };
	for (size_t i = 0; i < slice->block_count; i++) {
		const struct kt_block_header *header = &slice->blocks[i].block->header;

		if (header->begin < description->begin)
			description->begin = header->begin;
		if (header->end > description->end)
			description->end = header->end;
	}
}

bool kt_slice_settle(struct kt_slice *slice, const struct kt_basis *basis, struct kt_chunks *chunks)
{
	struct kt_slice_chunk *description = &slice->description;

	if (slice->described && (!is_same_basis(&description->basis, basis) ||
				 !kt_is_interval(basis, description->begin, description->end))) {
		kt_chunks_fault(chunks,
				"slice %u at byte %" PRIu64 " is from another trace; skipping it",
				slice->number, slice->offset);
		return false;
	}
	drop_misfits(slice, basis, chunks);
	if (slice->block_count)
		qsort(slice->blocks, slice->block_count, sizeof(*slice->blocks), compare_blocks);
	if (!slice->described)
		bound_by_blocks(slice);
	return description->begin <= description->end;
}

bool kt_slice_is_whole(const struct kt_slice *slice)
{
	return slice->described && slice->thread_count == slice->description.threads &&
	       slice->block_count == slice->description.blocks;
}

void kt_slice_clear(struct kt_slice *slice)
{
	for (size_t i = 0; i < slice->block_count; i++)
		free(slice->blocks[i].block);
	free(slice->blocks);
	free(slice->threads);
	*slice = (struct kt_slice){ 0 };
}
