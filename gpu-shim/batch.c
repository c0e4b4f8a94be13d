// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/batch.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "gpu-shim/output.h"

/* Past this many, the sender is stuck or was never started. */
#define MAX_UNSENT 65536

/* No other lock is taken under it, and neither NCCL nor the driver is called. */
static pthread_mutex_t lock;
static struct kt_batch *_Atomic listed; /* the oldest first */

struct records {
	struct kt_collective_record *items;
	size_t count;
	size_t room;
};

static struct records unsent;
static __thread struct kt_batch *submitting __attribute__((tls_model("initial-exec")));

#define for_each_entry(entry, batch)                             \
	for (struct kt_batch_entry * (entry) = (batch)->entries; \
	     (entry) < (batch)->entries + (batch)->count; (entry)++)

void kt_batches_start(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	listed = NULL;
	unsent = (struct records){ 0 };
}

bool kt_batch_add(struct kt_batch **place, const struct kt_batch_entry *entry)
{
	struct kt_batch *batch = *place ?: calloc(1, sizeof(*batch));

	*place = batch;
	if (!batch || !kt_reserve(batch->entries, batch->room, batch->count + 1))
		return false;
	batch->entries[batch->count++] = *entry;
	return true;
}

static void free_batch(struct kt_batch *batch)
{
	free(batch->entries);
	free(batch);
}

static bool is_capturing(CUstream stream)
{
	CUstreamCaptureStatus capture = 0;

	return !kt_driver_call(cuStreamIsCapturing, stream, &capture) && capture;
}

static void wake_sender(void)
{
	if (kt_peek(kt_dozing))
		kt_shim_wake();
}

/* The shim must not start before the driver is loaded, and NCCL's own calls of that start it. */
static bool is_tracing(void)
{
	return kt_shim_has_started() && (*kt_wrapper_gate || *kt_callback_gate);
}

void kt_batch_submit(struct kt_batch *batch)
{
	struct kt_batch *_Atomic *link = &listed;
	uint64_t now;
	uint32_t tid;

	if (!batch || !is_tracing())
		return;
	tid = kt_self ? kt_self->tid : syscall(SYS_gettid);
	now = kt_now();
	for_each_entry(entry, batch)
	{
		entry->record.head.name = kt_name(entry->name)->id;
		entry->record.enter_ns = now;
		entry->record.tid = tid;
		/* NCCL refuses a missing communicator before it looks at the stream. */
		entry->is_hidden |= entry->communicator && is_capturing(entry->stream);
		entry->is_settled = entry->is_hidden ||
				    entry->record.head.kind == KT_COLLECTIVE_LOOSE;
	}
	batch->is_listed = true;
	submitting = batch;
	pthread_mutex_lock(&lock);
	while (*link)
		link = &(*link)->next;
	*link = batch;
	pthread_mutex_unlock(&lock);
	wake_sender();
}

bool kt_batch_is_submitting(void)
{
	return submitting;
}

static void queue(const struct kt_collective_record *record)
{
	if (unsent.count < MAX_UNSENT && kt_reserve(unsent.items, unsent.room, unsent.count + 1))
		unsent.items[unsent.count++] = *record;
	else
		kt_output_loss(KT_GPU_LOST_MARKERS, 1);
}

static bool is_over(const struct kt_batch *batch)
{
	for_each_entry(entry, batch) if (!entry->is_settled) return false;
	return true;
}

static void retire_those_over(void)
{
	for (struct kt_batch *_Atomic *link = &listed, *batch; (batch = *link);) {
		if (!batch->has_returned || !is_over(batch)) {
			link = &batch->next;
			continue;
		}
		*link = batch->next;
		for_each_entry(entry, batch) if (!entry->is_hidden) queue(&entry->record);
		free_batch(batch);
	}
}

static void settle(struct kt_batch_entry *entry, bool failed)
{
	entry->is_settled = true;
	if (failed)
		entry->record.head.flags |= KT_COLLECTIVE_FAILED;
}

void kt_batch_return(struct kt_batch *batch, ncclResult_t result)
{
	uint64_t now;

	submitting = NULL;
	if (!batch || !batch->is_listed) {
		if (batch)
			free_batch(batch);
		return;
	}
	now = kt_now();
	pthread_mutex_lock(&lock);
	batch->has_returned = true;
	for_each_entry(entry, batch)
	{
		entry->record.return_ns = now;
		if (result != ncclInProgress)
			settle(entry, result != ncclSuccess);
	}
	retire_those_over();
	pthread_mutex_unlock(&lock);
}

static struct kt_batch_entry *first_unsettled(const struct kt_batch *batch, const CUstream *stream)
{
	for_each_entry(entry, batch) if (!entry->is_settled &&
					 (!stream || entry->stream == *stream)) return entry;
	return NULL;
}

/* A launch carries all of one communicator's collectives, on the stream of any of them. */
void kt_batches_tie(uint64_t call, CUstream stream, struct kt_collective_record *first)
{
	struct kt_batch_entry *carried = NULL;
	struct kt_batch *batch = submitting;

	if (!listed)
		return;
	pthread_mutex_lock(&lock);
	if (batch)
		carried = first_unsettled(batch, &stream) ?: first_unsettled(batch, NULL);
	else
		for (batch = listed; batch && !(carried = first_unsettled(batch, &stream));)
			batch = batch->next;
	if (carried) {
		for_each_entry(entry, batch)
		{
			if (entry->is_settled || entry->communicator != carried->communicator)
				continue;
			entry->record.call = call;
			settle(entry, false);
		}
		*first = carried->record;
		retire_those_over();
	}
	pthread_mutex_unlock(&lock);
}

void kt_batches_settle(ncclComm_t communicator, bool failed)
{
	if (!kt_shim_has_started() || !listed)
		return;
	pthread_mutex_lock(&lock);
	for (struct kt_batch *batch = listed; batch; batch = batch->next)
		for_each_entry(entry, batch) if (batch->has_returned && !entry->is_settled &&
						 entry->communicator == communicator)
			settle(entry, failed);
	retire_those_over();
	pthread_mutex_unlock(&lock);
}

/* A rank that is stuck inside must be seen to have entered. */
static void announce(struct kt_batch *batch, uint64_t now)
{
	batch->announced_ns = now;
	for_each_entry(entry, batch)
	{
		struct kt_collective_record record = entry->record;

		record.head.flags |= KT_COLLECTIVE_UNFINISHED;
		record.return_ns = now;
		if (!entry->is_hidden)
			queue(&record);
	}
}

bool kt_batches_send(bool is_last)
{
	struct records taken;
	uint64_t now;

	pthread_mutex_lock(&lock);
	now = kt_now();
	for (struct kt_batch *batch = listed; batch; batch = batch->next)
		if (batch->count &&
		    (is_last || kt_announcement_is_due(batch->entries->record.enter_ns,
						       batch->announced_ns, now)))
			announce(batch, now);
	taken = unsent;
	unsent = (struct records){ 0 };
	pthread_mutex_unlock(&lock);
	for (size_t i = 0; i < taken.count; i++)
		kt_output_record(&taken.items[i].head);
	free(taken.items);
	return taken.count || listed;
}
