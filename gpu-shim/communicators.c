// SPDX-License-Identifier: BSD-3-Clause
#include "gpu-shim/communicators.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/map.h"
#include "gpu-shim/library.h"
#include "gpu-shim/shim.h"

#define MAX_EXPECTED 64

struct communicator {
	struct kt_membership membership;
	uint64_t collectives;
	uint64_t splits;
	uint64_t *transfers; /* sent to each member and then received from each, or NULL */
};

/* No other lock is taken under it, and NCCL is not called. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kt_map by_handle;
static struct kt_map uses; /* how often an id has come up, for each member in this process */

static struct expected {
	const ncclComm_t *place;
	struct kt_membership membership;
} expected[MAX_EXPECTED];
static _Atomic size_t expected_count;

static struct communicator *find(ncclComm_t handle)
{
	return kt_map_get(&by_handle, &handle, sizeof(ncclComm_t));
}

/* With NCCL_COMM_ID, all unique ids are the same. */
static uint64_t next_use_of(uint64_t id, uint64_t member)
{
	const uint64_t key[] = { id, member };
	uint64_t *count = kt_map_obtain(&uses, key, sizeof(key), sizeof(*count));

	return count ? kt_mix_ids(id, (*count)++) : 0;
}

struct kt_membership kt_communicator_of_ids(const ncclUniqueId *ids, int count, int member,
					    int members)
{
	uint64_t id = members, word;

	for (size_t at = 0; at < count * sizeof(*ids); at += sizeof(word)) {
		memcpy(&word, (const char *)ids + at, sizeof(word));
		id = kt_mix_ids(id, word);
	}
	pthread_mutex_lock(&lock);
	id = next_use_of(id, member);
	pthread_mutex_unlock(&lock);
	return (struct kt_membership){ id, member, members };
}

struct kt_membership kt_communicator_split(ncclComm_t parent, int color)
{
	struct kt_membership child = { 0 };
	struct communicator *known;

	kt_communicators_look();
	pthread_mutex_lock(&lock);
	known = find(parent);
	if (known)
		child.communicator = kt_mix_ids(
			kt_mix_ids(known->membership.communicator, known->splits++), color);
	pthread_mutex_unlock(&lock);
	return color == NCCL_SPLIT_NOCOLOR ? (struct kt_membership){ 0 } : child;
}

/* The excluded do not call, so this cannot count among the parent's splits. */
struct kt_membership kt_communicator_shrunk(ncclComm_t parent, const int *excluded, int count)
{
	struct kt_membership child = { 0 };
	struct communicator *known;
	uint64_t set = 0;

	for (int i = 0; i < count; i++)
		set += kt_mix_ids(0, excluded[i]);
	kt_communicators_look();
	pthread_mutex_lock(&lock);
	known = find(parent);
	if (known)
		child.communicator = next_use_of(kt_mix_ids(known->membership.communicator, set),
						 (uintptr_t)parent);
	pthread_mutex_unlock(&lock);
	return child;
}

uint64_t kt_communicator_new_id(void)
{
	uint64_t noise = 0;

	(void)!getrandom(&noise, sizeof(noise), GRND_NONBLOCK);
	return kt_mix_ids(kt_mix_ids(noise, getpid()), kt_now());
}

static void replace(ncclComm_t handle, struct kt_membership membership)
{
	struct communicator *known = find(handle);

	if (known)
		free(known->transfers);
	free(known);
	kt_map_remove(&by_handle, &handle, sizeof(ncclComm_t));
	if (!membership.communicator)
		return;
	known = kt_map_obtain(&by_handle, &handle, sizeof(ncclComm_t), sizeof(*known));
	if (known)
		known->membership = membership;
}

void kt_communicator_add(ncclComm_t handle, struct kt_membership membership)
{
	pthread_mutex_lock(&lock);
	replace(handle, membership);
	pthread_mutex_unlock(&lock);
}

void kt_communicator_remove(ncclComm_t handle)
{
	kt_communicators_look();
	kt_communicator_add(handle, (struct kt_membership){ 0 });
}

static void stop_expecting(size_t index)
{
	expected_count--;
	memmove(expected + index, expected + index + 1,
		(expected_count - index) * sizeof(*expected));
}

void kt_communicator_expect(const ncclComm_t *place, struct kt_membership membership)
{
	pthread_mutex_lock(&lock);
	for (size_t i = expected_count; i--;)
		if (expected[i].place == place)
			stop_expecting(i);
	if (expected_count == MAX_EXPECTED)
		stop_expecting(0);
	expected[expected_count++] = (struct expected){ place, membership };
	pthread_mutex_unlock(&lock);
}

/* The program may have given up on the call, and freed the place. */
static bool read_safely(const ncclComm_t *place, ncclComm_t *handle)
{
	struct iovec to = { handle, sizeof(ncclComm_t) }, from = { (void *)place, to.iov_len };

	return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == (ssize_t)to.iov_len;
}

void kt_communicators_look(void)
{
	if (!expected_count)
		return;
	pthread_mutex_lock(&lock);
	for (size_t i = expected_count; i--;) {
		ncclComm_t handle = NULL;

		if (read_safely(expected[i].place, &handle) && !handle)
			continue;
		if (handle && !find(handle))
			replace(handle, expected[i].membership);
		stop_expecting(i);
	}
	pthread_mutex_unlock(&lock);
}

/* Only NCCL knows where a split has put the caller, and only once that is over. */
static void ask_nccl(ncclComm_t handle, const void *function)
{
	ncclResult_t (*get_members)(ncclComm_t, int *) =
		kt_library_beside(function, "ncclCommCount");
	ncclResult_t (*get_member)(ncclComm_t, int *) =
		kt_library_beside(function, "ncclCommUserRank");
	struct communicator *known;
	int member, members;

	if (!get_members || !get_member || get_members(handle, &members) ||
	    get_member(handle, &member))
		return;
	pthread_mutex_lock(&lock);
	known = find(handle);
	if (known && !known->membership.members) {
		known->membership.member = member;
		known->membership.members = members;
	}
	pthread_mutex_unlock(&lock);
}

static uint64_t *counter_for(struct communicator *known, const struct kt_collective_record *record)
{
	size_t members = known ? known->membership.members : 0;
	bool receives = record->head.kind == KT_COLLECTIVE_RECEIVE;

	if (!receives && record->head.kind != KT_COLLECTIVE_SEND)
		return known ? &known->collectives : NULL;
	if (record->peer >= members)
		return NULL;
	if (!known->transfers)
		known->transfers = calloc(2 * members, sizeof(*known->transfers));
	return known->transfers ? &known->transfers[receives * members + record->peer] : NULL;
}

static bool is_known(ncclComm_t handle)
{
	bool known;

	pthread_mutex_lock(&lock);
	known = find(handle);
	pthread_mutex_unlock(&lock);
	return known;
}

void kt_communicator_count(ncclComm_t handle, const void *function,
			   struct kt_collective_record *record)
{
	struct communicator *known;
	uint64_t *counter;

	pthread_mutex_lock(&lock);
	known = find(handle);
	if (!known || !known->membership.members) {
		pthread_mutex_unlock(&lock);
		kt_communicators_look();
		if (is_known(handle))
			ask_nccl(handle, function);
		pthread_mutex_lock(&lock);
		known = find(handle);
	}
	counter = counter_for(known, record);
	if (counter) {
		record->communicator = known->membership.communicator;
		record->member = known->membership.member;
		record->members = known->membership.members;
		record->sequence = (*counter)++;
	}
	pthread_mutex_unlock(&lock);
}

void kt_communicator_uncount(ncclComm_t handle, const struct kt_collective_record *record)
{
	struct communicator *known;
	uint64_t *counter;

	pthread_mutex_lock(&lock);
	known = find(handle);
	counter = counter_for(known, record);
	if (counter && known->membership.communicator == record->communicator)
		*counter = record->sequence;
	pthread_mutex_unlock(&lock);
}
