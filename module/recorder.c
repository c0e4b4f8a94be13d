// SPDX-License-Identifier: GPL-2.0-only
/* The recorder's slow paths: changes of block and epoch, records, NMIs and losses. */
#include "pool.h"
#include "recorder.h"

#define TIME_RECORD_WORDS 2
#define COUNTS_RECORD_WORDS (1 + sizeof(struct kt_counts) / sizeof(union kt_word))

DEFINE_PER_CPU_ALIGNED(struct kt_stream, kt_main);
static DEFINE_PER_CPU_ALIGNED(struct kt_stream, kt_nmi);
static bool gate_open __read_mostly;
static bool is_counting __read_mostly;

static struct kt_stream *stream_of(unsigned int cpu, enum kt_stream_kind kind)
{
	return kind == KT_STREAM_MAIN ? per_cpu_ptr(&kt_main, cpu) : per_cpu_ptr(&kt_nmi, cpu);
}

void kt_recorder_reset(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		for (int kind = 0; kind < KT_STREAM_KINDS; kind++)
			*stream_of(cpu, kind) =
				(struct kt_stream){ .block = kt_pool_first(cpu, kind) };
	}
}

void kt_recorder_set_running(bool running)
{
	/* Pairs with append(): the streams are set up before anyone finds the gate open. */
	smp_store_release(&gate_open, running);
}

void kt_recorder_set_counting(bool on)
{
	WRITE_ONCE(is_counting, on);
}

static bool counting(void)
{
	return READ_ONCE(is_counting);
}

void kt_recorder_leave_fast_path(void)
{
	kt_local_write(kt_main, deadline, 0);
	kt_local_write(kt_main, call_ticks, 0);
}

static u16 open_words(const struct kt_stream *stream)
{
	return READ_ONCE(stream->cursor) - (union kt_word *)READ_ONCE(stream->block)->words;
}

static void close_block(struct kt_stream *stream, u64 ticks)
{
	struct kt_block_header *header = &stream->block->header;

	stream->deadline = 0;
	stream->call_ticks = 0;
	if (!stream->open)
		return;
	stream->open = false;
	header->words = open_words(stream);
	header->events = header->words + stream->surplus;
	header->lost = stream->lost_full + stream->lost_nested;
	stream->closed_events += header->events;
	/* Pairs with kt_recorder_peek(): a header with an end is complete. */
	smp_store_release(&header->end, ticks);
}

/* Makes stream->block one that may be written over. */
static bool take_block(struct kt_stream *stream)
{
	struct kt_block *block = stream->block;

	if (!block->header.sequence)
		return true;
	block = kt_pool_exchange(block);
	if (!block)
		return false;
	stream->block = block;
	stream->overwritten_events += block->header.events;
	stream->overwritten_until = max(stream->overwritten_until, block->header.end);
	return true;
}

static void start_epoch(struct kt_stream *stream, u64 ticks)
{
	stream->epoch_end = (ticks | (KT_EPOCH_TICKS - 1)) + 1;
	stream->deadline = kt_clock_is_counter && !counting() ? stream->epoch_end : 0;
}

static bool change_block(struct kt_stream *stream, enum kt_stream_kind kind, u64 ticks)
{
	bool continues = stream->open;
	struct kt_block_header *header;

	close_block(stream, ticks);
	if (!take_block(stream)) {
		stream->full_since = ticks;
		return false;
	}
	header = &stream->block->header;
	WRITE_ONCE(header->sequence, 0);
	/* A reader that copies anything new will then find the old sequence number gone. */
	smp_wmb();
	*header = (struct kt_block_header){
		.cpu = raw_smp_processor_id(),
		.stream = kind,
		.begin = ticks,
		.base = ticks,
		.events_before = stream->closed_events,
	};
	kt_describe_current(header);
	/* In the middle of a switch, the stream is ahead of "current". */
	if (continues && kind == KT_STREAM_MAIN)
		header->tid = stream->running_tid;
	/* Pairs with kt_recorder_peek(). */
	smp_store_release(&header->sequence, ++stream->sequence);
	stream->running_tid = header->tid;
	stream->surplus = 0;
	stream->cursor = (union kt_word *)stream->block->words;
	stream->limit = stream->cursor + KT_BLOCK_WORDS;
	stream->open = true;
	start_epoch(stream, ticks);
	return true;
}

static bool is_metadata(u32 event)
{
	return event == KT_EV_TASK || event == KT_EV_NEW_TID || event == KT_EV_TIME;
}

static void put(struct kt_stream *stream, u64 ticks, u32 event, u32 arg, const void *payload,
		size_t bytes)
{
	size_t words = DIV_ROUND_UP(bytes, sizeof(union kt_word));
	union kt_word *word = stream->cursor;

	word[words].whole = 0;
	word->time_and_event = ((u32)ticks << KT_EVENT_BITS) + event;
	word->arg = words << KT_RECORD_WORDS_SHIFT | arg;
	if (bytes)
		memcpy(word + 1, payload, bytes);
	stream->cursor += 1 + words;
	stream->surplus -= (s32)words + is_metadata(event);
}

static bool fits(u64 count, unsigned int bits)
{
	return !(count >> bits);
}

/* Returns the short form that holds @gain, with its argument, or else 0. */
static u32 shorten(const struct kt_counts *gain, u32 known, u32 *arg)
{
	static const struct {
		u16 event;
		u16 ipc_bits;
	} forms[] = {
		[KT_COUNTED_IPC] = { KT_EV_IPC, KT_IPC_BITS },
		[KT_COUNTED_MISSES] = { KT_EV_MISSES, 0 },
		[KT_COUNTED_ALL] = { KT_EV_IPC_MISSES, KT_IPC_MISSES_BITS },
	};
	unsigned int bits = forms[known].ipc_bits;

	if (!fits(gain->cycles | gain->instructions, bits) || !fits(gain->misses, 32 - 2 * bits))
		return 0;
	*arg = (gain->misses << bits | gain->instructions) << bits | gain->cycles;
	return forms[known].event;
}

/* A first reading has nothing to be compared with. Its record shows where counting begins. */
static void put_counts(struct kt_stream *stream, u64 ticks, struct kt_meter *meter)
{
	u32 known = meter->live & meter->was_live, event, arg;
	struct kt_counts gain = {};

	if (known & KT_COUNTED_IPC) {
		gain.cycles = meter->now.cycles - meter->before.cycles;
		gain.instructions = meter->now.instructions - meter->before.instructions;
	}
	if (known & KT_COUNTED_MISSES)
		gain.misses = meter->now.misses - meter->before.misses;
	meter->before = meter->now;
	meter->was_live = meter->live;
	if (!meter->live)
		return;
	event = shorten(&gain, known, &arg);
	if (event)
		put(stream, ticks, event, arg, NULL, 0);
	else
		put(stream, ticks, KT_EV_COUNTS, known, &gain, sizeof(gain));
	/* Counts are metadata. */
	stream->surplus--;
}

/* Returns the time for a record of @words, with room made for it, or 0 to drop it. */
static u64 reserve(struct kt_stream *stream, enum kt_stream_kind kind, size_t words)
{
	u64 ticks;

	/* A CPU that is on its way up may not have set its counter yet. */
	if (stream->full_since || (!stream->open && !cpu_online(raw_smp_processor_id())))
		return 0;
	/* The kernel's clock can step back a little, and a word cannot precede its epoch. */
	ticks = kt_clock_ticks();
	if (stream->open)
		ticks = max(ticks, stream->epoch_end - KT_EPOCH_TICKS);
	if (!stream->open || stream->cursor + TIME_RECORD_WORDS + words > stream->limit)
		return change_block(stream, kind, ticks) ? ticks : 0;
	if (ticks >= stream->epoch_end) {
		put(stream, ticks, KT_EV_TIME, 0, &ticks, sizeof(ticks));
		start_epoch(stream, ticks);
	}
	return ticks;
}

static void append(struct kt_stream *stream, enum kt_stream_kind kind, u32 event, u32 arg,
		   const void *payload, size_t bytes)
{
	size_t words = 1 + DIV_ROUND_UP(bytes, sizeof(union kt_word));
	struct kt_meter *meter = NULL;
	u64 ticks;

	stream->call_ticks = 0;
	/* The gate comes before the clock, so nothing is turned away inside the window. */
	if (!smp_load_acquire(&gate_open))
		return;
	if (unlikely(counting()) && kind == KT_STREAM_MAIN && !is_metadata(event))
		meter = kt_meter_read();
	ticks = reserve(stream, kind, words + (meter ? COUNTS_RECORD_WORDS : 0));
	if (ticks && meter)
		put_counts(stream, ticks, meter);
	if (ticks)
		put(stream, ticks, event, arg, payload, bytes);
	else if (stream->full_since && !is_metadata(event))
		stream->lost_full++;
}

void kt_record_payload(u32 event, u32 arg, const void *payload, size_t bytes)
{
	append(raw_cpu_ptr(&kt_main), KT_STREAM_MAIN, event, arg, payload, bytes);
}

void kt_record_slow(u32 event, u32 arg)
{
	kt_record_payload(event, arg, NULL, 0);
}

/* Whatever nests here runs to its end before we go on, so a plain flag will do. */
void kt_record_nmi(u32 event, u32 arg)
{
	struct kt_stream *stream = raw_cpu_ptr(&kt_nmi);

	if (READ_ONCE(stream->busy)) {
		this_cpu_inc(kt_nmi.lost_nested);
		return;
	}
	WRITE_ONCE(stream->busy, true);
	barrier();
	append(stream, KT_STREAM_NMI, event, arg, NULL, 0);
	barrier();
	WRITE_ONCE(stream->busy, false);
}

void kt_recorder_wake_stream(void)
{
	reserve(raw_cpu_ptr(&kt_main), KT_STREAM_MAIN, 0);
}

/* An NMI may write to its stream at any point here, and we then look again. */
static void checkpoint(struct kt_stream *stream, u64 ticks)
{
	struct kt_checkpoint *point = &stream->checkpoint;

	/* The last word must not change once it has been read. */
	stream->call_ticks = 0;
	do {
		point->sequence = READ_ONCE(stream->sequence);
		point->words = READ_ONCE(stream->open) ? open_words(stream) : 0;
		point->events = point->words + READ_ONCE(stream->surplus);
		point->end = max(kt_clock_ticks(), ticks);
	} while (READ_ONCE(stream->open) && (point->words != open_words(stream) ||
					     point->sequence != READ_ONCE(stream->sequence)));
}

void kt_recorder_checkpoint(u64 ticks)
{
	kt_recorder_wake_stream();
	checkpoint(raw_cpu_ptr(&kt_main), ticks);
	checkpoint(raw_cpu_ptr(&kt_nmi), ticks);
}

void kt_recorder_peek(const struct kt_block *block, struct kt_block_header *header)
{
	const struct kt_checkpoint *point;

	/* The writer changes a header in a few instructions, and then not for long. */
	do {
		*header = block->header;
		/* Pairs with the releases in close_block() and change_block(). */
		smp_rmb();
	} while (memcmp(header, &block->header, sizeof(*header)) != 0);
	if (header->sequence && header->end)
		return;
	point = header->sequence ? &stream_of(header->cpu, header->stream)->checkpoint : NULL;
	if (!point || point->sequence != header->sequence) {
		memset(header, 0, sizeof(*header));
		return;
	}
	header->words = point->words;
	header->events = point->events;
	header->end = point->end;
}

void kt_recorder_close_cpu(unsigned int cpu)
{
	u64 ticks = kt_clock_ticks();

	for (int kind = 0; kind < KT_STREAM_KINDS; kind++)
		close_block(stream_of(cpu, kind), ticks);
}

/* While the session runs these are racy glimpses of counters that only grow. */
static void report_stream(const struct kt_stream *stream, struct kt_status *status)
{
	u64 overwritten_until = READ_ONCE(stream->overwritten_until);
	u64 full_since = READ_ONCE(stream->full_since);

	status->opened_blocks += READ_ONCE(stream->sequence);
	status->written_events += READ_ONCE(stream->closed_events);
	if (READ_ONCE(stream->open) && READ_ONCE(stream->sequence) == stream->checkpoint.sequence)
		status->written_events += stream->checkpoint.events;
	status->overwritten_events += READ_ONCE(stream->overwritten_events);
	status->lost.full += READ_ONCE(stream->lost_full);
	status->lost.nmi += READ_ONCE(stream->lost_nested);
	if (overwritten_until) {
		status->flags |= KT_SESSION_WRAPPED;
		status->begin_ticks = max(status->begin_ticks, overwritten_until);
	}
	if (full_since) {
		status->flags |= KT_SESSION_FILLED;
		status->end_ticks = min(status->end_ticks, full_since);
	}
}

void kt_recorder_report(struct kt_status *status)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		for (int kind = 0; kind < KT_STREAM_KINDS; kind++)
			report_stream(stream_of(cpu, kind), status);
		if (READ_ONCE(stream_of(cpu, KT_STREAM_MAIN)->sequence))
			status->cpus = max(status->cpus, cpu + 1);
	}
	status->end_ticks = max(status->end_ticks, status->begin_ticks);
}
