// SPDX-License-Identifier: BSD-3-Clause
/*
 * A launch, its run and their names may each be sent long before or after the others. So one
 * pass finds the calls of each process that matter, and a second keeps their records.
 */
#include "postproc/edit/cut_gpu.h"

#include "base/array.h"
#include "base/map.h"
#include "base/message.h"
#include "format/packet.h"

/* Untimed launches are placed by the syncs around them, if those are within this many calls. */
#define CONTEXT_CALLS 1024

struct ids {
	uint64_t least; /* 0 while there are none */
	uint64_t most;
};

/* The calls of one process. */
struct process {
	struct ids inside; /* the call or one of its runs touches the range */
	struct ids before;
	struct ids after;
	struct ids syncs_before;
	struct ids syncs_after;
};

struct sieve {
	const struct kt_range *range;
	const struct kt_basis *basis;
	int64_t from_ns;
	int64_t to_ns;
	bool keeping; /* in the second pass */
	struct kt_map processes; /* by instance */
	struct kt_chunk_writer *writer;
	char *kept; /* the next chunk */
	size_t kept_bytes;
	bool out_of_memory;
};

enum side {
	BEFORE,
	INSIDE,
	AFTER
};

static enum side side_of(const struct sieve *sieve, const struct kt_gpu_packet *packet,
			 uint64_t first_ns, uint64_t second_ns)
{
	int64_t first = kt_time_of_raw(sieve->basis, first_ns + packet->shift_ns);
	int64_t second = kt_time_of_raw(sieve->basis, second_ns + packet->shift_ns);

	if (first < sieve->from_ns && second < sieve->from_ns)
		return BEFORE;
	return first > sieve->to_ns && second > sieve->to_ns ? AFTER : INSIDE;
}

/* Of a record that has times. A run has its call's id where a call has its own. */
static uint64_t call_id(const struct kt_gpu_head *head)
{
	const struct kt_collective_record *collective = (const void *)head;
	uint64_t id = 0;

	if (head->type == KT_GPU_COLLECTIVE && head->words * 8UL >= sizeof(*collective))
		return collective->call;
	if (head->type == KT_GPU_CALL || head->type == KT_GPU_RUN)
		memcpy(&id, head + 1, sizeof(id));
	return id;
}

static void add_id(struct ids *ids, uint64_t id)
{
	ids->least = ids->least && ids->least < id ? ids->least : id;
	ids->most = kt_later(ids->most, id);
}

static void learn(const struct sieve *sieve, struct process *process,
		  const struct kt_gpu_packet *packet)
{
	uint64_t ns[2];

	kt_for_each_record(head, packet) {
		uint64_t id = kt_record_times(head, ns) ? call_id(head) : 0;
		enum side side = id ? side_of(sieve, packet, ns[0], ns[1]) : BEFORE;

		if (side == INSIDE)
			add_id(&process->inside, id);
		if (!id || side == INSIDE || head->type != KT_GPU_CALL)
			continue;
		add_id(side == BEFORE ? &process->before : &process->after, id);
		if (head->kind == KT_GPU_DEVICE_SYNC)
			add_id(side == BEFORE ? &process->syncs_before : &process->syncs_after, id);
	}
}

static bool is_wanted_call(const struct process *process, uint64_t id)
{
	return (id >= process->inside.least && id <= process->inside.most) ||
	       (process->before.most - id < CONTEXT_CALLS && id > process->syncs_before.most) ||
	       (id - process->after.least < CONTEXT_CALLS && process->after.least &&
		(id <= process->syncs_after.least || !process->syncs_after.least));
}

static bool is_wanted(const struct sieve *sieve, const struct process *process,
		      const struct kt_gpu_packet *packet, const struct kt_gpu_head *head)
{
	bool sent_inside = side_of(sieve, packet, packet->sent_ns, packet->sent_ns) == INSIDE;
	uint64_t ns[2];

	/* Beside kernel events, markers are counted by when they were sent. */
	if (sent_inside && sieve->basis->cpus)
		return true;
	if (!kt_record_times(head, ns))
		return head->type != KT_GPU_LOSS || sent_inside;
	return side_of(sieve, packet, ns[0], ns[1]) == INSIDE ||
	       (call_id(head) && is_wanted_call(process, call_id(head)));
}

static void flush(struct sieve *sieve)
{
	if (sieve->kept_bytes)
		kt_write_chunk(sieve->writer, KT_CHUNK_GPU, sieve->kept, sieve->kept_bytes);
	sieve->kept_bytes = 0;
}

static void keep(struct sieve *sieve, const struct process *process,
		 const struct kt_gpu_packet *packet)
{
	struct kt_gpu_packet header = *packet;

	if (sieve->kept_bytes + packet->bytes > KT_CHUNK_MAX_BYTES)
		flush(sieve);
	header.bytes = sizeof(header);
	header.markers = 0;
	kt_for_each_record(head, packet) {
		if (!is_wanted(sieve, process, packet, head))
			continue;
		memcpy(sieve->kept + sieve->kept_bytes + header.bytes, head, head->words * 8UL);
		header.bytes += head->words * 8;
		header.markers += kt_is_marker(head);
	}
	memcpy(sieve->kept + sieve->kept_bytes, &header, sizeof(header));
	sieve->kept_bytes += header.bytes > sizeof(header) ? header.bytes : 0;
}

static void sift(struct sieve *sieve, const struct kt_gpu_packet *packet)
{
	void **slot = kt_map_slot(&sieve->processes, &packet->instance, sizeof(packet->instance));

	if (slot && !*slot)
		*slot = calloc(1, sizeof(struct process));
	if (!slot || !*slot)
		sieve->out_of_memory = true;
	else if (sieve->keeping)
		keep(sieve, *slot, packet);
	else
		learn(sieve, *slot, packet);
}

static const struct kt_gpu_packet *next_packet(struct kt_decoder *decoder)
{
	const struct kt_event *event = &decoder->head;
	const struct kt_gpu_packet *packet = NULL;

	while (!packet && kt_decoder_advance(decoder))
		if (event->type == KT_POINT && event->id == KT_EV_GPU)
			packet = kt_packet_at(event->payload, event->payload_words * 8UL);
	return packet;
}

/* Looks at every word, payloads too, which is far quicker than decoding and misses nothing. */
static bool may_have_packets(const struct kt_block *block)
{
	for (uint32_t i = 0; i < block->header.words; i++)
		if ((block->words[i] >> KT_EVENT_SHIFT & ((1U << KT_EVENT_BITS) - 1)) == KT_EV_GPU)
			return true;
	return false;
}

bool kt_slice_has_packets(const struct kt_slice *slice)
{
	for (size_t i = 0; i < slice->block_count; i++) {
		struct kt_decoder decoder = { 0 };

		kt_decoder_load(&decoder, slice->blocks[i].block);
		if (may_have_packets(decoder.block) && next_packet(&decoder))
			return true;
	}
	return false;
}

static void sift_block(struct sieve *sieve, const struct kt_block *block)
{
	const struct kt_range *range = sieve->range;
	struct kt_decoder decoder = { 0 };
	const struct kt_gpu_packet *packet;

	kt_decoder_load(&decoder, block);
	while ((packet = next_packet(&decoder))) {
		/* Those of the range are in the result's blocks already. */
		bool copied = decoder.head.time >= range->parts->from &&
			      decoder.head.time < range->parts[range->part_count - 1].to;

		if (!sieve->keeping || !copied)
			sift(sieve, packet);
	}
}

static bool sift_slices(struct sieve *sieve, const struct kt_survey *survey)
{
	struct kt_slice slice = { 0 };
	bool done = true;

	for (size_t index = 0; done && index < survey->slice_count; index++) {
		done = kt_survey_read(survey, index, &slice);
		for (size_t i = 0; done && i < slice.block_count; i++)
			if (may_have_packets(slice.blocks[i].block))
				sift_block(sieve, slice.blocks[i].block);
	}
	kt_slice_clear(&slice);
	return done;
}

static bool sift_chunks(struct sieve *sieve, const struct kt_survey *survey)
{
	struct kt_chunks *chunks = kt_survey_rewind(survey);
	const struct kt_gpu_packet *packet;

	while (chunks && kt_chunks_skim(chunks, ~(1U << KT_CHUNK_GPU | 1U << KT_CHUNK_END)) &&
	       chunks->header.type != KT_CHUNK_END) {
		size_t at = 0;

		while (chunks->header.type == KT_CHUNK_GPU &&
		       (packet = kt_chunks_packet(chunks, &at)))
			sift(sieve, packet);
	}
	return chunks;
}

static bool sift_all(struct sieve *sieve, bool in_blocks)
{
	for (size_t i = 0; i < sieve->range->part_count; i++) {
		const struct kt_survey *survey = &sieve->range->parts[i].survey;

		if ((in_blocks && !sift_slices(sieve, survey)) ||
		    (survey->has_gpu_chunks && !sift_chunks(sieve, survey)))
			return false;
		kt_input_put_aside(survey->input);
	}
	return true;
}

bool kt_cut_markers(const struct kt_range *range, bool in_blocks, struct kt_chunk_writer *writer)
{
	const struct kt_basis *basis = kt_survey_basis(&range->parts->survey);
	struct sieve sieve = {
		.range = range,
		.basis = basis,
		.from_ns = (int64_t)kt_ticks_to_ns(basis, range->parts->from),
		.to_ns = (int64_t)kt_ticks_to_ns(basis, range->parts[range->part_count - 1].to),
		.writer = writer,
		.kept = malloc(KT_CHUNK_MAX_BYTES),
	};
	bool done = sieve.kept && sift_all(&sieve, in_blocks);

	sieve.keeping = true;
	done = done && sift_all(&sieve, in_blocks);
	flush(&sieve);
	if (!sieve.kept || sieve.out_of_memory)
		kt_say("out of memory");
	kt_map_clear(&sieve.processes, free);
	free(sieve.kept);
	return done && !sieve.out_of_memory;
}
