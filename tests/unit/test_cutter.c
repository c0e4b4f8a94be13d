// SPDX-License-Identifier: GPL-2.0-only
/* The module's recorder fills a ring at random, and the cutter reads it as a stream does. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "control/collect/cutter.h"
#include "format/decoder.h"
#include "tests/unit/recorder_host.h"

#define SEEDS 12
#define EVENTS 100000
#define SPARE_EVENTS 16
#define FIRST_TID 1 /* what recorder_host.c says is running */

struct truth {
	struct kt_event events[EVENTS + SPARE_EVENTS];
	size_t count;
	size_t passed; /* by the cursor */
	uint32_t tid; /* running at the cursor */
};

static struct truth truths[KT_STREAM_KINDS];
static struct kt_cutter cutter;
static uint64_t passed_events;
static bool in_call;
static u64 now;

/* What the seeds must come upon, for the test to mean anything. */
static struct {
	size_t split_calls, gaps, cuts_between_blocks;
} met;

u64 fake_counter_ticks(void)
{
	return now;
}

static void expect(enum kt_stream_kind kind, enum kt_event_type type, uint32_t id, uint32_t arg)
{
	truths[kind].events[truths[kind].count++] =
		(struct kt_event){ .time = now, .type = type, .id = id, .arg = arg };
}

static void record_call_or_return(void)
{
	static const long values[] = { 0, 127, -128, 128 };
	unsigned long arg = (u16)random();
	long value = values[random() % 4];
	int nr = (int)(random() % KT_CALL_NUMBERS);

	in_call = !in_call;
	if (!in_call) {
		kt_record_return(value);
		expect(KT_STREAM_MAIN, KT_LEAVE, KT_NO_ID, value);
		return;
	}
	if (!kt_try_record_call(KT_EV_CALL, nr, &arg))
		kt_record_slow(KT_EV_CALL + nr, arg);
	expect(KT_STREAM_MAIN, KT_ENTER, nr, arg);
}

static void record_something(void)
{
	static const u64 gaps[] = { 0, 0, 1, 40, 254, 255, KT_EPOCH_TICKS, 1ULL << 32 };
	static const char text[KT_MARK_MAX_BYTES];
	uint32_t bytes = 1 + random() % sizeof(text), tid = 1 + random() % 1000;

	now += gaps[random() % (random() % 200 ? 6 : 8)];
	switch (random() % 32) {
	case 0:
		kt_record_payload(KT_EV_MARK, bytes, text, bytes);
		expect(KT_STREAM_MAIN, KT_MARK, 0, bytes);
		break;
	case 1:
		kt_record_payload(KT_EV_TASK, KT_TASK_RENAME, text, sizeof(struct kt_task));
		expect(KT_STREAM_MAIN, KT_TASK, KT_TASK_RENAME, KT_TASK_RENAME);
		break;
	case 2:
		kt_record(KT_EV_SWITCH, tid);
		raw_cpu_write(kt_main.running_tid, tid);
		expect(KT_STREAM_MAIN, KT_SWITCH, tid, 0);
		break;
	case 3 ... 6:
		kt_record_nmi(KT_EV_TRAP + KT_TRAP_NMI, 0);
		expect(KT_STREAM_NMI, KT_ENTER, KT_TRAP_NMI, 0);
		break;
	default:
		record_call_or_return();
	}
}

static int by_stream(const void *left, const void *right)
{
	const struct kt_block_header *a = left, *b = right;

	return a->stream != b->stream ? a->stream - b->stream : (int)(a->sequence - b->sequence);
}

/* As kt_blocks_copy() does. Returns the time from which nothing is missing. */
static uint64_t copy_ring(struct kt_blocks *blocks)
{
	static struct kt_block copies[HOST_BLOCKS];
	static struct kt_place places[HOST_BLOCKS];
	struct kt_status status = { 0 };
	struct kt_block_header header;

	kt_recorder_checkpoint(now);
	kt_recorder_report(&status);
	*blocks = (struct kt_blocks){ .places = places };
	for (uint32_t i = 0; i < HOST_BLOCKS; i++) {
		kt_recorder_peek(&host_blocks[i], &header);
		if (!header.sequence || header.end < kt_later(cutter.ticks, status.begin_ticks))
			continue;
		copies[i].header = header;
		memcpy(copies[i].words, host_blocks[i].words, header.words * sizeof(u64));
		places[blocks->count++] = (struct kt_place){ header, header.stream, i, &copies[i] };
	}
	qsort(places, blocks->count, sizeof(*places), by_stream);
	return status.begin_ticks;
}

static const struct kt_event *pass_event(struct truth *truth, uint64_t end)
{
	const struct kt_event *event = &truth->events[truth->passed];

	if (truth->passed == truth->count || event->time >= end)
		return NULL;
	truth->passed++;
	passed_events += event->type != KT_TASK;
	if (event->type == KT_SWITCH)
		truth->tid = event->id;
	return event;
}

/* Only half of a folded call may lie outside the slice. */
static void compare_piece(const struct kt_piece *piece, uint64_t begin, uint64_t end)
{
	struct truth *truth = &truths[piece->header.stream];
	struct kt_decoder decoder = { 0 };
	static struct kt_block block;

	assert_false(piece->header.flags & KT_BLOCK_OFFLINE);
	if (piece->header.stream == KT_STREAM_MAIN)
		assert_int_equal(piece->header.tid, truth->tid);
	block.header = piece->header;
	memcpy(block.words, piece->words, piece->header.words * sizeof(u64));
	kt_decoder_load(&decoder, &block);
	while (kt_decoder_advance(&decoder)) {
		const struct kt_event *event = &decoder.head, *expected;

		if (event->time < begin || event->time >= end) {
			assert_true(event->flags & KT_EVENT_FOLDED);
			assert_int_equal(event->type, event->time < begin ? KT_ENTER : KT_LEAVE);
			met.split_calls++;
			continue;
		}
		expected = pass_event(truth, end);
		assert_non_null(expected);
		assert_int_equal(event->time, expected->time);
		assert_int_equal(event->type, expected->type);
		assert_int_equal(event->id, expected->id);
		assert_int_equal(event->arg, expected->arg);
	}
	assert_int_equal(decoder.malformed + decoder.backward, 0);
}

static void cut_and_compare(const struct kt_blocks *blocks, uint64_t end)
{
	uint64_t begin = cutter.ticks, covered = begin;

	assert_true(kt_cutter_cut(&cutter, blocks, end));
	for (size_t i = 0; i < cutter.piece_count; i++) {
		const struct kt_block_header *header = &cutter.pieces[i].header;

		if (header->stream == KT_STREAM_MAIN) {
			assert_int_equal(header->begin, covered);
			covered = header->end;
		}
		compare_piece(&cutter.pieces[i], begin, end);
	}
	assert_int_equal(covered, end);
	for (int kind = 0; kind < KT_STREAM_KINDS; kind++)
		assert_null(pass_event(&truths[kind], end));
	assert_int_equal(kt_cutter_events(&cutter), passed_events);
}

static void skip_to(const struct kt_blocks *blocks, uint64_t end)
{
	assert_true(kt_cutter_cut(&cutter, blocks, end));
	for (int kind = 0; kind < KT_STREAM_KINDS; kind++)
		while (pass_event(&truths[kind], end))
			continue;
	assert_int_equal(kt_cutter_events(&cutter), passed_events);
}

/* On or just beside an event or the edge of a block, since that is where a cut can go wrong. */
static uint64_t awkward_time(const struct kt_blocks *blocks)
{
	const struct truth *truth = &truths[KT_STREAM_MAIN];
	size_t left = truth->count - truth->passed;

	if (!left || !blocks->count)
		return now;
	if (random() % 4 == 0)
		return blocks->places[random() % blocks->count].header.end + random() % 3 - 1;
	return truth->events[truth->passed + random() % (random() % 2 ? left : min(left, 3))].time +
	       random() % 2;
}

static void read_round(void)
{
	struct kt_blocks blocks;

	/* The first round only places the cursor. */
	if (copy_ring(&blocks) > cutter.ticks || !cutter.ticks) {
		met.gaps += cutter.ticks != 0;
		skip_to(&blocks, now);
		return;
	}
	for (int tries = (int)(random() % 12); tries; tries--) {
		uint64_t time = awkward_time(&blocks);

		if (time <= cutter.ticks || time >= now)
			continue;
		for (size_t i = 0; i < blocks.count; i++)
			met.cuts_between_blocks += blocks.places[i].header.end == time;
		cut_and_compare(&blocks, time);
	}
	if (now > cutter.ticks)
		cut_and_compare(&blocks, now);
}

static void run_seed(unsigned int seed, size_t ring_blocks)
{
	static const long round_events[] = { 3, 100, 3000, 20000 };
	const struct truth *truth = &truths[KT_STREAM_MAIN];

	srandom(seed);
	now = 7 * KT_EPOCH_TICKS - 3;
	passed_events = 0;
	in_call = false;
	for (int kind = 0; kind < KT_STREAM_KINDS; kind++) {
		truths[kind].count = truths[kind].passed = 0;
		truths[kind].tid = FIRST_TID;
	}
	cutter = (struct kt_cutter){ 0 };
	assert_true(kt_cutter_set_cpus(&cutter, 1));
	kt_clock_is_counter = seed % 4;
	host_start(ring_blocks, true);
	kt_recorder_wake_stream();
	now++;
	read_round();
	while (truth->count < EVENTS) {
		for (long n = random() % round_events[random() % 4]; n && truth->count < EVENTS;
		     n--)
			record_something();
		read_round();
	}
	now++;
	read_round();
	assert_int_equal(truth->passed, truth->count);
	kt_cutter_free(&cutter);
}

static void consecutive_cuts_give_each_event_once(void **state)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++)
		run_seed(seed, HOST_BLOCKS - KT_STREAM_KINDS);
	assert_int_equal(met.gaps, 0);
	assert_true(met.split_calls && met.cuts_between_blocks);
}

static void the_count_stays_exact_across_what_the_ring_overwrote(void **state)
{
	for (unsigned int seed = 1; seed <= SEEDS; seed++)
		run_seed(SEEDS + seed, 1 + seed % 3);
	assert_true(met.gaps);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(consecutive_cuts_give_each_event_once),
		cmocka_unit_test(the_count_stays_exact_across_what_the_ring_overwrote),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
