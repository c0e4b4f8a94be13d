// SPDX-License-Identifier: GPL-2.0-only
#include <linux/atomic.h>
#include <linux/bits.h>
#include <linux/cache.h>
#include <linux/hash.h>
#include <linux/minmax.h>
#include <linux/string.h>
#include <linux/timekeeping.h>

#include "stopwatch.h"

/* An entry is one word, a tag above a time, so that no reader sees half of one. */
#define BUCKET_BITS 13
#define WAYS 8
#define TIME_BITS 40
#define TIME_MASK GENMASK_ULL(TIME_BITS - 1, 0)
#define TIME_SHIFT 10 /* so times go round in 13 days */
#define RACES 3

static u64 buckets[1 << BUCKET_BITS][WAYS] __cacheline_aligned;

static u64 *bucket_of(u64 key)
{
	return buckets[hash_64(key, BUCKET_BITS)];
}

/* Never 0, which is a free entry. */
static u64 tag_of(u64 key)
{
	return ((key * GOLDEN_RATIO_64) << BUCKET_BITS | BIT_ULL(TIME_BITS)) & ~TIME_MASK;
}

s64 kt_stopwatch_now(void)
{
	return ktime_get_mono_fast_ns() >> TIME_SHIFT & TIME_MASK;
}

/* The entry with @tag, or else a free one, or else the oldest. */
static u64 *place_for(u64 *bucket, u64 tag, u64 time, u64 *held)
{
	u64 *best = NULL, best_age = 0;

	for (int i = 0; i < WAYS; i++) {
		u64 entry = READ_ONCE(bucket[i]);
		u64 age = entry ? (time - entry) & TIME_MASK : TIME_MASK;

		if ((entry & ~TIME_MASK) == tag)
			age = U64_MAX;
		if (best && age <= best_age)
			continue;
		best = &bucket[i];
		best_age = age;
		*held = entry;
	}
	return best;
}

void kt_stopwatch_start(u64 key, s64 time)
{
	u64 tag = tag_of(key), held;

	for (int try = 0; try < RACES; try++) {
		u64 *place = place_for(bucket_of(key), tag, time, &held);

		if (try_cmpxchg64(place, &held, tag | time))
			return;
	}
}

s64 kt_stopwatch_stop(u64 key)
{
	u64 *bucket = bucket_of(key), tag = tag_of(key);
	s64 start = -1;

	/* A race can leave a key twice, and then the later start is the true one. */
	for (int i = 0; i < WAYS; i++) {
		u64 entry = READ_ONCE(bucket[i]);

		if ((entry & ~TIME_MASK) == tag && try_cmpxchg64(&bucket[i], &entry, 0))
			start = max_t(s64, start, entry & TIME_MASK);
	}
	return start;
}

s64 kt_stopwatch_ns_since(s64 start)
{
	u64 steps = (kt_stopwatch_now() - start) & TIME_MASK;

	/* Another CPU's clock may be a hair ahead. */
	return start < 0 || steps > TIME_MASK / 2 ? -1 : (s64)(steps << TIME_SHIFT);
}

void kt_stopwatch_clear(void)
{
	memset(buckets, 0, sizeof(buckets));
}
