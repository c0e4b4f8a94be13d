/* SPDX-License-Identifier: BSD-3-Clause */
/* Keeps the records of calls, which a thread of ours sends on, with those still under way. */
#ifndef KT_MPI_OUTPUT_H
#define KT_MPI_OUTPUT_H

#include <stdbool.h>

#include "format/job.h"

struct kt_mpi_name {
	const char *text;
	uint32_t id;
};

/* The time inside one call. With no parts, it is recorded only if it is long. */
struct kt_visit {
	const struct kt_mpi_name *name;
	struct kt_collective_record *parts; /* their heads need only a kind */
	size_t count; /* more may have come by the end */
	uint64_t enter_ns; /* left 0 by a call that cannot wait, which needs no beginning */
};

#define KT_MPI_MOST_NAMES 128

/* Returns false, having said why. */
bool kt_mpi_output_start(int32_t rank, int32_t local_rank);

void kt_visit_begin(struct kt_visit *visit);
void kt_visit_end(struct kt_visit *visit, int result);

/* Sends all that there is. After the last time, nothing more goes out. */
void kt_mpi_output_flush(bool is_last);

/* Not through stdio, whose locks and buffers are the program's. */
void kt_mpi_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
