// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/import/binder.h"

#include "base/array.h"
#include "format/decoder.h"
#include "format/state.h"
#include "format/thread.h"

#define SLICE_WORDS (1U << 19)
#define LULL_TICKS 8
#define TIME_WORDS 2
#define WORDS_OF(bytes) (((bytes) + sizeof(uint64_t) - 1) / sizeof(uint64_t))

struct kt_binder_cpu {
	uint64_t now;
	uint64_t epoch; /* of its latest word */
	uint64_t sequence;
	bool live; /* and so, in a slice, it has an open block */
	struct kt_block_header header;
	uint64_t *words;
	size_t room;
};

bool kt_binder_init(struct kt_binder *b, const struct kt_basis *basis, uint64_t begin,
		    struct kt_chunk_writer *writer)
{
	*b = (struct kt_binder){ .writer = writer, .slice = { *basis, .begin = begin } };
	b->cpus = calloc(basis->cpus, sizeof(*b->cpus));
	b->scratch = calloc(1, sizeof(*b->scratch));
	b->machine = kt_machine_new(basis->cpus, 0, NULL);
	if (b->machine)
		b->machine->session_flags = basis->session_flags;
	return b->cpus && b->scratch && b->machine;
}

static void free_blocks(struct kt_binder *b)
{
	while (b->slice.blocks)
		free(b->blocks[--b->slice.blocks]);
}

void kt_binder_free(struct kt_binder *b)
{
	for (uint32_t i = 0; b->cpus && i < b->slice.basis.cpus; i++)
		free(b->cpus[i].words);
	free_blocks(b);
	kt_machine_free(b->machine);
	free(b->blocks);
	free(b->cpus);
	free(b->scratch);
	free(b->threads);
	free(b->index);
}

static void open_block(struct kt_binder *b, uint32_t number)
{
	const struct kt_thread *thread = b->machine->cpus[number].thread;
	struct kt_binder_cpu *cpu = &b->cpus[number];

	cpu->header = (struct kt_block_header){
		.cpu = number,
		.sequence = ++cpu->sequence,
		.begin = cpu->now,
		.base = cpu->now,
		.tid = thread ? thread->task.tid : 0,
		.context = thread ? kt_thread_context(thread) : KT_CONTEXT_USER,
	};
	cpu->epoch = cpu->now / KT_EPOCH_TICKS;
}

static size_t bytes_of(const struct kt_block_header *header)
{
	return sizeof(*header) + header->words * sizeof(uint64_t);
}

static void close_block(struct kt_binder *b, struct kt_binder_cpu *cpu)
{
	char *block = malloc(bytes_of(&cpu->header));

	if (!block || !kt_reserve(b->blocks, b->block_room, b->slice.blocks + 1UL)) {
		b->out_of_memory = true;
		free(block);
		return;
	}
	cpu->header.end = cpu->now;
	memcpy(block, &cpu->header, sizeof(cpu->header));
	if (cpu->header.words)
		memcpy(block + sizeof(cpu->header), cpu->words,
		       cpu->header.words * sizeof(*cpu->words));
	b->blocks[b->slice.blocks++] = (struct kt_block *)block;
	b->words += WORDS_OF(sizeof(cpu->header));
}

static void begin_slice(struct kt_binder *b, uint64_t time)
{
	free(b->threads);
	b->threads = kt_state_save(b->machine, &b->slice.threads);
	b->out_of_memory |= !b->threads;
	b->slice.begin = time;
	b->latest = kt_later(b->latest, time);
	b->in_slice = true;
	b->words = 0;
	for (uint32_t i = 0; i < b->slice.basis.cpus; i++) {
		b->cpus[i].now = time;
		if (b->cpus[i].live)
			open_block(b, i);
	}
}

static void end_slice(struct kt_binder *b, uint64_t time)
{
	struct kt_chunk_writer *writer = b->writer;

	b->slice.end = time;
	for (struct kt_binder_cpu *cpu = b->cpus; cpu < b->cpus + b->slice.basis.cpus; cpu++) {
		cpu->now = time;
		if (cpu->live)
			close_block(b, cpu);
		free(cpu->words);
		cpu->words = NULL;
		cpu->room = 0;
	}
	b->out_of_memory |= !kt_reserve(b->index, b->index_room, b->index_count + 1);
	if (!b->out_of_memory) {
		b->index[b->index_count++] =
			(struct kt_index_entry){ writer->offset, b->slice.begin, time };
		writer->slice = b->index_count;
		kt_write_chunk(writer, KT_CHUNK_SLICE, &b->slice, sizeof(b->slice));
		kt_write_array(writer, KT_CHUNK_THREADS, b->threads, b->slice.threads,
			       sizeof(*b->threads));
		for (uint32_t i = 0; i < b->slice.blocks; i++)
			kt_write_chunk(writer, KT_CHUNK_BLOCK, b->blocks[i],
				       bytes_of(&b->blocks[i]->header));
		writer->slice = 0;
	}
	free_blocks(b);
}

/*
 * The list of threads must not outweigh the events. Those may come a few ticks out of order, so a
 * slice ends in a lull if it can.
 */
static bool ends_before(const struct kt_binder *b, uint64_t time)
{
	size_t full = SLICE_WORDS +
		      b->machine->thread_count * WORDS_OF(sizeof(struct kt_thread_record));

	return b->words >= full && time > b->latest + (b->words < 2 * full ? LULL_TICKS : 0);
}

uint64_t kt_binder_advance(struct kt_binder *b, uint32_t cpu, uint64_t time)
{
	if (!b->in_slice && time >= b->slice.begin) {
		begin_slice(b, b->slice.begin);
	} else if (ends_before(b, time)) {
		b->latest++;
		end_slice(b, b->latest);
		begin_slice(b, b->latest);
	}
	b->latest = kt_later(b->latest, time);
	return b->cpus[cpu].now = kt_later(b->cpus[cpu].now, time);
}

void kt_binder_resume(struct kt_binder *b, uint32_t cpu, uint32_t tid, uint32_t context)
{
	kt_machine_step(b->machine,
			&(struct kt_event){ b->cpus[cpu].now, .id = tid, .arg = context, .cpu = cpu,
					    .type = KT_CPU_RESUME, .kind = KT_KERNEL });
	b->cpus[cpu].live = true;
	if (b->in_slice)
		open_block(b, cpu);
}

void kt_binder_stop(struct kt_binder *b, uint32_t cpu)
{
	if (b->in_slice && b->cpus[cpu].live)
		close_block(b, &b->cpus[cpu]);
	b->cpus[cpu].live = false;
	kt_machine_step(b->machine,
			&(struct kt_event){ b->cpus[cpu].now, .cpu = cpu, .type = KT_CPU_LOST });
}

static uint64_t word_of(uint64_t time, uint32_t number, uint32_t arg, size_t payload_words)
{
	return time << KT_TIME_SHIFT | (uint64_t)number << KT_EVENT_SHIFT |
	       payload_words << KT_RECORD_WORDS_SHIFT | arg;
}

static void append(struct kt_binder *b, uint32_t number, const void *words, size_t count)
{
	struct kt_binder_cpu *cpu = &b->cpus[number];

	if (cpu->header.words + TIME_WORDS + count > KT_BLOCK_WORDS) {
		close_block(b, cpu);
		open_block(b, number);
	}
	if (!kt_reserve(cpu->words, cpu->room, cpu->header.words + TIME_WORDS + count)) {
		b->out_of_memory = true;
		return;
	}
	if (cpu->epoch != cpu->now / KT_EPOCH_TICKS) {
		cpu->epoch = cpu->now / KT_EPOCH_TICKS;
		cpu->words[cpu->header.words++] = word_of(cpu->now, KT_EV_TIME, 0, 1);
		cpu->words[cpu->header.words++] = cpu->now;
	}
	memcpy(cpu->words + cpu->header.words, words, count * sizeof(*cpu->words));
	cpu->header.words += count;
	b->words += count;
}

void kt_binder_put(struct kt_binder *b, uint32_t cpu, uint32_t number, uint32_t arg,
		   const void *payload, size_t bytes)
{
	struct kt_decoder decoder = { .head.cpu = cpu };
	struct kt_block *scratch = b->scratch;
	uint64_t now = b->cpus[cpu].now;

	if (!b->cpus[cpu].live)
		return;
	scratch->header.base = now;
	scratch->header.words = 1 + WORDS_OF(bytes);
	scratch->words[scratch->header.words - 1] = 0;
	scratch->words[0] = word_of(now, number, arg, WORDS_OF(bytes));
	if (bytes)
		memcpy(scratch->words + 1, payload, bytes);
	if (b->in_slice)
		append(b, cpu, scratch->words, scratch->header.words);

	kt_decoder_load(&decoder, scratch);
	if (!kt_decoder_advance(&decoder))
		return;
	b->events += b->in_slice && kt_event_counts(&decoder.head);
	kt_machine_step(b->machine, &decoder.head);
}

void kt_binder_finish(struct kt_binder *b, uint64_t end)
{
	if (!b->in_slice)
		begin_slice(b, b->slice.begin);
	end_slice(b, kt_later(end, b->slice.begin));
	b->out_of_memory |= b->machine->out_of_memory;
	kt_write_ending(b->writer, b->index, b->index_count);
}
