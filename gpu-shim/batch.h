/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The collectives that one call submits, on their way into the trace. They are tied to the
 * launches that NCCL makes for them, which is on a thread of its own if the communicator does not
 * block. The sender writes them out, and also those that have been under way for long.
 */
#ifndef KT_SHIM_BATCH_H
#define KT_SHIM_BATCH_H

#include "format/job.h"
#include "gpu-shim/nccl_api.h"

struct kt_batch_entry {
	struct kt_collective_record record;
	const char *name;
	ncclComm_t communicator;
	CUstream stream;
	bool is_hidden; /* it has a number, but does not run now */
	bool is_settled; /* it has its launch, or will have none */
};

struct kt_batch {
	struct kt_batch *_Atomic next;
	bool is_listed; /* a trace ran when it was submitted, so other threads can see it */
	bool has_returned;
	uint64_t announced_ns;
	struct kt_batch_entry *entries;
	size_t count;
	size_t room;
};

void kt_batches_start(void);

/* Makes *@batch if it is NULL. Returns false if memory runs out. */
bool kt_batch_add(struct kt_batch **batch, const struct kt_batch_entry *entry);

/* Around the call that submits @batch, which may be NULL. The second takes it over. */
void kt_batch_submit(struct kt_batch *batch);
void kt_batch_return(struct kt_batch *batch, ncclResult_t result);

/* Whether this thread is between those two. */
bool kt_batch_is_submitting(void);

/* One of NCCL's kernels is being launched. Copies the first collective that it carries, if any. */
void kt_batches_tie(uint64_t call, CUstream stream, struct kt_collective_record *first);

/* NCCL will launch nothing more for the calls on @communicator that have returned. */
void kt_batches_settle(ncclComm_t communicator, bool failed);

/* For the sender. Returns whether there was anything, sent or not. */
bool kt_batches_send(bool is_last);

#endif
