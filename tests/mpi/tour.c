// SPDX-License-Identifier: BSD-3-Clause
/*
 * Makes every kind of call on four ranks, and checks the results. The size of each message, and
 * of each communicator's allreduce, is its own, so that a test can tell which belong together.
 */
#include <mpi.h>
#include <unistd.h>

#include "tests/programs/must.h"

/* The checker knows only some of the calls that begin and end requests. */
/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker) */

#define RANKS 4
#define ROOM 1024

static char in[RANKS * ROOM], out[RANKS * ROOM];
static int rank;

#define expect(truth) ((truth) ? (void)0 : errx(1, "rank %d: not so: %s", rank, #truth))

/* Its allreduce has @label bytes. */
static void visit(MPI_Comm communicator, int label)
{
	if (communicator == MPI_COMM_NULL)
		return;
	for (int i = 0; i < 2; i++)
		MPI_Allreduce(in, out, label, MPI_BYTE, MPI_BOR, communicator);
}

static void visit_and_free(MPI_Comm communicator, int label)
{
	visit(communicator, label);
	if (communicator != MPI_COMM_NULL)
		MPI_Comm_free(&communicator);
}

static void make_subsets(void)
{
	MPI_Group world, some;
	MPI_Comm made, copy;

	/* The second round may be given the first's handles. */
	for (int round = 0; round < 2; round++) {
		MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &made);
		MPI_Comm_dup(made, &copy);
		visit_and_free(made, 110 + 2 * round + rank % 2);
		visit_and_free(copy, 120 + 2 * round + rank % 2);
	}
	MPI_Comm_split(MPI_COMM_WORLD, rank ? 0 : MPI_UNDEFINED, 0, &made);
	visit_and_free(made, 130);
	MPI_Comm_group(MPI_COMM_WORLD, &world);
	MPI_Group_incl(world, 2, (int[]){ 3, 1 }, &some);
	if (rank % 2) {
		MPI_Comm_create_group(MPI_COMM_WORLD, some, 0, &made);
		visit_and_free(made, 131);
	}
	MPI_Comm_create(MPI_COMM_WORLD, some, &made);
	visit_and_free(made, 132);
	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &made);
	visit_and_free(made, 133);
}

static void make_others(void)
{
	MPI_Comm made, half, bridge;
	MPI_Request request;

	visit(MPI_COMM_SELF, 140 + rank);
	MPI_Comm_dup(MPI_COMM_WORLD, &made);
	visit_and_free(made, 150);
	MPI_Comm_idup(MPI_COMM_WORLD, &made, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	visit_and_free(made, 151);
	MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){ 2, 2 }, (int[]){ 0, 0 }, 0, &made);
	MPI_Cart_sub(made, (int[]){ 0, 1 }, &half);
	visit_and_free(made, 152);
	visit(half, 153 + rank / 2);
	MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, rank < 2 ? 2 : 0, 999, &bridge);
	MPI_Barrier(bridge);
	MPI_Intercomm_merge(bridge, rank / 2, &made);
	visit_and_free(made, 155);
	MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &rank, &rank, 1, &rank, &rank,
				       MPI_INFO_NULL, 0, &made);
	visit_and_free(made, 156);
}

static void call_collectives(MPI_Comm world)
{
	static const int counts[RANKS] = { 1, 2, 3, 4 }, places[RANKS] = { 0, 8, 16, 24 };
	static const int gaps[RANKS] = { 1, 0, 1, 1 }, ones[RANKS] = { 1, 1, 1, 1 };
	int sum = 0, all[RANKS] = { 0 };

	MPI_Barrier(world);
	MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, world);
	expect(sum == 6);
	MPI_Allreduce(in, out, 0, MPI_INT, MPI_SUM, world);
	MPI_Allgather(&rank, 1, MPI_INT, all, 1, MPI_INT, world);
	expect(all[3] == 3);
	MPI_Allgatherv(in, counts[rank], MPI_BYTE, out, counts, places, MPI_BYTE, world);
	MPI_Allgatherv(in, gaps[rank], MPI_BYTE, out, gaps, places, MPI_BYTE, world);
	MPI_Alltoall(in, 5, MPI_BYTE, out, 5, MPI_BYTE, world);
	MPI_Alltoallv(in, ones, places, MPI_BYTE, out, ones, places, MPI_BYTE, world);
	MPI_Reduce_scatter(in, out, counts, MPI_BYTE, MPI_BOR, world);
	MPI_Reduce_scatter_block(in, out, 6, MPI_BYTE, MPI_BOR, world);
	MPI_Scan(&rank, &sum, 1, MPI_INT, MPI_SUM, world);
	expect(sum == rank * (rank + 1) / 2);
	MPI_Bcast(in, 7, MPI_BYTE, 1, world);
	MPI_Reduce(in, out, 8, MPI_BYTE, MPI_BOR, 2, world);
	/* What a rank need not give is no datatype at all. */
	if (rank == 3) {
		MPI_Scatter(in, 9, MPI_BYTE, MPI_IN_PLACE, 1, MPI_DATATYPE_NULL, 3, world);
		MPI_Gather(MPI_IN_PLACE, 1, MPI_DATATYPE_NULL, out, 10, MPI_BYTE, 3, world);
	} else {
		MPI_Scatter(NULL, 1, MPI_DATATYPE_NULL, out, 9, MPI_BYTE, 3, world);
		MPI_Gather(in, 10, MPI_BYTE, NULL, 1, MPI_DATATYPE_NULL, 3, world);
	}
	MPI_Gatherv(in, counts[rank], MPI_BYTE, out, counts, places, MPI_BYTE, 0, world);
}

/* Those from 300 bytes on cannot be matched. */
static void send_messages(int peer, MPI_Comm world)
{
	static const int tags[] = { 1, 2, 1, 3, 3, 4, 5, 6 };
	MPI_Request requests[8];

	for (int i = 0; i < 8; i++)
		MPI_Isend(in, 200 + i, MPI_BYTE, peer, tags[i], world, &requests[i]);
	MPI_Waitall(8, requests, MPI_STATUSES_IGNORE);
	MPI_Ssend(in, 208, MPI_BYTE, peer, 1, world);
	MPI_Send(in, 1, MPI_BYTE, MPI_PROC_NULL, 1, world);
	MPI_Send(in, 300, MPI_BYTE, peer, 7, world);
	MPI_Send(in, 301, MPI_BYTE, peer, 7, world);
}

static void receive_messages(int peer, MPI_Comm world)
{
	MPI_Request requests[2];
	MPI_Status status;
	int done = 0;

	MPI_Irecv(out, 200, MPI_BYTE, peer, 1, world, &requests[0]);
	MPI_Recv(out + ROOM, 201, MPI_BYTE, peer, 2, world, MPI_STATUS_IGNORE);
	MPI_Recv(out + ROOM, 202, MPI_BYTE, peer, 1, world, MPI_STATUS_IGNORE);
	MPI_Irecv(out + ROOM, 203, MPI_BYTE, peer, 3, world, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Recv(out, 204, MPI_BYTE, MPI_ANY_SOURCE, 3, world, MPI_STATUS_IGNORE);
	MPI_Recv(out, 205, MPI_BYTE, peer, MPI_ANY_TAG, world, &status);
	expect(status.MPI_TAG == 4);
	MPI_Irecv(out, 206, MPI_BYTE, peer, 5, world, &requests[0]);
	while (!done)
		MPI_Test(&requests[0], &done, MPI_STATUS_IGNORE);
	MPI_Irecv(out, 207, MPI_BYTE, peer, 6, world, &requests[1]);
	MPI_Waitany(2, requests, &done, MPI_STATUS_IGNORE);
	MPI_Recv(out, 208, MPI_BYTE, peer, 1, world, MPI_STATUS_IGNORE);
	MPI_Irecv(out, 300, MPI_BYTE, MPI_ANY_SOURCE, 7, world, &requests[0]);
	MPI_Recv(out + ROOM, 301, MPI_BYTE, peer, 7, world, MPI_STATUS_IGNORE);
	MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
	MPI_Comm world = MPI_COMM_WORLD;
	int ranks, left;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(world, &rank);
	MPI_Comm_size(world, &ranks);
	expect(ranks == RANKS);
	call_collectives(world);
	make_subsets();
	make_others();
	left = (rank + RANKS - 1) % RANKS;
	MPI_Sendrecv(in, 210 + rank, MPI_BYTE, (rank + 1) % RANKS, 0, out, 210 + left, MPI_BYTE,
		     left, 0, world, MPI_STATUS_IGNORE);
	(rank % 2 ? receive_messages : send_messages)(rank ^ 1, world);
	MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
	expect(MPI_Bcast(in, 1, MPI_DATATYPE_NULL, 0, world) != MPI_SUCCESS);
	return MPI_Finalize();
}

/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */
