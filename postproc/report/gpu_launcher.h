/* SPDX-License-Identifier: BSD-3-Clause */
/* A thread whose launches ended some of the largest gaps, followed through them in time order. */
#ifndef KT_REPORT_GPU_LAUNCHER_H
#define KT_REPORT_GPU_LAUNCHER_H

#include "postproc/report/gpu.h"

struct kt_launcher {
	struct kt_gpu_report *report;
	const struct kt_gpu_thread *thread;
	struct kt_gap **gaps; /* in order of start; those that it has passed are dropped */
	size_t gap_count;
	size_t gaps_before_mark; /* while its marks are read, which comes first */
	int64_t now; /* its time up to here is spoken for */
	struct kt_tape_reader calls;
	struct kt_host_interval call; /* the one that it is in, or else a later or earlier one */
};

/* Charges @when to @cause, as it is, in each gap. Time cannot go back, or be charged twice. */
void kt_launcher_charge(struct kt_launcher *launcher, struct kt_gpu_stretch when,
			const struct kt_gpu_cause *cause);

/* Likewise, but the parts of it inside CUDA calls say so. */
void kt_launcher_charge_by_call(struct kt_launcher *launcher, struct kt_gpu_stretch when,
				const struct kt_gpu_cause *cause);

/* Drops the gaps that are over by @time, and skips to it. */
void kt_launcher_pass(struct kt_launcher *launcher, int64_t time);

/* Whether any of @when may lie in a gap. */
static inline bool kt_launcher_cares(const struct kt_launcher *launcher, struct kt_gpu_stretch when)
{
	return launcher->gap_count && when.end > launcher->gaps[0]->when.start;
}

#endif
