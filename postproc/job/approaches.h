/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Chooses the stretches of time that `why` is asked about. Each late approach to a collective is
 * set against an ordinary one, so that what is named is the excess, and not the rank's usual work.
 */
#ifndef KT_JOB_APPROACHES_H
#define KT_JOB_APPROACHES_H

#include "postproc/job/inquiry.h"

#define KT_MOST_EXPLAINED 16
/* Lateness or a cause counts if it is at least this share of the largest. */
#define KT_SHARE_DIVISOR 20

/* The excess of one straggler. Topic 2n is the nth's late approaches, and 2n + 1 its ordinary ones. */
struct kt_dossier {
	uint32_t rank;
	bool is_traced; /* the kernel's events tell what its host did */
	int64_t host_ns; /* that no probe tells of */
	int64_t device_ns;
	KT_JOB_LIST(struct kt_finding) findings; /* their texts are borrowed */
};

struct kt_explainer {
	struct kt_inquiry *inquiry;
	struct kt_probe *probes; /* by file */
	struct kt_dossier dossiers[KT_MOST_EXPLAINED];
	size_t count;
};

#define KT_FIRST_HANG_TOPIC (2 * KT_MOST_EXPLAINED)

void kt_ask_about_stragglers(struct kt_explainer *explainer);
void kt_ask_about_hangs(struct kt_explainer *explainer);

#endif
