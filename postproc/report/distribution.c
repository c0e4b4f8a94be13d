// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/distribution.h"

#include "base/array.h"

#define STEP_BITS 6
#define STEPS (1U << STEP_BITS) /* buckets in an octave */
#define BUCKETS ((65 - STEP_BITS) * STEPS)

static unsigned int octave_of(uint64_t ns)
{
	return ns ? 64 - __builtin_clzll(ns) : 0;
}

/* The first two octaves' worth of buckets hold one value each. */
static unsigned int bucket_of(uint64_t ns)
{
	unsigned int shift = octave_of(ns | STEPS) - 1 - STEP_BITS;

	return shift * STEPS + (ns >> shift);
}

static uint64_t middle_of(unsigned int bucket)
{
	unsigned int shift = bucket < STEPS ? 0 : bucket / STEPS - 1;

	return ((uint64_t)(bucket - shift * STEPS) << shift) + (1ULL << shift) / 2;
}

static bool turn_to_buckets(struct kt_distribution *distribution)
{
	distribution->buckets = calloc(BUCKETS, sizeof(*distribution->buckets));
	if (!distribution->buckets)
		return false;
	for (size_t i = 0; i < distribution->count; i++)
		distribution->buckets[bucket_of(distribution->values[i])]++;
	free(distribution->values);
	distribution->values = NULL;
	return true;
}

bool kt_distribution_add(struct kt_distribution *distribution, uint64_t ns)
{
	if (distribution->count == KT_EXACT_VALUES && !turn_to_buckets(distribution))
		return false;
	if (distribution->buckets)
		distribution->buckets[bucket_of(ns)]++;
	else if (kt_reserve(distribution->values, distribution->room, distribution->count + 1))
		distribution->values[distribution->count] = ns;
	else
		return false;
	if (!distribution->count++ || ns < distribution->min_ns)
		distribution->min_ns = ns;
	if (ns > distribution->max_ns)
		distribution->max_ns = ns;
	distribution->total_ns += ns;
	return true;
}

void kt_distribution_free(struct kt_distribution *distribution)
{
	free(distribution->values);
	free(distribution->buckets);
}

static int ascending(const void *left, const void *right)
{
	return kt_order(*(const uint64_t *)left, *(const uint64_t *)right);
}

void kt_distribution_finish(struct kt_distribution *distribution)
{
	if (distribution->values)
		kt_sort(distribution->values, distribution->count, ascending);
}

uint64_t kt_percentile(const struct kt_distribution *distribution, unsigned int per_mille)
{
	uint64_t rank = (distribution->count * per_mille + 999) / 1000, ns;
	unsigned int bucket = 0;

	if (distribution->values)
		return distribution->values[rank - 1];
	for (; distribution->buckets[bucket] < rank; bucket++)
		rank -= distribution->buckets[bucket];
	ns = middle_of(bucket);
	if (ns < distribution->min_ns)
		return distribution->min_ns;
	return ns < distribution->max_ns ? ns : distribution->max_ns;
}

void kt_count_octaves(const struct kt_distribution *distribution, uint64_t counts[KT_OCTAVES])
{
	memset(counts, 0, KT_OCTAVES * sizeof(*counts));
	for (size_t i = 0; distribution->values && i < distribution->count; i++)
		counts[octave_of(distribution->values[i])]++;
	for (unsigned int i = 0; distribution->buckets && i < BUCKETS; i++)
		counts[octave_of(middle_of(i))] += distribution->buckets[i];
}
