// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: mpi_train STEPS [FAULT RANK FIRST LAST [FILE]]
 * Each step works, swaps with its neighbours, and reduces within its pair and over the world.
 * In steps FIRST to LAST, RANK suffers FAULT, and prints how many nanoseconds that took:
 *
 *	sleep	it sleeps
 *	hog	a real-time process takes its CPU
 *	hoard	it joins the cgroup whose cgroup.procs is FILE, and allocates memory
 *	hang	it makes FILE, and stops for good
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "control/kutrace.h"
#include "tests/programs/must.h"

#define WORK_TURNS 2000000
#define SLEEP_NS 500000000
#define HOG_NS 3000000000
#define HOARD_BYTES (3 << 20)

/* It shares our CPUs. Returns a pipe, each byte of which sets it off once. */
static int start_hog(void)
{
	int ends[2];
	char byte;

	must(pipe(ends));
	if (must(fork()))
		return ends[1];
	close(ends[1]);
	prctl(PR_SET_NAME, "hog");
	must(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	while (read(ends[0], &byte, 1) > 0)
		for (int64_t until = monotonic_ns() + HOG_NS; monotonic_ns() < until;)
			count_down(100000);
	_exit(0);
}

static void hoard(const char *procs)
{
	int cgroup = must(open(procs, O_WRONLY));

	must(write(cgroup, "0", 1));
	close(cgroup);
	must(fallocate(must(memfd_create("hoard", 0)), 0, 0, HOARD_BYTES));
}

static void suffer(const char *fault, int hog, const char *file)
{
	int64_t began_ns = monotonic_ns();

	if (!strcmp(fault, "sleep")) {
		nanosleep(&(struct timespec){ 0, SLEEP_NS }, NULL);
	} else if (!strcmp(fault, "hog")) {
		must(write(hog, "", 1));
		/* The kernel spares us a little of each second, in which we must not get away. */
		while (monotonic_ns() < began_ns + HOG_NS)
			count_down(100000);
	} else if (!strcmp(fault, "hoard")) {
		hoard(file);
	} else {
		must(creat(file, 0600));
		for (;;)
			pause();
	}
	printf("%lld\n", (long long)(monotonic_ns() - began_ns));
}

static void communicate(int rank, int ranks, MPI_Comm pair)
{
	MPI_Request requests[2];
	int theirs, sum;

	MPI_Irecv(&theirs, 1, MPI_INT, (rank + ranks - 1) % ranks, 0, MPI_COMM_WORLD, &requests[0]);
	MPI_Isend(&rank, 1, MPI_INT, (rank + 1) % ranks, 0, MPI_COMM_WORLD, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	MPI_Allreduce(&theirs, &sum, 1, MPI_INT, MPI_SUM, pair);
	MPI_Allreduce(&theirs, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
	if (sum != ranks * (ranks - 1) / 2)
		errx(1, "the sum is wrong");
}

int main(int argc, char **argv)
{
	int hog = argc > 5 && !strcmp(argv[2], "hog") ? start_hog() : -1;
	int rank, ranks;
	MPI_Comm pair;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
	for (long step = 0; step < number(argv[1]); step++) {
		kutrace_begin("step");
		count_down(WORK_TURNS);
		if (argc > 5 && rank == number(argv[3]) && step >= number(argv[4]) &&
		    step <= number(argv[5]))
			suffer(argv[2], hog, argv[6]);
		communicate(rank, ranks, pair);
		kutrace_end("step");
	}
	return MPI_Finalize();
}
