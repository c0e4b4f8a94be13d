// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/report/gpu_latency.h"

#include <stdlib.h>

/* Values share a bucket if they agree in sign, in highest bit, and in this many bits after it. */
#define PRECISION_BITS 10
#define BUCKETS_PER_SIGN ((size_t)(64 - PRECISION_BITS + 1) << PRECISION_BITS)

struct kt_latency_bucket {
	uint64_t count;
	double sum_ns;
};

bool kt_latency_init(struct kt_latency *latency)
{
	*latency = (struct kt_latency){ .min_ns = INT64_MAX, .max_ns = INT64_MIN };
	latency->buckets = calloc(2 * BUCKETS_PER_SIGN, sizeof(*latency->buckets));
	return latency->buckets;
}

void kt_latency_free(struct kt_latency *latency)
{
	free(latency->buckets);
}

int64_t kt_latency_bin_end_ns(unsigned int bin)
{
	static const int steps[] = { 1, 2, 5 };
	int64_t decade_ns = 1000;

	if (bin == KT_LATENCY_NEGATIVE_BIN)
		return 0;
	for (bin--; bin >= 3; bin -= 3)
		decade_ns *= 10;
	return steps[bin] * decade_ns;
}

static size_t bucket_of(int64_t ns)
{
	uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
	int shift = size >> PRECISION_BITS ? 63 - __builtin_clzll(size) - PRECISION_BITS : 0;
	size_t distance = ((size_t)shift << PRECISION_BITS) + (size >> shift);

	return ns < 0 ? BUCKETS_PER_SIGN - distance : BUCKETS_PER_SIGN + distance;
}

static void count_in(struct kt_latency_bin *bin, bool estimated)
{
	bin->count++;
	bin->estimated += estimated;
}

void kt_latency_add(struct kt_latency *latency, int64_t ns, bool estimated)
{
	struct kt_latency_bucket *bucket = &latency->buckets[bucket_of(ns)];
	unsigned int bin = 0;

	while (bin < KT_LATENCY_BINS - 1 && ns >= kt_latency_bin_end_ns(bin))
		bin++;
	count_in(&latency->bins[bin], estimated);
	count_in(&latency->all, estimated);
	bucket->count++;
	bucket->sum_ns += (double)ns;
	if (ns < latency->min_ns)
		latency->min_ns = ns;
	if (ns > latency->max_ns)
		latency->max_ns = ns;
}

/* The mean of the bucket that holds the latency with @lesser others before it. */
static double ranked_ns(const struct kt_latency *latency, uint64_t lesser)
{
	const struct kt_latency_bucket *bucket = &latency->buckets[bucket_of(latency->min_ns)];

	for (; bucket->count <= lesser; bucket++)
		lesser -= bucket->count;
	return bucket->sum_ns / (double)bucket->count;
}

int64_t kt_latency_median_ns(const struct kt_latency *latency)
{
	uint64_t count = latency->all.count;

	return (int64_t)((ranked_ns(latency, (count - 1) / 2) + ranked_ns(latency, count / 2)) / 2);
}

int64_t kt_latency_p99_ns(const struct kt_latency *latency)
{
	return (int64_t)ranked_ns(latency, latency->all.count - 1 - latency->all.count / 100);
}
