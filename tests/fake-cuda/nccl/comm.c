/* SPDX-License-Identifier: BSD-3-Clause */
/* Communicators. Making one waits for all its members. */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/fake-cuda/nccl/inside.h"

static const char this_copy;

void *allocate(size_t bytes)
{
	void *memory = calloc(1, bytes);

	if (!memory)
		err(1, "fake NCCL");
	return memory;
}

void comm_check(ncclComm_t comm)
{
	if (comm->maker != &this_copy)
		errx(1, "fake NCCL: the communicator is another library's, or destroyed");
}

fake_cell *comm_next_round(ncclComm_t comm)
{
	if (comm->rounds == MAX_ROUNDS)
		errx(1, "fake NCCL: a communicator has room for %d collectives", MAX_ROUNDS);
	return comm->board->rounds[comm->rounds++];
}

static ncclComm_t comm_new(const char *name, int member, int members, bool blocks)
{
	ncclComm_t comm = allocate(sizeof(*comm));
	char path[PATH_MAX];
	int file;

	*comm = (struct ncclComm){ &this_copy, .member = member, .members = members,
				   .blocks = blocks };
	snprintf(comm->name, sizeof(comm->name), "%.127s", name);
	snprintf(path, sizeof(path), "%s/%s.board", getenv("FAKE_NCCL_DIR") ?: ".", comm->name);
	file = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (file < 0 || ftruncate(file, sizeof(*comm->board)))
		err(1, "%s", path);
	comm->board = mmap(NULL, sizeof(*comm->board), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
	if (comm->board == MAP_FAILED)
		err(1, "%s", path);
	madvise(comm->board, sizeof(*comm->board), MADV_RANDOM);
	close(file);
	return comm;
}

/* Returns what every member has told. */
static fake_cell *tell(ncclComm_t comm, int64_t value)
{
	fake_cell *round = comm_next_round(comm);

	fake_cuda_set_cell(&round[comm->member], value);
	return round;
}

static void await_members(void *data)
{
	ncclComm_t comm = data;

	for (int i = 0; i < comm->members; i++)
		fake_cuda_await_cell(&comm->board->rounds[0][i]);
}

DEFINE(ncclCommInitRankConfig, ncclComm_t *made, int ranks, ncclUniqueId id, int rank,
       ncclConfig_t *config)
{
	if (!made || rank < 0 || rank >= ranks || ranks > MAX_MEMBERS)
		return ncclInvalidArgument;
	*made = comm_new(id.internal, rank, ranks, !config || config->blocking);
	tell(*made, 1);
	return group_run(*made, await_members, *made);
}

DEFINE(ncclCommInitRank, ncclComm_t *made, int ranks, ncclUniqueId id, int rank)
{
	return pncclCommInitRankConfig(made, ranks, id, rank, NULL);
}

DEFINE(ncclCommInitRankScalable, ncclComm_t *made, int ranks, int rank, int id_count,
       ncclUniqueId *ids, ncclConfig_t *config)
{
	return pncclCommInitRankConfig(made, ranks, ids[id_count - 1], rank, config);
}

DEFINE(ncclCommInitAll, ncclComm_t *made, int ranks, const int *devices)
{
	static _Atomic unsigned count;
	ncclUniqueId id;

	snprintf(id.internal, sizeof(id), "all-%d-%u", getpid(), count++);
	pncclGroupStart();
	for (int i = 0; i < ranks; i++)
		pncclCommInitRank(made + i, ranks, id, i);
	return pncclGroupEnd();
}

struct split {
	ncclComm_t parent;
	ncclComm_t *made;
	int color;
	unsigned ordinal;
	fake_cell *wishes;
};

/* Never 0, and in the order of keys within a colour. */
static int64_t wish_of(int color, int key)
{
	return (color + 2LL) << 32 | (uint32_t)key;
}

static void finish_split(void *data)
{
	struct split *split = data;
	ncclComm_t parent = split->parent, child = NULL;
	int64_t own = split->wishes[parent->member];
	char name[2 * sizeof(parent->name)];
	int member = 0, members = 0;

	for (int i = 0; i < parent->members; i++) {
		int64_t wish = fake_cuda_await_cell(&split->wishes[i]);

		if (wish >> 32 != own >> 32)
			continue;
		members++;
		member += wish < own || (wish == own && i < parent->member);
	}
	snprintf(name, sizeof(name), "%s.%u.%d", parent->name, split->ordinal, split->color);
	if (split->color != NCCL_SPLIT_NOCOLOR)
		child = comm_new(name, member, members, parent->blocks);
	__atomic_store_n(split->made, child, __ATOMIC_RELEASE);
	free(split);
}

/* As in NCCL, the handle comes only at the end. */
DEFINE(ncclCommSplit, ncclComm_t comm, int color, int key, ncclComm_t *made, ncclConfig_t *config)
{
	struct split *split = allocate(sizeof(*split));

	comm_check(comm);
	*made = NULL;
	*split = (struct split){ comm, made, color, comm->splits++,
				 tell(comm, wish_of(color, key)) };
	return group_run(comm, finish_split, split);
}

DEFINE(ncclCommShrink, ncclComm_t comm, int *excluded, int excluded_count, ncclComm_t *made,
       ncclConfig_t *config, int flags)
{
	char name[2 * sizeof(comm->name)];
	int member = comm->member, sum = 0;

	comm_check(comm);
	for (int i = 0; i < excluded_count; i++) {
		member -= excluded[i] < comm->member;
		sum += excluded[i];
	}
	snprintf(name, sizeof(name), "%s.without-%d", comm->name, sum);
	*made = comm_new(name, member, comm->members - excluded_count, true);
	return ncclSuccess;
}

DEFINE(ncclCommGetAsyncError, ncclComm_t comm, ncclResult_t *state)
{
	comm_check(comm);
	*state = comm->state;
	return ncclSuccess;
}

static ncclResult_t answer(ncclComm_t comm, int *place, int value)
{
	comm_check(comm);
	if (comm->state == ncclInProgress)
		errx(1, "fake NCCL: a communicator was asked about itself before it was ready");
	*place = value;
	return ncclSuccess;
}

DEFINE(ncclCommCount, ncclComm_t comm, int *count)
{
	return answer(comm, count, comm->members);
}

DEFINE(ncclCommUserRank, ncclComm_t comm, int *rank)
{
	return answer(comm, rank, comm->member);
}

/* The board stays, for kernels that still wait on it. */
DEFINE(ncclCommDestroy, ncclComm_t comm)
{
	if (!comm)
		return ncclSuccess;
	comm_check(comm);
	if (comm->state == ncclInProgress)
		return ncclSuccess;
	comm->maker = NULL;
	free(comm);
	return ncclSuccess;
}

DEFINE(ncclCommAbort, ncclComm_t comm)
{
	return pncclCommDestroy(comm);
}
