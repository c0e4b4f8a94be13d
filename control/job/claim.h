/* SPDX-License-Identifier: BSD-3-Clause */
/* Finds this host's file in a job's folder: the one that its earlier ranks left, or a new one. */
#ifndef KT_JOB_CLAIM_H
#define KT_JOB_CLAIM_H

#include <limits.h>

#include "control/collect/reel.h"
#include "control/lib/launcher.h"

struct kt_claim {
	char path[PATH_MAX];
	struct kt_leader leader;
};

/* @status is the running trace's, or NULL for packets alone. Returns false, having said why. */
bool kt_claim_file(struct kt_claim *claim, const char *folder, const struct kt_job_place *place,
		   const struct kt_status *status);

void kt_claim_release(struct kt_claim *claim);

#endif
