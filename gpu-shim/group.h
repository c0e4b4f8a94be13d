/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * A thread's calls of NCCL. Between ncclGroupStart() and ncclGroupEnd() they only pile up, and
 * the end submits them all. A call outside a group is a group of one.
 */
#ifndef KT_SHIM_GROUP_H
#define KT_SHIM_GROUP_H

#include "gpu-shim/communicators.h"

struct kt_collective_call {
	const char *name;
	enum kt_collective_kind kind;
	ncclComm_t communicator;
	CUstream stream;
	size_t count;
	ncclDataType_t type;
	uint32_t peer;
};

/* Around a call of @function. */
void kt_collective_begin(const void *function, const struct kt_collective_call *call);
void kt_collective_end(ncclResult_t result);

void kt_group_open(ncclResult_t result);
void kt_group_close(void);
void kt_group_closed(ncclResult_t result);
void kt_group_discard(void);

/* After a call that puts new handles in @place, by now or later. */
void kt_group_make(const ncclComm_t *place, struct kt_membership membership, ncclResult_t result);
void kt_group_make_all(const ncclComm_t *places, int members, ncclResult_t result);

void kt_on_async_state(ncclComm_t communicator, ncclResult_t state);
void kt_on_communicator_end(ncclComm_t communicator, bool aborted);

#endif
