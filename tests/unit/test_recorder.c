// SPDX-License-Identifier: GPL-2.0-only
/* The module's recorder on a scripted clock, read back by the decoder. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#include "format/counts.h"
#include "format/decoder.h"
#include "tests/unit/recorder_host.h"

#define MAX_EVENTS 200000

static u64 now;
static bool interrupt_next_reading;
static struct kt_event expected[MAX_EVENTS];
static size_t expected_count;

u64 fake_counter_ticks(void)
{
	if (interrupt_next_reading) {
		interrupt_next_reading = false;
		kt_record_nmi(KT_EV_TRAP + KT_TRAP_PAGE_FAULT, 0);
	}
	return now;
}

static void start(size_t pool_blocks, bool ring)
{
	now = 7 * KT_EPOCH_TICKS - 3;
	expected_count = 0;
	kt_clock_is_counter = true;
	host_start(pool_blocks, ring);
}

static struct kt_status stop(void)
{
	struct kt_status status = { .end_ticks = now };

	kt_recorder_close_cpu(0);
	kt_recorder_report(&status);
	return status;
}

static void expect(enum kt_event_type type, uint32_t id, uint32_t arg)
{
	expected[expected_count++] =
		(struct kt_event){ .time = now, .type = type, .id = id, .arg = arg };
}

static void enter(int nr, unsigned long arg)
{
	if (!kt_try_record_call(KT_EV_CALL, nr, &arg))
		kt_record_slow(KT_EV_CALL + nr, (u16)arg);
	expect(KT_ENTER, nr, (u16)arg);
}

static void leave(long value)
{
	kt_record_return(value);
	expect(KT_LEAVE, KT_NO_ID, (uint32_t)value);
}

static void mark(const void *text, size_t bytes)
{
	kt_record_payload(KT_EV_MARK, bytes, text, bytes);
	expect(KT_MARK, 0, bytes);
}

/* Compares the main stream with the first of the expected events, and returns how many it had. */
static size_t read_back(void)
{
	struct kt_decoder decoder = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < HOST_BLOCKS; i++) {
		if (host_blocks[i].header.stream != KT_STREAM_MAIN)
			continue;
		kt_decoder_load(&decoder, &host_blocks[i]);
		for (; kt_decoder_advance(&decoder); count++) {
			assert_true(count < expected_count);
			assert_int_equal(decoder.head.time, expected[count].time);
			assert_int_equal(decoder.head.type, expected[count].type);
			assert_int_equal(decoder.head.id, expected[count].id);
			assert_int_equal(decoder.head.arg, expected[count].arg);
		}
	}
	assert_int_equal(decoder.malformed + decoder.backward, 0);
	return count;
}

static void pass_random_time(void)
{
	static const u64 gaps[] = {
		0, 1, 40, 40, 254, 255, KT_EPOCH_TICKS - 1, KT_EPOCH_TICKS, 1ULL << 28, 1ULL << 32
	};

	now += gaps[random() % (random() % 8 ? 6 : 10)];
}

static void record_random_calls(void)
{
	static const long values[] = { 0, 127, 128, -128, -129, 100000, -1, 0x7f1234567000 };
	static const char text[KT_MARK_MAX_BYTES] = "text";

	while (expected_count < MAX_EVENTS - 3) {
		enter((int)(random() % KT_CALL_NUMBERS), random());
		pass_random_time();
		if (random() % 64 == 0)
			mark(text, 1 + random() % sizeof(text));
		leave(values[random() % 8]);
		pass_random_time();
	}
}

static void random_calls_read_back_exactly(void **state)
{
	for (unsigned int seed = 0; seed < 6; seed++) {
		srandom(seed);
		start(HOST_BLOCKS - KT_STREAM_KINDS, false);
		kt_clock_is_counter = seed % 2;
		record_random_calls();
		assert_int_equal(stop().lost.full, 0);
		assert_int_equal(read_back(), expected_count);
	}
}

static void written_equals_read_plus_lost(void **state)
{
	struct kt_status status;

	start(3, false);
	record_random_calls();
	status = stop();
	assert_true(status.flags & KT_SESSION_FILLED);
	assert_int_equal(read_back() + status.lost.full, expected_count);
	assert_int_equal(status.end_ticks, expected[expected_count - status.lost.full].time);
}

static void a_short_call_takes_one_word(void **state)
{
	start(1, false);
	now += 3;
	kt_recorder_wake_stream();
	enter(39, 0);
	now += KT_FOLD_MAX_TICKS;
	leave(-9);
	assert_int_equal(stop().written_events, 2);
	assert_int_equal(host_blocks[0].header.words, 1);
	assert_int_equal(read_back(), 2);
}

static void a_return_never_folds_into_a_payload(void **state)
{
	union kt_word lookalike = { .time_and_event = KT_EV_CALL };

	start(1, false);
	kt_recorder_wake_stream();
	enter(1, 0);
	mark(&lookalike, sizeof(lookalike));
	leave(8);
	assert_int_equal(stop().written_events, 3);
	assert_int_equal(host_blocks[0].header.words, 4);
	assert_int_equal(host_blocks[0].words[2], lookalike.whole);
}

static void the_ring_accounts_for_what_it_overwrote(void **state)
{
	struct kt_status status;
	u64 kept = 0, oldest = UINT64_MAX;

	start(3, true);
	record_random_calls();
	status = stop();
	for (size_t i = 0; i < HOST_BLOCKS; i++) {
		kept += host_blocks[i].header.events;
		if (host_blocks[i].header.sequence)
			oldest = min(oldest, host_blocks[i].header.begin);
	}
	assert_int_equal(status.flags, KT_SESSION_WRAPPED);
	assert_int_equal(status.written_events, expected_count);
	assert_int_equal(status.written_events, kept + status.overwritten_events);
	assert_int_equal(status.begin_ticks, oldest);
}

static void an_exception_inside_the_nmi_writer_is_counted(void **state)
{
	struct kt_status status;

	start(1, false);
	interrupt_next_reading = true;
	kt_record_nmi(KT_EV_TRAP + KT_TRAP_NMI, 0);
	status = stop();
	assert_int_equal(status.lost.nmi, 1);
	assert_int_equal(host_blocks[KT_STREAM_NMI].header.words, 1);
}

static void what_a_reader_has_seen_of_an_open_block_never_changes(void **state)
{
	struct kt_block_header header;
	u64 seen;

	start(1, true);
	kt_recorder_wake_stream();
	enter(39, 0);
	kt_recorder_peek(&host_blocks[0], &header);
	assert_int_equal(header.sequence, 0);
	kt_recorder_checkpoint(now);
	seen = host_blocks[0].words[0];
	leave(1);
	kt_recorder_peek(&host_blocks[0], &header);
	assert_int_equal(header.words, 1);
	assert_int_equal(header.end, now);
	assert_int_equal(host_blocks[0].words[0], seen);
}

/* The gains of all counts in the main stream, each of which must come with its event. */
static size_t read_gains(struct kt_gain *gains)
{
	struct kt_decoder decoder = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < HOST_BLOCKS; i++) {
		kt_decoder_load(&decoder, &host_blocks[i]);
		while (kt_decoder_advance(&decoder)) {
			u64 time = decoder.head.time;

			if (decoder.head.type != KT_COUNTS)
				continue;
			gains[count] = KT_NO_GAIN;
			kt_gain_add(&gains[count++], &decoder.head);
			assert_true(kt_decoder_advance(&decoder) && kt_event_counts(&decoder.head));
			assert_int_equal(decoder.head.time, time);
		}
	}
	return count;
}

static void start_counting(size_t pool_blocks)
{
	start(pool_blocks, false);
	now += 3;
	kt_recorder_wake_stream();
	kt_recorder_set_counting(true);
	kt_recorder_leave_fast_path();
}

/* Around each limit of the short forms. */
static u64 random_gain(void)
{
	static const int bits[] = { 1, 1, 6, 6, 13, 13, 16, 32, 44 };

	return (1ULL << bits[random() % 9]) - random() % 3;
}

static void counts_read_back_exactly(void **state)
{
	enum {
		EVENTS = 100000
	};
	static struct kt_gain gained[EVENTS], gains[EVENTS];
	size_t count = 0;
	u32 live_before = 0;

	srandom(1);
	start_counting(HOST_BLOCKS - KT_STREAM_KINDS);
	/* The totals go round on the way. */
	host_meter.now = (struct kt_counts){ -1000, -2000, -3000 };
	for (size_t i = 0; i < EVENTS; i++) {
		struct kt_gain gain = { { random_gain(), random_gain(), random_gain() }, 0 };

		if (random() % 16 == 0)
			host_meter.live = random() % (KT_COUNTED_ALL + 1);
		host_meter.now.cycles += gain.counts.cycles;
		host_meter.now.instructions += gain.counts.instructions;
		host_meter.now.misses += gain.counts.misses;
		gain.known = host_meter.live & live_before;
		live_before = host_meter.live;
		if (host_meter.live)
			gained[count++] = gain;
		if (i % 2)
			leave(0);
		else
			enter(39, 0);
		pass_random_time();
	}
	assert_int_equal(stop().written_events, EVENTS);
	assert_int_equal(read_gains(gains), count);
	for (size_t i = 0; i < count; i++) {
		const struct kt_counts *read = &gains[i].counts, *truth = &gained[i].counts;
		bool ipc = gained[i].known & KT_COUNTED_IPC;

		assert_int_equal(gains[i].known, gained[i].known);
		assert_int_equal(read->cycles, ipc ? truth->cycles : 0);
		assert_int_equal(read->instructions, ipc ? truth->instructions : 0);
		assert_int_equal(read->misses,
				 gained[i].known & KT_COUNTED_MISSES ? truth->misses : 0);
	}
}

static void small_counts_take_one_word_and_nmis_take_none(void **state)
{
	start_counting(1);
	host_meter.live = host_meter.was_live = KT_COUNTED_ALL;
	host_meter.now = (struct kt_counts){ 8191, 5, 63 };
	enter(39, 0);
	kt_record_nmi(KT_EV_TRAP + KT_TRAP_NMI, 0);
	kt_record_slow(KT_EV_NEW_TID, 7);
	assert_int_equal(stop().written_events, 2);
	assert_int_equal(host_blocks[0].header.words, 3);
	assert_int_equal(host_blocks[0].words[0] << KT_TIME_BITS,
			 (0x230ULL << 32 | 63U << 26 | 5 << 13 | 8191) << KT_TIME_BITS);
	assert_int_equal(host_blocks[KT_STREAM_NMI].header.words, 1);
}

static void the_fast_path_is_back_once_counting_ends(void **state)
{
	start_counting(1);
	now += KT_EPOCH_TICKS;
	enter(39, 0);
	assert_false(kt_has_room(now));
	kt_recorder_set_counting(false);
	now += KT_EPOCH_TICKS;
	leave(0);
	assert_true(kt_has_room(now));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_calls_read_back_exactly),
		cmocka_unit_test(written_equals_read_plus_lost),
		cmocka_unit_test(a_short_call_takes_one_word),
		cmocka_unit_test(a_return_never_folds_into_a_payload),
		cmocka_unit_test(the_ring_accounts_for_what_it_overwrote),
		cmocka_unit_test(an_exception_inside_the_nmi_writer_is_counted),
		cmocka_unit_test(what_a_reader_has_seen_of_an_open_block_never_changes),
		cmocka_unit_test(counts_read_back_exactly),
		cmocka_unit_test(small_counts_take_one_word_and_nmis_take_none),
		cmocka_unit_test(the_fast_path_is_back_once_counting_ends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
