/* SPDX-License-Identifier: BSD-3-Clause */
/* Fits one clock against another, as a straight line, from the collectives that both timed. */
#ifndef KT_JOB_CLOCK_FIT_H
#define KT_JOB_CLOCK_FIT_H

#include "postproc/job/list.h"

/* At @ns on the clock that is being fitted, something is known of how far it is ahead. */
struct kt_clock_sample {
	int64_t ns;
	int64_t ahead_ns;
};

struct kt_clock_evidence {
	KT_JOB_LIST(struct kt_clock_sample) floors; /* it is no less */
	KT_JOB_LIST(struct kt_clock_sample) ceilings; /* it is no more */
	KT_JOB_LIST(struct kt_clock_sample) exits; /* it is that, if both hosts left together */
	KT_JOB_LIST(int64_t) skews; /* for each exit, how far from together that may be */
};

struct kt_clock_fit {
	int64_t offset_ns; /* at the beginning of the window */
	double drift;
	int64_t error_ns; /* these two hold throughout the window */
	int64_t causal_error_ns;
};

enum kt_fit_outcome {
	KT_FIT_DONE,
	KT_FIT_TOO_LITTLE,
	KT_FIT_CONTRADICTED,
};

/* All samples lie in the window from @begin_ns to @end_ns. It reorders them. */
enum kt_fit_outcome kt_fit_clock(struct kt_clock_evidence *evidence, int64_t begin_ns,
				 int64_t end_ns, struct kt_clock_fit *fit);
void kt_clock_evidence_clear(struct kt_clock_evidence *evidence);

#endif
