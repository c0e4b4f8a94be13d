// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/group.h"

#include "base/array.h"
#include "gpu-shim/batch.h"
#include "gpu-shim/output.h"

struct making {
	const ncclComm_t *place;
	struct kt_membership membership;
};

static __thread struct group {
	unsigned int depth;
	struct kt_batch *batch; /* or NULL */
	struct making *makings;
	size_t making_count;
	size_t making_room;
} group __attribute__((tls_model("initial-exec")));

static bool is_transfer(enum kt_collective_kind kind)
{
	return kind == KT_COLLECTIVE_SEND || kind == KT_COLLECTIVE_RECEIVE;
}

void kt_collective_begin(const void *function, const struct kt_collective_call *call)
{
	struct kt_batch_entry entry = {
		.record = { KT_GPU_HEAD(KT_GPU_COLLECTIVE, entry.record),
			    .bytes = call->count * kt_nccl_type_bytes(call->type),
			    .peer = call->peer },
		.name = call->name,
		.communicator = call->communicator,
		.stream = call->stream,
		/* Nobody need wait for an empty transfer, and no kind says so of a pair. */
		.is_hidden = !call->count && is_transfer(call->kind),
	};

	entry.record.head.kind = call->count || entry.is_hidden ? call->kind : KT_COLLECTIVE_LOOSE;
	entry.record.head.flags = KT_COLLECTIVE_QUEUED;
	kt_communicator_count(call->communicator, function, &entry.record);
	if (!kt_batch_add(&group.batch, &entry))
		kt_output_loss(KT_GPU_LOST_MARKERS, 1);
	if (!group.depth)
		kt_batch_submit(group.batch);
}

static void uncount(const struct kt_batch *batch)
{
	for (size_t i = batch ? batch->count : 0; i--;)
		kt_communicator_uncount(batch->entries[i].communicator, &batch->entries[i].record);
}

static void take_handle(const struct making *making, ncclResult_t result)
{
	ncclComm_t handle = __atomic_load_n(making->place, __ATOMIC_ACQUIRE);

	if (handle)
		kt_communicator_add(handle, making->membership);
	else if (result == ncclInProgress && making->membership.communicator)
		kt_communicator_expect(making->place, making->membership);
}

/* NCCL drops the whole of a group in which anything fails. */
static void finish(ncclResult_t result)
{
	if (kt_nccl_failed(result))
		uncount(group.batch);
	for (size_t i = 0; !kt_nccl_failed(result) && i < group.making_count; i++)
		take_handle(&group.makings[i], result);
	kt_batch_return(group.batch, result);
	free(group.makings);
	group = (struct group){ 0 };
}

void kt_collective_end(ncclResult_t result)
{
	if (!group.depth)
		finish(result);
}

void kt_group_open(ncclResult_t result)
{
	group.depth += !kt_nccl_failed(result);
}

void kt_group_close(void)
{
	if (group.depth == 1)
		kt_batch_submit(group.batch);
}

void kt_group_closed(ncclResult_t result)
{
	if (group.depth && !--group.depth)
		finish(result);
}

void kt_group_discard(void)
{
	kt_group_closed(ncclSystemError);
}

void kt_group_make(const ncclComm_t *place, struct kt_membership membership, ncclResult_t result)
{
	struct making making = { place, membership };

	if (!place)
		return;
	if (!group.depth)
		take_handle(&making, result);
	else if (kt_reserve(group.makings, group.making_room, group.making_count + 1))
		group.makings[group.making_count++] = making;
}

void kt_group_make_all(const ncclComm_t *places, int members, ncclResult_t result)
{
	uint64_t id = kt_communicator_new_id();

	for (int i = 0; i < members; i++)
		kt_group_make(places + i, (struct kt_membership){ id, i, members }, result);
}

void kt_on_async_state(ncclComm_t communicator, ncclResult_t state)
{
	if (state == ncclInProgress)
		return;
	kt_communicators_look();
	kt_batches_settle(communicator, kt_nccl_failed(state));
}

void kt_on_communicator_end(ncclComm_t communicator, bool aborted)
{
	kt_batches_settle(communicator, aborted);
	kt_communicator_remove(communicator);
}
