/* SPDX-License-Identifier: BSD-3-Clause */
/* One call of the program's, on its way to MPI. */
#ifndef KT_MPI_CALL_H
#define KT_MPI_CALL_H

#include "control/mpi/communicator.h"
#include "control/mpi/output.h"

#define KT_MPI_MOST_ARGUMENTS 12

struct kt_mpi_call;

/* Passes the call on, and returns its result. */
typedef int kt_mpi_handler(struct kt_mpi_call *call);

/* These, and the bytes of a function, are places among the arguments: from 1, or 0 for none. */
struct kt_mpi_envelope {
	uint8_t count; /* the datatype always comes next */
	uint8_t peer;
	uint8_t tag;
};

struct kt_mpi_function {
	struct kt_mpi_name name;
	kt_mpi_handler *handle;
	void *_Atomic next;
	const char *narrow_name; /* if its counts are wide: the same function with ints */
	_Atomic bool is_narrowed; /* @next is that */
	enum kt_collective_kind kind;
	uint8_t comm;
	uint8_t count;
	uint8_t root_count;
	uint8_t other_count;
	uint8_t counts; /* one for each member, which all of them know */
	uint8_t peer;
	uint8_t status;
	uint8_t requests;
	uint8_t made; /* where MPI puts its answer */
	struct kt_mpi_envelope send;
	struct kt_mpi_envelope receive;
};

struct kt_mpi_call {
	struct kt_mpi_function *function;
	union kt_word arguments[KT_MPI_MOST_ARGUMENTS + 1];
};

#define KT_ARGUMENT(call, which) ((call)->arguments[(call)->function->which])

int kt_mpi_forward(struct kt_mpi_call *call);

static inline struct kt_communicator *kt_communicator_of_call(const struct kt_mpi_call *call)
{
	return kt_communicator_of(kt_handle_of(KT_ARGUMENT(call, comm)));
}

static inline int64_t kt_count_at(const struct kt_mpi_call *call, uint8_t place)
{
	return call->function->narrow_name ? call->arguments[place].wide :
					     call->arguments[place].number;
}

/* Only for a call that succeeded: to ask about a bad datatype could end the program. */
uint64_t kt_bytes_at(const struct kt_mpi_call *call, uint8_t place);

struct kt_collective_record kt_part_in(const struct kt_communicator *communicator,
				       enum kt_collective_kind kind, uint64_t sequence,
				       uint32_t peer);

/* In collectives.c. */
kt_mpi_handler kt_mpi_collective, kt_mpi_make_communicator;

/* In messages.c. */
kt_mpi_handler kt_mpi_exchange, kt_mpi_probe, kt_mpi_post_receive, kt_mpi_lose_count;

/* In requests.c. */
kt_mpi_handler kt_mpi_wait_for_all, kt_mpi_wait_for_some, kt_mpi_test, kt_mpi_forget, kt_mpi_cancel;

/* Keeps @part until a call completes @request. */
void kt_expect_receive(kt_handle request, const struct kt_collective_record *part);

/* After a cancelled receive, nobody knows which message each later one gets. */
extern _Atomic bool kt_has_cancelled_receive;

#endif
