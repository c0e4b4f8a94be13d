// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/edit/merge.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/map.h"
#include "base/message.h"
#include "base/text.h"
#include "codec/codec.h"
#include "format/packet.h"

/* Within one boot, only NTP and sleep move the wall clock against the raw one. */
#define SAME_BOOT_NS (60 * KT_SECOND)

struct merger {
	struct kt_inputs *inputs;
	struct kt_chunk_writer *writer;
	struct kt_encoder *encoder; /* from the first compressed chunk on */
	struct kt_input *reference; /* whose clock the result is on */
	struct kt_session_chunk session;
	struct kt_index_entry *index;
	size_t slices;
	size_t index_room;
	bool kernel_is_cut;
	uint64_t begin_raw_ns; /* of the kernel's window */
	uint64_t end_raw_ns;
	struct kt_map owners; /* the input of each process, by its instance */
	size_t overlapping; /* inputs of markers that touch the window, and that do not */
	size_t apart;
	bool out_of_memory;
};

/* One input on its way into the result. */
struct passage {
	struct kt_input *input;
	int64_t shift_ns;
	uint64_t last_sent_ns; /* shifted; 0 until a packet has been kept */
	const struct kt_input *duplicate_of;
};

#define for_each_input(input, inputs)                     \
	for (struct kt_input * (input) = (inputs)->items; \
	     (input) < (inputs)->items + (inputs)->count; (input)++)

static bool choose_reference(struct merger *merger)
{
	struct kt_input *best = merger->inputs->items;

	for_each_input(input, merger->inputs) {
		if (input != best && input->session.basis.cpus && best->session.basis.cpus) {
			kt_say("%s and %s both have kernel events; merge one of them at a time with the GPU markers",
			       best->path, input->path);
			return false;
		}
		if (input->session.basis.cpus ||
		    (kt_input_is_imported(best) && !kt_input_is_imported(input)))
			best = input;
	}
	merger->reference = best;
	return true;
}

static int64_t wall_offset(const struct kt_clocks *clocks)
{
	return (int64_t)((uint64_t)clocks->wall_ns - clocks->raw_ns);
}

static bool is_same_boot(const struct kt_session_chunk *a, const struct kt_session_chunk *b)
{
	uint64_t apart = (uint64_t)wall_offset(&a->basis.origin) - wall_offset(&b->basis.origin);

	if (a->boot_id[0] && b->boot_id[0])
		return !strcmp(a->boot_id, b->boot_id);
	return apart + SAME_BOOT_NS < 2 * SAME_BOOT_NS;
}

static bool share_a_boot(const struct merger *merger)
{
	for_each_input(input, merger->inputs) {
		if (kt_input_is_imported(input) ||
		    is_same_boot(&input->session, &merger->reference->session))
			continue;
		kt_say("%s and %s come from different machines or boots, so they share no clock; merge each machine's files apart",
		       merger->reference->path, input->path);
		return false;
	}
	return true;
}

/* A profile is on the wall clock, which drifts against the raw one while a trace runs. */
static int64_t shift_of(const struct merger *merger, const struct kt_input *input)
{
	const struct kt_clocks *start = &merger->reference->session.basis.origin;
	const struct kt_clocks *stop = &merger->reference->session.stop;
	const struct kt_clocks *own = &input->session.basis.origin;
	uint64_t offset = wall_offset(start);

	if (!kt_input_is_imported(input))
		return 0;
	if (own->wall_ns >= stop->wall_ns && stop->wall_ns > start->wall_ns) {
		offset = wall_offset(stop);
	} else if (own->wall_ns > start->wall_ns && stop->wall_ns > start->wall_ns) {
		__int128 drift = (int64_t)(wall_offset(stop) - offset);

		offset += drift * (own->wall_ns - start->wall_ns) /
			  (stop->wall_ns - start->wall_ns);
	}
	return (int64_t)(wall_offset(own) - offset);
}

/* No raw time is older than its boot. Beside kernel events, judge_overlap() names such an input. */
static bool begin_after_boot(const struct merger *merger)
{
	if (merger->reference->session.basis.cpus)
		return true;
	for_each_input(input, merger->inputs) {
		if (!kt_input_is_imported(input) ||
		    (int64_t)(input->session.basis.origin.raw_ns + shift_of(merger, input)) >= 0)
			continue;
		kt_say("%s is older than the boot that %s comes from, so they share no clock; merge files of one run",
		       input->path, merger->reference->path);
		return false;
	}
	return true;
}

/* Without CPUs, the result begins with the earliest input. */
static void describe(struct merger *merger)
{
	struct kt_clocks *origin = &merger->session.basis.origin;

	merger->session = merger->reference->session;
	for_each_input(input, merger->inputs) {
		int64_t earlier_ns = (int64_t)(origin->raw_ns - input->session.basis.origin.raw_ns -
					       shift_of(merger, input));

		if (merger->session.basis.cpus || earlier_ns <= 0)
			continue;
		origin->ticks -= earlier_ns;
		origin->raw_ns -= earlier_ns;
		origin->wall_ns -= earlier_ns;
		origin->monotonic_ns -= origin->monotonic_ns ? earlier_ns : 0;
	}
}

/* Returns false if another input has already given this process. */
static bool claim(struct merger *merger, struct passage *passage, uint64_t instance)
{
	void **owner = kt_map_slot(&merger->owners, &instance, sizeof(instance));

	if (!owner) {
		merger->out_of_memory = true;
		return false;
	}
	*owner = *owner ?: passage->input;
	if (*owner != passage->input)
		passage->duplicate_of = *owner;
	return *owner == passage->input;
}

static void copy_packets(struct merger *merger, struct passage *passage)
{
	struct kt_chunks *chunks = passage->input->chunks;
	struct kt_gpu_packet *packet;
	char *bytes = chunks->payload;
	size_t at = 0, kept = 0;

	while ((packet = kt_chunks_packet(chunks, &at))) {
		size_t size = packet->bytes;

		if (!claim(merger, passage, packet->instance))
			continue;
		packet->shift_ns = (int64_t)((uint64_t)packet->shift_ns + passage->shift_ns);
		passage->last_sent_ns = packet->sent_ns + packet->shift_ns;
		memmove(bytes + kept, packet, size);
		kept += size;
	}
	if (kept)
		kt_write_chunk(merger->writer, KT_CHUNK_GPU, bytes, kept);
}

static void index_slice(struct merger *merger, const struct kt_chunks *chunks)
{
	const struct kt_slice_chunk *slice = chunks->payload;
	const struct kt_basis *basis = &merger->session.basis;

	if (chunks->header.bytes < sizeof(*slice))
		return;
	if (!kt_reserve(merger->index, merger->index_room, merger->slices + 1)) {
		merger->out_of_memory = true;
		return;
	}
	if (!merger->slices)
		merger->begin_raw_ns = kt_ticks_to_raw_ns(basis, slice->begin);
	merger->end_raw_ns = kt_ticks_to_raw_ns(basis, slice->end);
	merger->index[merger->slices++] =
		(struct kt_index_entry){ merger->writer->offset, slice->begin, slice->end };
}

static void compress_from_now(struct merger *merger)
{
	merger->encoder = kt_encoder_new();
	merger->writer->encoder = merger->encoder;
	merger->out_of_memory |= !merger->encoder;
}

/* Returns whether it reached the end chunk. */
static bool copy_chunks(struct merger *merger, struct passage *passage)
{
	struct kt_chunks *chunks = passage->input->chunks;
	const struct kt_chunk_header *header = &chunks->header;

	while (!merger->writer->err && !merger->out_of_memory && kt_chunks_next(chunks)) {
		merger->writer->slice = header->slice;
		if (header->encoding && !merger->writer->encoder)
			compress_from_now(merger);
		if (header->type == KT_CHUNK_END)
			return true;
		if (header->type == KT_CHUNK_SLICE && passage->input == merger->reference)
			index_slice(merger, chunks);
		if (header->type == KT_CHUNK_GPU)
			copy_packets(merger, passage);
		else if (header->type != KT_CHUNK_INDEX && passage->input == merger->reference)
			kt_write_chunk(merger->writer, header->type, chunks->payload,
				       header->bytes);
	}
	return merger->writer->err || merger->out_of_memory;
}

static void judge_overlap(struct merger *merger, const struct passage *passage)
{
	uint64_t begin_ns = passage->input->session.basis.origin.raw_ns + passage->shift_ns;
	int64_t late_ns = (int64_t)(begin_ns - merger->end_raw_ns);
	int64_t early_ns = (int64_t)(merger->begin_raw_ns - passage->last_sent_ns);

	if (late_ns <= 0 && early_ns <= 0) {
		merger->overlapping++;
		return;
	}
	merger->apart++;
	kt_say("%s %s %s %s %s, so none of its markers will show", passage->input->path,
	       late_ns > 0 ? "begins" : "ends", KT_DURATION(late_ns > 0 ? late_ns : early_ns),
	       late_ns > 0 ? "after the end of" : "before the beginning of",
	       merger->reference->path);
}

static void copy_input(struct merger *merger, struct kt_input *input)
{
	struct passage passage = { input, .shift_ns = shift_of(merger, input) };
	bool ended = false;

	if (kt_input_open(input)) {
		ended = copy_chunks(merger, &passage);
		if (!ended)
			kt_chunks_fault_no_end(input->chunks);
	}
	merger->inputs->damaged |= !ended || input->chunks->faults;
	merger->kernel_is_cut |= !ended && input->session.basis.cpus;
	kt_input_close(input);

	if (passage.duplicate_of)
		kt_say("%s repeats a process of %s; keeping it once", input->path,
		       passage.duplicate_of->path);
	if (kt_input_is_imported(input) && !kt_input_is_imported(merger->reference))
		kt_say("%s is placed by the wall clock, so its times may be off by that clock's error",
		       input->path);
	if (merger->slices && input != merger->reference && passage.last_sent_ns)
		judge_overlap(merger, &passage);
}

static bool write_all(struct merger *merger)
{
	describe(merger);
	kt_write_signature(merger->writer);
	kt_write_chunk(merger->writer, KT_CHUNK_SESSION, &merger->session, sizeof(merger->session));
	copy_input(merger, merger->reference);
	for_each_input(input, merger->inputs)
		if (input != merger->reference)
			copy_input(merger, input);

	/* A cut kernel trace may have lost its count of losses, so the result must read as cut. */
	merger->writer->slice = 0;
	if (!merger->kernel_is_cut)
		kt_write_ending(merger->writer, merger->index, merger->slices);

	if (merger->out_of_memory)
		kt_say("out of memory");
	else if (merger->apart && !merger->overlapping)
		kt_say("nothing was merged; trace the kernel while the GPU program runs");
	else
		return true;
	return false;
}

bool kt_merge_inputs(struct kt_inputs *inputs, struct kt_chunk_writer *writer)
{
	struct merger merger = { .inputs = inputs, .writer = writer };
	bool merged = choose_reference(&merger) && share_a_boot(&merger) &&
		      begin_after_boot(&merger) && write_all(&merger);

	kt_map_clear(&merger.owners, NULL);
	if (merger.encoder)
		writer->encoder = NULL;
	kt_encoder_free(merger.encoder);
	free(merger.index);
	return merged;
}
