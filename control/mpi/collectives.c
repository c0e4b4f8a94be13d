// SPDX-License-Identifier: BSD-3-Clause
#include "control/mpi/call.h"

uint64_t kt_bytes_at(const struct kt_mpi_call *call, uint8_t place)
{
	int64_t count = place ? kt_count_at(call, place) : 0, each;

	if (count <= 0 || kt_mpi.Type_size_x(kt_handle_of(call->arguments[place + 1]), &each))
		return 0;
	return each > 0 ? (uint64_t)count * each : 0;
}

struct kt_collective_record kt_part_in(const struct kt_communicator *communicator,
				       enum kt_collective_kind kind, uint64_t sequence,
				       uint32_t peer)
{
	return (struct kt_collective_record){ .head.kind = kind,
					      .communicator = communicator->id,
					      .sequence = sequence,
					      .member = communicator->member,
					      .members = communicator->members,
					      .peer = peer };
}

static bool has_empty_share(const struct kt_mpi_call *call, uint32_t members)
{
	const int *counts = call->function->counts ? KT_ARGUMENT(call, counts).pointer : NULL;

	for (uint32_t i = 0; counts && i < members; i++)
		if (!counts[i])
			return true;
	return false;
}

int kt_mpi_collective(struct kt_mpi_call *call)
{
	const struct kt_mpi_function *function = call->function;
	struct kt_communicator *communicator = kt_communicator_of_call(call);
	struct kt_collective_record part;
	struct kt_visit visit = { &call->function->name, &part, .count = 1 };
	uint8_t count = function->count;
	int result;

	if (!communicator)
		return kt_mpi_forward(call);
	part = kt_part_in(communicator, function->kind, communicator->collectives++,
			  function->peer ? (uint32_t)KT_ARGUMENT(call, peer).number :
					   KT_COLLECTIVE_NO_PEER);
	if (function->root_count && part.peer == part.member)
		count = function->root_count;
	/* With nothing to get from a member, MPI need not wait for it. */
	if ((count && !kt_count_at(call, count)) || has_empty_share(call, part.members))
		part.head.kind = KT_COLLECTIVE_LOOSE;
	kt_visit_begin(&visit);
	result = kt_mpi_forward(call);
	part.bytes = result ? 0 : kt_bytes_at(call, count);
	kt_visit_end(&visit, result);
	return result;
}

int kt_mpi_make_communicator(struct kt_mpi_call *call)
{
	int result;

	kt_communicator_making(true);
	result = kt_mpi_forward(call);
	kt_communicator_making(false);
	if (!result)
		kt_communicator_made(kt_handle_of(KT_ARGUMENT(call, comm)),
				     kt_handle_at(KT_ARGUMENT(call, made).pointer, 0));
	return result;
}
