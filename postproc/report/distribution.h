/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Percentiles of any number of durations, in at most 30 KiB. The first values are kept, so
 * their percentiles are exact. Beyond those, each power of two has 64 buckets, and a
 * percentile is within 0.8% of the truth. The other figures are always exact.
 */
#ifndef KT_REPORT_DISTRIBUTION_H
#define KT_REPORT_DISTRIBUTION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KT_EXACT_VALUES 2048
#define KT_OCTAVES 65

/* Starts as all zeros. */
struct kt_distribution {
	uint64_t count;
	uint64_t total_ns;
	uint64_t min_ns;
	uint64_t max_ns;
	uint64_t *values; /* or else */
	uint64_t *buckets;
	size_t room;
};

/* Returns false if memory runs out. */
bool kt_distribution_add(struct kt_distribution *distribution, uint64_t ns);
void kt_distribution_free(struct kt_distribution *distribution);

/* Call after the last value, and before these two. */
void kt_distribution_finish(struct kt_distribution *distribution);

/* The least value that so many in a thousand do not exceed. There must be values. */
uint64_t kt_percentile(const struct kt_distribution *distribution, unsigned int per_mille);

/* Counts the values from kt_octave_start(i) up to the next. */
void kt_count_octaves(const struct kt_distribution *distribution, uint64_t counts[KT_OCTAVES]);

static inline uint64_t kt_octave_start(unsigned int octave)
{
	return octave >= KT_OCTAVES ? UINT64_MAX : octave ? 1ULL << (octave - 1) : 0;
}

#endif
