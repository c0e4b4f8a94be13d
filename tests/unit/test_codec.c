// SPDX-License-Identifier: BSD-3-Clause
/* Any payload comes back as it was, and no stored bytes make the expander leave its buffers. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "codec/codec.h"
#include "codec/columns.h"
#include "codec/frame.h"

#define HEADER_BYTES sizeof(struct kt_block_header)

static struct kt_encoder *encoder;
static struct kt_expander *expander;
static struct kt_block block;
static struct kt_columns columns;

/* Each of these ends at a page that cannot be touched. */
static uint8_t *input_end, *room;
static struct kt_block *joined;

static uint8_t *fenced_end(size_t bytes)
{
	uint8_t *start = mmap(NULL, bytes + getpagesize(), PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_true(start != MAP_FAILED && !mprotect(start + bytes, getpagesize(), PROT_NONE));
	return start + bytes;
}

static uint8_t *fence(const void *data, size_t bytes)
{
	return memcpy(input_end - bytes, data, bytes);
}

static uint64_t random_word(void)
{
	return (uint64_t)random() << 42 ^ (uint64_t)random() << 21 ^ random();
}

static uint64_t word_of(uint64_t time, uint64_t event, uint32_t argument)
{
	return time << KT_TIME_SHIFT | event << KT_EVENT_SHIFT | argument;
}

/* Draws on @variety keys, among them calls and records, with gaps of up to @gap_bits. */
static size_t make_block(size_t words, uint32_t variety, int gap_bits)
{
	uint64_t time = random_word();

	block.header = (struct kt_block_header){ .words = words, .begin = time };
	for (size_t i = 0; i < words; i++) {
		uint32_t choice = random() % variety, event = choice * 0x1d3 % 0x1000;
		uint32_t ticks = event >= KT_EV_CALL && event < KT_EV_RETURN ? random() % 4 : 0;

		time += random() % (1 << gap_bits);
		block.words[i] = word_of(time, event, choice | ticks << KT_FOLD_TICKS_SHIFT);
		if (random() % 50 == 0)
			block.words[i] = word_of(time, random() % 2 ? KT_EV_TIME : KT_EV_MARK,
						 random() % 4 << KT_RECORD_WORDS_SHIFT);
	}
	return HEADER_BYTES + words * sizeof(*block.words);
}

static void expect_columns_to_join(size_t bytes)
{
	size_t total;

	kt_columns_split(fence(&block, bytes), bytes, &columns);
	total = columns.ends[KT_COLUMNS - 1];
	assert_true(total <= sizeof(columns.bytes));
	assert_int_equal(kt_columns_join(fence(columns.bytes, total), total, joined), bytes);
	assert_memory_equal(joined, &block, bytes);
}

static struct kt_payload round_trip(enum kt_chunk_type type, const void *data, size_t bytes)
{
	struct kt_payload stored = { fence(data, bytes), bytes, KT_ENCODING_PLAIN }, back;

	encoder->encode(encoder, type, &stored);
	assert_int_equal(stored.bytes % 8, 0);
	assert_true(stored.encoding ? stored.bytes < bytes : stored.bytes == bytes);
	back = stored;
	if (stored.encoding)
		assert_null(kt_expand(expander, &back, room));
	assert_int_equal(back.bytes, bytes);
	assert_memory_equal(back.data, data, bytes);
	return stored;
}

static void blocks_of_every_size_and_variety_come_back(void **state)
{
	static const uint32_t varieties[] = { 1, 20, 254, 255, 256, 5000 };

	for (size_t round = 0; round < 600; round++) {
		size_t words = round < 200 ? round : KT_BLOCK_WORDS - random() % (round * 12);
		size_t bytes = make_block(words, varieties[round % 6], round % 21);

		expect_columns_to_join(bytes);
		round_trip(KT_CHUNK_BLOCK, &block, bytes);
	}
}

static void noise_comes_back_and_is_stored_plain(void **state)
{
	for (int round = 0; round < 50; round++) {
		for (size_t i = 0; i < KT_BLOCK_WORDS; i++)
			block.words[i] = random_word();
		expect_columns_to_join(sizeof(block));
		assert_int_equal(round_trip(KT_CHUNK_BLOCK, &block, sizeof(block)).encoding,
				 KT_ENCODING_PLAIN);
	}
}

/* Every word is a call, with a new key and a wide time. */
static void the_worst_block_just_fits(void **state)
{
	for (size_t i = 0; i < KT_BLOCK_WORDS; i++)
		block.words[i] = word_of(random(), KT_EV_CALL, i);
	expect_columns_to_join(sizeof(block));
	assert_true(columns.ends[KT_COLUMNS - 1] > sizeof(columns.bytes) * 0.95);
}

static void a_record_may_overrun_its_block(void **state)
{
	for (size_t left = 0; left < 4; left++) {
		make_block(KT_BLOCK_WORDS, 20, 8);
		memset(block.words + KT_BLOCK_WORDS - 20, 0, 20 * sizeof(*block.words));
		block.words[KT_BLOCK_WORDS - 1 - left] = word_of(1, KT_EV_GPU, ~0U);
		expect_columns_to_join(sizeof(block));
		block.words[KT_BLOCK_WORDS - 1 - left] =
			word_of(1, KT_EV_TIME, 1 << KT_RECORD_WORDS_SHIFT);
		expect_columns_to_join(sizeof(block));
	}
}

static void other_payloads_shrink_unless_they_are_landmarks(void **state)
{
	static const uint8_t zeros[KT_CHUNK_MAX_BYTES];

	assert_int_equal(round_trip(KT_CHUNK_GPU, zeros, sizeof(zeros)).encoding, KT_ENCODING_ZSTD);
	assert_int_equal(round_trip(KT_CHUNK_BLOCK, zeros, KT_BLOCK_BYTES + 8).encoding,
			 KT_ENCODING_ZSTD);
	assert_int_equal(round_trip(KT_CHUNK_SESSION, zeros, 432).encoding, KT_ENCODING_PLAIN);
	for (size_t bytes = 0; bytes <= 2 * HEADER_BYTES; bytes += 8)
		round_trip(KT_CHUNK_BLOCK, zeros, bytes);
}

static void spoil(uint8_t *data, size_t bytes)
{
	for (int changes = random() % 4; changes >= 0; changes--)
		data[random() % (random() % 4 ? bytes : 4)] = random() % 2 ? 0xff : random();
}

static void spoilt_columns_stay_in_bounds(void **state)
{
	int refused = 0, rounds = 3000;

	for (int round = 0; round < rounds; round++) {
		size_t words = round % 20 ? (size_t)random() % 300 : KT_BLOCK_WORDS, total, bytes;
		uint8_t *input;

		kt_columns_split(&block, make_block(words, 300, 18), &columns);
		total = columns.ends[KT_COLUMNS - 1];
		assert_int_equal(
			kt_columns_join(fence(columns.bytes, round % 68), round % 68, joined), 0);
		input = fence(columns.bytes, total);
		spoil(input, total);
		bytes = kt_columns_join(input, total, joined);
		assert_true(!bytes || kt_is_block_size(bytes));
		refused += !bytes;
	}
	assert_in_range(refused, rounds / 10, rounds - 1);
}

/* One record with a full payload, and then as many heads as a block has words. */
static void columns_of_more_than_a_block_are_refused(void **state)
{
	struct kt_column_counts counts = { .heads = KT_BLOCK_WORDS };
	size_t extras = sizeof(counts) + HEADER_BYTES, codes = extras + 6 + 255 * 8UL;
	size_t total = codes + 2 * KT_BLOCK_WORDS;
	uint64_t key = word_of(0, KT_EV_GPU, ~0U);

	memset(columns.bytes, 1, total);
	memcpy(columns.bytes, &counts, sizeof(counts));
	memcpy(columns.bytes + extras, &key, 6);
	columns.bytes[codes] = 255;
	assert_int_equal(kt_columns_join(fence(columns.bytes, total), total, joined), 0);
}

static void spoilt_frames_stay_in_bounds(void **state)
{
	struct kt_payload sound = round_trip(KT_CHUNK_BLOCK, &block, make_block(2000, 40, 6));
	int refused = 0;

	assert_int_equal(sound.encoding, KT_ENCODING_COLUMNS);
	for (int round = 0; round < 2000; round++) {
		size_t bytes = round % 4 ? sound.bytes : 4 + random() % (sound.bytes - 4);
		struct kt_payload payload = { fence(sound.data, bytes), bytes, 1 + round % 2 };

		spoil(input_end - bytes, bytes);
		if (kt_expand(expander, &payload, room))
			refused++;
		else
			assert_true(payload.bytes <= KT_CHUNK_MAX_BYTES && !(payload.bytes % 8));
	}
	assert_true(refused > 500);
}

static const char *expand_zeros(size_t plain_bytes, size_t stored_bytes, uint16_t encoding)
{
	static const uint8_t zeros[KT_CHUNK_MAX_BYTES + 8];
	struct kt_frame_writer *writer = kt_frame_writer_new(KT_REPETITIVE);
	uint8_t *stored = fence(zeros, stored_bytes);

	assert_true(kt_frame_write(writer, zeros, plain_bytes, stored, stored_bytes));
	kt_frame_writer_free(writer);
	return kt_expand(expander, &(struct kt_payload){ stored, stored_bytes, encoding }, room);
}

static void expansion_is_limited_in_size_and_ratio(void **state)
{
	size_t most = KT_CHUNK_MAX_BYTES, least = most / KT_MAX_EXPANSION;

	assert_null(expand_zeros(most, least, KT_ENCODING_ZSTD));
	assert_non_null(expand_zeros(most, least - 8, KT_ENCODING_ZSTD));
	assert_non_null(expand_zeros(most + 8, 2 * least, KT_ENCODING_ZSTD));
	assert_non_null(expand_zeros(most, least, KT_ENCODING_COLUMNS));
}

static int set_up(void **state)
{
	encoder = kt_encoder_new();
	expander = kt_expander_new();
	input_end = fenced_end(KT_CHUNK_MAX_BYTES);
	room = fenced_end(KT_CHUNK_MAX_BYTES) - KT_CHUNK_MAX_BYTES;
	joined = (struct kt_block *)fenced_end(sizeof(*joined)) - 1;
	return !encoder || !expander;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(blocks_of_every_size_and_variety_come_back),
		cmocka_unit_test(noise_comes_back_and_is_stored_plain),
		cmocka_unit_test(the_worst_block_just_fits),
		cmocka_unit_test(a_record_may_overrun_its_block),
		cmocka_unit_test(other_payloads_shrink_unless_they_are_landmarks),
		cmocka_unit_test(spoilt_columns_stay_in_bounds),
		cmocka_unit_test(columns_of_more_than_a_block_are_refused),
		cmocka_unit_test(spoilt_frames_stay_in_bounds),
		cmocka_unit_test(expansion_is_limited_in_size_and_ratio),
	};

	return cmocka_run_group_tests(tests, set_up, NULL);
}
