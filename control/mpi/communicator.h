/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * What we know of each communicator. It hangs on one of MPI's attributes, and so goes when that
 * does. Each member works out the same id by itself: from the parent's id, the members, and how
 * many such children the parent had before.
 */
#ifndef KT_MPI_COMMUNICATOR_H
#define KT_MPI_COMMUNICATOR_H

#include <stdatomic.h>

#include "base/map.h"
#include "control/mpi/abi.h"
#include "format/job.h"

struct kt_communicator {
	uint64_t id; /* 0 if its making was not seen */
	uint32_t member;
	uint32_t members; /* 0 for an intercommunicator */
	_Atomic uint64_t collectives;
	_Atomic uint64_t duplicates;
	_Atomic bool has_uncounted_receives;
	struct kt_map counts;
};

/* What is counted in a communicator. */
struct kt_count_key {
	enum {
		KT_COUNT_CHILDREN,
		KT_COUNT_SENDS,
		KT_COUNT_RECEIVES
	} what;
	int32_t peer;
	uint64_t tag; /* or for children, a hash of their members */
};

#define KT_UNCOUNTED UINT64_MAX

/* @job tells this world from others. Returns the world, or NULL. */
struct kt_communicator *kt_communicators_start(uint64_t job);

/* NULL for none, and for an intercommunicator. */
struct kt_communicator *kt_communicator_of(kt_handle handle);

/* For any call that makes one, other than a duplicate: around it, and after its success. */
void kt_communicator_making(bool is_under_way);
void kt_communicator_made(kt_handle parent, kt_handle child);

/* How many came before this one, or KT_UNCOUNTED. */
uint64_t kt_communicator_count(struct kt_communicator *communicator, struct kt_count_key key);

/* From now on, some of these go by unseen. */
void kt_communicator_lose_count(struct kt_communicator *communicator, struct kt_count_key key);

#endif
