/* SPDX-License-Identifier: BSD-3-Clause */
/* Why a thread waited, as KUtrace judges it from what its waker was doing. */
#ifndef KT_CLASSIC_REASON_H
#define KT_CLASSIC_REASON_H

#include "postproc/classic/name.h"

struct kt_reason {
	int32_t event;
	struct kt_clean_name name;
	const char *wakers[8]; /* a final '*' matches anything */
};

extern const struct kt_reason kt_reason_cpu;

/* The reason for a wakeup from the call, interrupt or thread of this name, or NULL. */
const struct kt_reason *kt_reason_of(const char *waker);

#endif
