// SPDX-License-Identifier: BSD-3-Clause
#include "codec/columns.h"

#include <string.h>

/* A key is a head without its time, and without a call's ticks: the part that recurs. */
#define KEY_MASK ((1ULL << KT_TIME_SHIFT) - 1)
#define KEY_BYTES 6
#define TICKS_MASK (0xffULL << KT_FOLD_TICKS_SHIFT)

/* The latest keys have the codes below this, given in rotation. This one announces a new key. */
#define NEW_KEY 255
#define HASH_BITS 13

/* A high byte that stands for two more among the extras. */
#define WIDE_TIME 255
#define WIDE_BYTES 2

#define CONTEXTS 1024
#define SPARE_TIME_BITS (32 - KT_TIME_BITS)

/* Calls of either table, but not their returns. */
static bool is_call(uint64_t word)
{
	uint64_t mask = (uint64_t)KT_EV_RETURN << KT_EVENT_SHIFT;

	return (word & mask) == (uint64_t)KT_EV_CALL << KT_EVENT_SHIFT;
}

static size_t payload_bytes(uint64_t key)
{
	uint64_t event = key >> KT_EVENT_SHIFT;

	if (event < KT_EV_FIRST_RECORD || event > KT_EV_LAST_RECORD)
		return 0;
	return (uint8_t)(key >> KT_RECORD_WORDS_SHIFT) * sizeof(key);
}

/* The gap between two keys is expected to be what it was when they last met. */
static uint32_t context_of(uint32_t previous_code, uint32_t code)
{
	return (previous_code * 37 + code) % CONTEXTS;
}

/* Times are modulo an epoch. This orders their differences 0, -1, 1, -2 and so on. */
static uint32_t zigzag(uint32_t difference)
{
	int32_t top = (int32_t)(difference << SPARE_TIME_BITS);

	return (uint32_t)((top >> (SPARE_TIME_BITS - 1)) ^ (top >> 31));
}

static uint32_t unzigzag(uint32_t error)
{
	return error >> 1 ^ -(error & 1);
}

static uint32_t hash_of(uint64_t key)
{
	return key * 0x9e3779b97f4a7c15ULL >> (64 - HASH_BITS);
}

/* All in one place, so that the loop reaches it through one register. */
struct splitter {
	uint8_t code_by_hash[1 << HASH_BITS]; /* a hint: a wrong one only costs a new key */
	uint64_t keys[NEW_KEY];
	uint32_t gaps[CONTEXTS];
	uint32_t next_code;
	uint8_t *extras;
	uint8_t *folds_end;
	uint8_t codes[KT_BLOCK_WORDS];
	uint8_t folds[KT_BLOCK_WORDS];
	uint8_t highs[KT_BLOCK_WORDS];
	uint8_t lows[KT_BLOCK_WORDS];
};

static void put_extra(struct splitter *s, const void *data, size_t bytes)
{
	s->extras = mempcpy(s->extras, data, bytes);
}

static uint32_t add_key(struct splitter *s, uint64_t key)
{
	uint32_t code = s->next_code;

	s->next_code = code + 1 < NEW_KEY ? code + 1 : 0;
	s->keys[code] = key;
	s->code_by_hash[hash_of(key)] = code;
	put_extra(s, &key, KEY_BYTES);
	return code;
}

/* Returns the number of heads. */
static size_t split_words(struct splitter *s, const uint8_t *next, const uint8_t *end)
{
	uint32_t previous_time = 0, previous_code = 0;
	size_t heads;

	for (heads = 0; next < end; heads++) {
		uint32_t code, time, error, *gap;
		uint64_t word, key;
		size_t payload = 0;

		memcpy(&word, next, sizeof(word));
		next += sizeof(word);
		key = word & KEY_MASK;
		if (is_call(word)) {
			*s->folds_end++ = word >> KT_FOLD_TICKS_SHIFT;
			key &= ~TICKS_MASK;
		}
		code = s->code_by_hash[hash_of(key)];
		s->codes[heads] = code;
		if (__builtin_expect(s->keys[code] != key, 0)) {
			s->codes[heads] = NEW_KEY;
			code = add_key(s, key);
		}

		time = word >> KT_TIME_SHIFT;
		gap = &s->gaps[context_of(previous_code, code)];
		error = zigzag(time - previous_time - *gap);
		*gap = time - previous_time;
		previous_time = time;
		previous_code = code;
		s->lows[heads] = error;
		error >>= 8;
		s->highs[heads] = error;
		if (__builtin_expect(error >= WIDE_TIME, 0)) {
			s->highs[heads] = WIDE_TIME;
			put_extra(s, &(uint16_t){ error }, WIDE_BYTES);
		}

		payload = payload_bytes(key);
		if (__builtin_expect(payload, 0)) {
			payload = payload < (size_t)(end - next) ? payload : (size_t)(end - next);
			put_extra(s, next, payload);
			next += payload;
		}
	}
	return heads;
}

static void append(struct kt_columns *columns, enum kt_column column, const void *data,
		   size_t bytes)
{
	memcpy(columns->bytes + columns->ends[column - 1], data, bytes);
	columns->ends[column] = columns->ends[column - 1] + bytes;
}

void kt_columns_split(const void *block, size_t bytes, struct kt_columns *columns)
{
	const uint8_t *start = block;
	struct kt_column_counts counts;
	struct splitter s;

	memset(&s, 0, offsetof(struct splitter, codes));
	s.extras = columns->bytes + sizeof(counts);
	s.folds_end = s.folds;
	put_extra(&s, start, sizeof(struct kt_block_header));
	counts.heads = split_words(&s, start + sizeof(struct kt_block_header), start + bytes);
	counts.calls = s.folds_end - s.folds;

	memcpy(columns->bytes, &counts, sizeof(counts));
	columns->ends[KT_COLUMN_COUNTS] = sizeof(counts);
	columns->ends[KT_COLUMN_EXTRAS] = s.extras - columns->bytes;
	append(columns, KT_COLUMN_CODES, s.codes, counts.heads);
	append(columns, KT_COLUMN_FOLDS, s.folds, counts.calls);
	append(columns, KT_COLUMN_TIMES_HIGH, s.highs, counts.heads);
	append(columns, KT_COLUMN_TIMES_LOW, s.lows, counts.heads);
}

/* Each column ends where the next begins. */
struct joiner {
	uint64_t keys[NEW_KEY];
	uint32_t gaps[CONTEXTS];
	uint32_t next_code;
	const uint8_t *extras;
	const uint8_t *codes;
	const uint8_t *folds;
	const uint8_t *highs;
	const uint8_t *lows;
};

static size_t extras_left(const struct joiner *j)
{
	return j->codes - j->extras;
}

static bool take_extra(struct joiner *j, void *to, size_t bytes)
{
	if (bytes > extras_left(j))
		return false;
	memcpy(to, j->extras, bytes);
	j->extras += bytes;
	return true;
}

static bool take_key(struct joiner *j, uint32_t *code)
{
	uint64_t key = 0;

	if (!take_extra(j, &key, KEY_BYTES) || key > KEY_MASK)
		return false;
	*code = j->next_code;
	j->next_code = *code + 1 < NEW_KEY ? *code + 1 : 0;
	j->keys[*code] = key;
	return true;
}

/* Returns the end of the words, or NULL. Payloads may take the @spare bytes that heads leave. */
static __u64 *join_words(struct joiner *j, size_t heads, __u64 *out, size_t spare)
{
	const uint8_t *codes = j->codes, *folds = j->folds, *highs = j->highs, *lows = j->lows;
	uint32_t time = 0, previous_code = 0;

	for (size_t i = 0; i < heads; i++) {
		uint32_t code = codes[i], high = highs[i], *gap;
		uint64_t key;
		size_t payload;

		if (code == NEW_KEY && !take_key(j, &code))
			return NULL;
		if (high == WIDE_TIME) {
			uint16_t wide;

			if (!take_extra(j, &wide, WIDE_BYTES))
				return NULL;
			high = wide;
		}
		gap = &j->gaps[context_of(previous_code, code)];
		*gap += unzigzag(high << 8 | lows[i]);
		time += *gap;
		previous_code = code;

		key = j->keys[code];
		if (is_call(key)) {
			if (folds == highs)
				return NULL;
			key |= (uint64_t)*folds++ << KT_FOLD_TICKS_SHIFT;
		}
		*out++ = key | (uint64_t)time << KT_TIME_SHIFT;

		payload = payload_bytes(key);
		if (__builtin_expect(payload, 0)) {
			/* The last record may claim more than the block has. */
			if (i + 1 == heads && payload > extras_left(j))
				payload = extras_left(j) / sizeof(*out) * sizeof(*out);
			if (payload > spare || !take_extra(j, out, payload))
				return NULL;
			spare -= payload;
			out += payload / sizeof(*out);
		}
	}
	return folds == highs && !extras_left(j) ? out : NULL;
}

size_t kt_columns_join(const uint8_t *columns, size_t bytes, struct kt_block *block)
{
	struct kt_column_counts counts;
	struct joiner j = { 0 };
	const __u64 *end;

	if (bytes < sizeof(counts))
		return 0;
	memcpy(&counts, columns, sizeof(counts));
	if (counts.heads > KT_BLOCK_WORDS ||
	    bytes < sizeof(counts) + 3UL * counts.heads + counts.calls)
		return 0;
	j.lows = columns + bytes - counts.heads;
	j.highs = j.lows - counts.heads;
	j.folds = j.highs - counts.calls;
	j.codes = j.folds - counts.heads;
	j.extras = columns + sizeof(counts);
	if (!take_extra(&j, &block->header, sizeof(block->header)))
		return 0;
	end = join_words(&j, counts.heads, block->words,
			 (KT_BLOCK_WORDS - counts.heads) * sizeof(*end));
	return end ? (const char *)end - (const char *)block : 0;
}
