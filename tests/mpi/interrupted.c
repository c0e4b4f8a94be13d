// SPDX-License-Identifier: BSD-3-Clause
/*
 * Usage: mpi_interrupted exit|abort|finalize
 * Ends that way with status 9, from the handler of a signal that comes while the preloaded library
 * holds a lock.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define STATUS 9

static const char *way;
static _Thread_local bool is_armed;

static void end(__attribute__((unused)) int number)
{
	if (!strcmp(way, "abort"))
		MPI_Abort(MPI_COMM_WORLD, STATUS);
	if (!strcmp(way, "finalize")) {
		MPI_Barrier(MPI_COMM_WORLD);
		MPI_Finalize();
	}
	exit(STATUS);
}

__attribute__((visibility("default"))) int pthread_mutex_unlock(pthread_mutex_t *mutex)
{
	static int (*_Atomic unlock)(pthread_mutex_t *);
	Dl_info caller;

	if (is_armed && dladdr(__builtin_return_address(0), &caller) &&
	    strstr(caller.dli_fname, "libkutrace_mpi")) {
		is_armed = false;
		raise(SIGUSR1);
	}
	if (!unlock)
		unlock = dlsym(RTLD_NEXT, "pthread_mutex_unlock");
	return unlock(mutex);
}

int main(int argc, char **argv)
{
	way = argv[argc - 1];
	MPI_Init(&argc, &argv);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = end }, NULL);
	is_armed = true;
	MPI_Barrier(MPI_COMM_WORLD);
	return MPI_Finalize();
}
