/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * NCCL's communicators, and the count of each one's collectives. They are followed whether or not
 * a trace runs. Every member works out the same id from its own arguments, with no message sent.
 */
#ifndef KT_SHIM_COMMUNICATORS_H
#define KT_SHIM_COMMUNICATORS_H

#include "format/job.h"
#include "gpu-shim/nccl_api.h"

struct kt_membership {
	uint64_t communicator; /* 0 if it is unknown, or the caller is left out of it */
	uint32_t member;
	uint32_t members; /* 0 until NCCL has been asked */
};

/* Each of these describes a communicator that a call is making, and counts that call. */
struct kt_membership kt_communicator_of_ids(const ncclUniqueId *ids, int count, int member,
					    int members);
struct kt_membership kt_communicator_split(ncclComm_t parent, int color);
struct kt_membership kt_communicator_shrunk(ncclComm_t parent, const int *excluded, int count);

/* For one whose members are all in this process. */
uint64_t kt_communicator_new_id(void);

void kt_communicator_add(ncclComm_t handle, struct kt_membership membership);
void kt_communicator_remove(ncclComm_t handle);

/* A thread of NCCL's will put the handle in @place, where kt_communicators_look() finds it. */
void kt_communicator_expect(const ncclComm_t *place, struct kt_membership membership);
void kt_communicators_look(void);

/*
 * Gives @record, which has its kind and peer, its membership and the next number of its sequence.
 * It leaves them 0 for an unknown @handle. @function is any of the NCCL that made it.
 */
void kt_communicator_count(ncclComm_t handle, const void *function,
			   struct kt_collective_record *record);

/* Takes the number back from a collective that NCCL has refused. */
void kt_communicator_uncount(ncclComm_t handle, const struct kt_collective_record *record);

#endif
