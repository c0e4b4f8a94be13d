/* SPDX-License-Identifier: BSD-3-Clause */
/* A histogram of launch latencies, of fixed size. A latency may be negative. */
#ifndef KT_REPORT_GPU_LATENCY_H
#define KT_REPORT_GPU_LATENCY_H

#include <stdbool.h>
#include <stdint.h>

/* Below 0, below 1 us, in steps of 1, 2 and 5 up to 10 s, and the rest. */
#define KT_LATENCY_BINS 24
#define KT_LATENCY_NEGATIVE_BIN 0

struct kt_latency_bin {
	uint64_t count;
	uint64_t estimated; /* those of them whose start is an estimate */
};

struct kt_latency {
	struct kt_latency_bin all;
	struct kt_latency_bin bins[KT_LATENCY_BINS];
	int64_t min_ns;
	int64_t max_ns;
	struct kt_latency_bucket *buckets; /* far finer than the bins, for the quantiles */
};

/* Returns false if memory runs out. */
bool kt_latency_init(struct kt_latency *latency);
void kt_latency_free(struct kt_latency *latency);

void kt_latency_add(struct kt_latency *latency, int64_t ns, bool estimated);

/* Where @bin ends and the next begins. The last has no end. */
int64_t kt_latency_bin_end_ns(unsigned int bin);

/* These are within 0.1%, and need at least one latency. */
int64_t kt_latency_median_ns(const struct kt_latency *latency);
int64_t kt_latency_p99_ns(const struct kt_latency *latency);

#endif
