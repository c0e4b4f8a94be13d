// SPDX-License-Identifier: BSD-3-Clause
#include "codec/columns.h"

#include <string.h>

/* A key is a head without its time, and without a call's ticks: the part that recurs. */
#define KEY_MASK ((1ULL << KT_TIME_SHIFT) - 1)
#define KEY_BYTES 6
#define TICKS_MASK (0xffULL << KT_FOLD_TICKS_SHIFT)

/*
 * The latest keys have the codes below this, given in rotation. This one says that the key is
 * spelt out. A key with a payload always is, so that the common path need not look for one.
 */
#define NEW_KEY 255
#define HASH_BITS 13

/* Added to a time's error, so that it is a small positive number. The near column may say FAR. */
#define NEAR_BIAS 0x7f
#define FAR_BIAS 0x7f80
#define FAR 255

/* A high byte that stands for two more among the extras. */
#define WIDE_TIME 255
#define WIDE_BYTES 2

/* Its payload is stored as a step from the previous epoch, since its head has the rest. */
#define TIME_KEY ((uint64_t)KT_EV_TIME << KT_EVENT_SHIFT | 1 << KT_RECORD_WORDS_SHIFT)

#define CONTEXTS (9 * NEW_KEY + 1)

/* Calls of either table, but not their returns. */
static bool is_call(uint64_t word)
{
	return (word >> KT_EVENT_SHIFT & KT_EV_RETURN) == KT_EV_CALL;
}

static size_t payload_bytes(uint64_t key)
{
	uint64_t event = key >> KT_EVENT_SHIFT;

	if (event < KT_EV_FIRST_RECORD || event > KT_EV_LAST_RECORD)
		return 0;
	return (uint8_t)(key >> KT_RECORD_WORDS_SHIFT) * sizeof(key);
}

/* The gap between two keys is expected to be what it was when they last met. */
static size_t context_of(size_t previous_code, size_t code)
{
	return previous_code * 8 + code;
}

/* What both directions learn as they go. It starts as zeros in each block. */
struct model {
	uint64_t keys[NEW_KEY];
	uint32_t gaps[CONTEXTS];
	size_t next_code;
	uint64_t epoch;
};

/* Returns its code. */
static size_t learn_key(struct model *model, uint64_t key)
{
	size_t code = model->next_code;

	if (payload_bytes(key))
		return NEW_KEY;
	model->next_code = code + 1 < NEW_KEY ? code + 1 : 0;
	model->keys[code] = key;
	return code;
}

/* Of a head or of its key alike, so that the search need not know whether it is a call. */
static uint32_t hash_of(uint64_t word)
{
	return (word & KEY_MASK & ~TICKS_MASK) * 0x9e3779b97f4a7c15ULL >> (64 - HASH_BITS);
}

/* All in one place, so that the loop reaches it through one register. */
struct splitter {
	uint8_t code_by_hash[1 << HASH_BITS]; /* a hint: a wrong one only costs a new key */
	struct model model;
	uint64_t masks[NEW_KEY]; /* by code: the bits of a head that are in its key */
	size_t fold_bytes[NEW_KEY + 1]; /* by code: 1 for a call */
	uint8_t *extras;
	const uint8_t *end; /* of the block */
	struct kt_column_counts counts;
	uint8_t codes[KT_BLOCK_WORDS];
	uint8_t folds[KT_BLOCK_WORDS];
	uint8_t nears[KT_BLOCK_WORDS];
	uint8_t highs[KT_BLOCK_WORDS];
	uint8_t lows[KT_BLOCK_WORDS];
};

static void put_extra(struct splitter *s, const void *data, size_t bytes)
{
	s->extras = mempcpy(s->extras, data, bytes);
}

/* Returns the key's code. */
static __attribute__((noinline)) size_t spell_key(struct splitter *s, uint64_t head)
{
	uint64_t mask = is_call(head) ? KEY_MASK & ~TICKS_MASK : KEY_MASK, key = head & mask;
	size_t code = learn_key(&s->model, key);

	if (code != NEW_KEY) {
		s->code_by_hash[hash_of(key)] = code;
		s->masks[code] = mask;
		s->fold_bytes[code] = is_call(head);
	}
	put_extra(s, &key, KEY_BYTES);
	return code;
}

/* Returns its size. The last record may claim more than the block has. */
static __attribute__((noinline)) size_t put_payload(struct splitter *s, uint64_t head,
						    const uint8_t *payload)
{
	size_t bytes = payload_bytes(head & KEY_MASK), left = s->end - payload;
	uint64_t step;

	bytes = bytes < left ? bytes : left;
	if (bytes && (head & KEY_MASK) == TIME_KEY) {
		memcpy(&step, payload, sizeof(step));
		step -= s->model.epoch + (head >> KT_TIME_SHIFT);
		s->model.epoch += step;
		payload = (const uint8_t *)&step;
	}
	put_extra(s, payload, bytes);
	return bytes;
}

static void put_far(struct splitter *s, uint32_t error)
{
	uint16_t high = (error + FAR_BIAS) % KT_EPOCH_TICKS >> 8;
	size_t at = s->counts.fars++;

	s->lows[at] = error + FAR_BIAS;
	s->highs[at] = high < WIDE_TIME ? high : WIDE_TIME;
	if (high >= WIDE_TIME)
		put_extra(s, &high, WIDE_BYTES);
}

/* What one head leaves for the next. */
struct stride {
	const uint8_t *next;
	uint8_t *folds;
	size_t heads;
	size_t code;
	uint32_t time;
};

static inline __attribute__((always_inline)) void split_head(struct splitter *s, struct stride *at)
{
	uint32_t time, gap, error, *expected;
	uint64_t word;
	size_t code;

	memcpy(&word, at->next, sizeof(word));
	/* Every head's byte is stored, and only a call's is kept. */
	*at->folds = at->next[KT_FOLD_TICKS_SHIFT / 8];
	at->next += sizeof(word);
	code = s->code_by_hash[hash_of(word)];
	s->codes[at->heads] = code;
	if (__builtin_expect((word & s->masks[code]) != s->model.keys[code], 0)) {
		s->codes[at->heads] = NEW_KEY;
		code = spell_key(s, word);
		if (code == NEW_KEY)
			at->next += put_payload(s, word, at->next);
	}
	at->folds += s->fold_bytes[code];

	time = word >> KT_TIME_SHIFT;
	gap = time - at->time;
	expected = &s->model.gaps[context_of(at->code, code)];
	error = gap + NEAR_BIAS - *expected;
	*expected = gap;
	s->nears[at->heads] = error;
	if (__builtin_expect(error >= FAR, 0)) {
		s->nears[at->heads] = FAR;
		put_far(s, error - NEAR_BIAS);
	}
	at->heads++;
	at->code = code;
	at->time = time;
}

/* Two at a time, each head finds the previous one's values in the registers where they were made. */
static __attribute__((noinline)) void split_words(struct splitter *s, const uint8_t *next,
						  const uint8_t *end)
{
	struct stride at = { .next = next, .folds = s->folds };

	while (at.next < end) {
		split_head(s, &at);
		if (at.next < end)
			split_head(s, &at);
	}
	s->counts.heads = at.heads;
	s->counts.calls = at.folds - s->folds;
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
	struct splitter s;

	memset(&s, 0, offsetof(struct splitter, codes));
	/* Every hint starts at this code, whose key is 0. */
	s.masks[0] = KEY_MASK;
	s.extras = columns->bytes + sizeof(s.counts);
	s.end = start + bytes;
	put_extra(&s, start, sizeof(struct kt_block_header));
	split_words(&s, start + sizeof(struct kt_block_header), s.end);

	memcpy(columns->bytes, &s.counts, sizeof(s.counts));
	columns->ends[KT_COLUMN_COUNTS] = sizeof(s.counts);
	columns->ends[KT_COLUMN_EXTRAS] = s.extras - columns->bytes;
	append(columns, KT_COLUMN_CODES, s.codes, s.counts.heads);
	append(columns, KT_COLUMN_FOLDS, s.folds, s.counts.calls);
	append(columns, KT_COLUMN_NEAR, s.nears, s.counts.heads);
	append(columns, KT_COLUMN_FAR_HIGH, s.highs, s.counts.fars);
	append(columns, KT_COLUMN_FAR_LOW, s.lows, s.counts.fars);
}

/* The columns, of which extras, highs and lows move on as they are read. */
struct joiner {
	struct model model;
	size_t spare_bytes; /* what the heads leave of a block, for payloads */
	const uint8_t *extras;
	const uint8_t *codes;
	const uint8_t *folds;
	const uint8_t *nears;
	const uint8_t *highs;
	const uint8_t *lows;
	const uint8_t *end;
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

/* The last head's payload may be cut short, and nothing but a wide time follows it. */
static bool take_payload(struct joiner *j, __u64 *out, size_t *bytes, bool is_last)
{
	if (is_last && *bytes > extras_left(j))
		*bytes = extras_left(j) / sizeof(*out) * sizeof(*out);
	if (*bytes > j->spare_bytes)
		return false;
	j->spare_bytes -= *bytes;
	return take_extra(j, out, *bytes);
}

static bool take_far(struct joiner *j, uint32_t *error)
{
	uint16_t high;

	if (j->lows == j->end)
		return false;
	high = *j->highs++;
	if (high == WIDE_TIME && !take_extra(j, &high, WIDE_BYTES))
		return false;
	*error = (high << 8) + *j->lows++ - FAR_BIAS;
	return true;
}

/* Returns the end of the words, or NULL. */
static __u64 *join_words(struct joiner *j, size_t heads, __u64 *out)
{
	const uint8_t *codes = j->codes, *folds = j->folds, *nears = j->nears;
	size_t code = 0;
	uint32_t time = 0;

	for (size_t i = 0; i < heads; i++) {
		size_t previous_code = code;
		uint32_t error = nears[i] - NEAR_BIAS, *gap;
		__u64 *head = out++;
		uint64_t key;

		code = codes[i];
		if (__builtin_expect(code != NEW_KEY, 1)) {
			key = j->model.keys[code];
		} else {
			uint64_t spelt = 0;
			size_t payload;

			if (!take_extra(j, &spelt, KEY_BYTES))
				return NULL;
			key = spelt & KEY_MASK;
			code = learn_key(&j->model, key);
			payload = payload_bytes(key);
			if (payload && !take_payload(j, out, &payload, i + 1 == heads))
				return NULL;
			out += payload / sizeof(*out);
		}
		if (is_call(key)) {
			if (folds == nears)
				return NULL;
			key |= (uint64_t)*folds++ << KT_FOLD_TICKS_SHIFT;
		}
		if (__builtin_expect(error == FAR - NEAR_BIAS, 0) && !take_far(j, &error))
			return NULL;
		gap = &j->model.gaps[context_of(previous_code, code)];
		*gap += error;
		time += *gap;
		*head = key | (uint64_t)time << KT_TIME_SHIFT;
		if (__builtin_expect(key == TIME_KEY, 0) && out > head + 1) {
			j->model.epoch += head[1];
			head[1] = j->model.epoch + time % KT_EPOCH_TICKS;
		}
	}
	return folds == nears && j->lows == j->end && !extras_left(j) ? out : NULL;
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
	    bytes < sizeof(counts) + 2UL * (counts.heads + counts.fars) + counts.calls)
		return 0;
	j.end = columns + bytes;
	j.lows = j.end - counts.fars;
	j.highs = j.lows - counts.fars;
	j.nears = j.highs - counts.heads;
	j.folds = j.nears - counts.calls;
	j.codes = j.folds - counts.heads;
	j.extras = columns + sizeof(counts);
	if (!take_extra(&j, &block->header, sizeof(block->header)))
		return 0;
	j.spare_bytes = (KT_BLOCK_WORDS - counts.heads) * sizeof(*end);
	end = join_words(&j, counts.heads, block->words);
	return end ? (const char *)end - (const char *)block : 0;
}
