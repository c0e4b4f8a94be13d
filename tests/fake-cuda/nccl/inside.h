/* SPDX-License-Identifier: BSD-3-Clause */
/* The fake NCCL's insides. */
#ifndef FAKE_NCCL_INSIDE_H
#define FAKE_NCCL_INSIDE_H

#include "tests/fake-cuda/nccl/nccl.h"

#define MAX_MEMBERS 128
#define MAX_ROUNDS 4096
#define MAX_TRANSFERS 64 /* from one member to another */

/* The file that the members share. Most of it stays a hole. */
struct board {
	fake_cell rounds[MAX_ROUNDS][MAX_MEMBERS];
	fake_cell transfers[MAX_MEMBERS][MAX_MEMBERS][MAX_TRANSFERS][2];
};

struct ncclComm {
	const void *maker; /* tells two copies of this library apart */
	char name[sizeof(ncclUniqueId)];
	struct board *board;
	int member;
	int members;
	bool blocks;
	_Atomic ncclResult_t state;
	unsigned rounds;
	unsigned splits;
	unsigned collectives;
	unsigned sent[MAX_MEMBERS];
	unsigned received[MAX_MEMBERS];
};

/* Aborts unless @comm came from this copy of the library. */
void comm_check(ncclComm_t comm);
fake_cell *comm_next_round(ncclComm_t comm);

/* Runs @job: at the end of any group, and in a thread of its own unless @comm blocks. */
ncclResult_t group_run(ncclComm_t comm, void (*job)(void *data), void *data);

/* Exports a function under both its names. */
#define DEFINE(name, ...)                                                       \
	ncclResult_t name(__VA_ARGS__) __attribute__((weak, alias("p" #name))); \
	ncclResult_t p##name(__VA_ARGS__)

void *allocate(size_t bytes);

#endif
