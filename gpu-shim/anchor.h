/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Places a context's events on our clock. A device time is never compared with a host time:
 * the driver gives only the distance to an anchor, an event that we watched happen.
 * Only the holder of collect.c's lock comes here, with the context current.
 */
#ifndef KT_SHIM_ANCHOR_H
#define KT_SHIM_ANCHOR_H

#include "gpu-shim/driver.h"

struct kt_anchor {
	CUevent event;
	uint64_t from_ns; /* it happened in this interval; both are 0 if there is none */
	uint64_t to_ns;
};

/* Ready for use when zeroed. */
struct kt_anchors {
	CUstream stream;
	struct kt_anchor older;
	struct kt_anchor newer;
	struct kt_anchor best; /* of the tries for the next */
	struct kt_anchor trial;
	bool trial_is_queued; /* it ran out of time, and the device may not have reached it yet */
	uint64_t tried_ns;
};

/* Tries for a fresh anchor. Returns false if there is none, fresh or old. */
bool kt_anchors_renew(struct kt_anchors *anchors);

/* When a finished event happened, give or take *@error_ns. False if the driver will not say. */
bool kt_anchors_place(const struct kt_anchors *anchors, CUevent event, uint64_t *ns,
		      uint32_t *error_ns);

#endif
