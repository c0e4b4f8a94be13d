// SPDX-License-Identifier: BSD-3-Clause
/*
 * Messages of one sender, receiver and tag never overtake each other, so the nth send meets the
 * nth receive that was posted. Where a call spoils that count, the later ones go unmatched.
 */
#include "control/mpi/call.h"

/* Larger than any MPI's. */
#define STATUS_WORDS 8

struct address {
	int peer;
	int tag;
};

static struct address address_in(const struct kt_mpi_call *call,
				 const struct kt_mpi_envelope *envelope)
{
	if (!envelope->peer)
		return (struct address){ INT32_MIN, 0 };
	return (struct address){ call->arguments[envelope->peer].number,
				 call->arguments[envelope->tag].number };
}

static bool is_wildcard(struct address from)
{
	return from.peer == kt_mpi.any_source || (from.peer >= 0 && from.tag == KT_MPI_ANY_TAG);
}

static struct kt_count_key key_of(enum kt_collective_kind kind, struct address address)
{
	return (struct kt_count_key){ kind == KT_COLLECTIVE_SEND ? KT_COUNT_SENDS :
								   KT_COUNT_RECEIVES,
				      address.peer, address.tag };
}

/* Returns false if the message cannot be matched, or if there is none. */
static bool count_message(struct kt_collective_record *part, struct kt_communicator *communicator,
			  enum kt_collective_kind kind, struct address address)
{
	uint64_t earlier;

	if (!communicator || !communicator->id || address.peer < 0 || address.tag < 0 ||
	    (kind == KT_COLLECTIVE_RECEIVE &&
	     (communicator->has_uncounted_receives || kt_has_cancelled_receive)))
		return false;
	earlier = kt_communicator_count(communicator, key_of(kind, address));
	*part = kt_part_in(communicator, kind, (uint64_t)address.tag << 32 | (uint32_t)earlier,
			   address.peer);
	return earlier != KT_UNCOUNTED;
}

/* Only the status says what a wildcard matched. */
static const int *need_status(struct kt_mpi_call *call, uint64_t spare[STATUS_WORDS])
{
	if (KT_ARGUMENT(call, status).handle == kt_mpi.ignored_status)
		KT_ARGUMENT(call, status).pointer = spare;
	return KT_ARGUMENT(call, status).pointer;
}

static struct address address_in_status(const int *status)
{
	return (struct address){ status[kt_mpi.source_index], status[kt_mpi.source_index + 1] };
}

int kt_mpi_exchange(struct kt_mpi_call *call)
{
	const struct kt_mpi_function *function = call->function;
	struct kt_communicator *communicator = kt_communicator_of_call(call);
	struct address from = address_in(call, &function->receive);
	struct kt_collective_record parts[2];
	struct kt_visit visit = { &call->function->name, .parts = parts };
	uint64_t spare[STATUS_WORDS];
	const int *status = is_wildcard(from) ? need_status(call, spare) : NULL;
	int result;

	visit.count += count_message(parts, communicator, KT_COLLECTIVE_SEND,
				     address_in(call, &function->send));
	visit.count +=
		count_message(parts + visit.count, communicator, KT_COLLECTIVE_RECEIVE, from);
	kt_visit_begin(&visit);
	result = kt_mpi_forward(call);
	if (!result && status)
		visit.count += count_message(parts + visit.count, communicator,
					     KT_COLLECTIVE_RECEIVE, address_in_status(status));
	for (size_t i = 0; !result && i < visit.count; i++)
		parts[i].bytes = kt_bytes_at(call, parts[i].head.kind == KT_COLLECTIVE_SEND ?
							   function->send.count :
							   function->receive.count);
	kt_visit_end(&visit, result);
	return result;
}

/* A matching probe that finds a message has taken it. */
int kt_mpi_probe(struct kt_mpi_call *call)
{
	struct kt_collective_record part;
	struct kt_visit visit = { &call->function->name, .parts = &part };
	uint64_t spare[STATUS_WORDS];
	const int *status = need_status(call, spare);
	int result = kt_mpi_forward(call);

	if (result || !*(const int *)KT_ARGUMENT(call, made).pointer)
		return result;
	visit.count = count_message(&part, kt_communicator_of_call(call), KT_COLLECTIVE_RECEIVE,
				    address_in_status(status));
	kt_visit_end(&visit, result);
	return result;
}

int kt_mpi_post_receive(struct kt_mpi_call *call)
{
	struct address from = address_in(call, &call->function->receive);
	struct kt_collective_record part;
	int result;

	if (is_wildcard(from))
		return kt_mpi_lose_count(call);
	result = kt_mpi_forward(call);
	if (result ||
	    !count_message(&part, kt_communicator_of_call(call), KT_COLLECTIVE_RECEIVE, from))
		return result;
	part.bytes = kt_bytes_at(call, call->function->receive.count);
	kt_expect_receive(kt_handle_at(KT_ARGUMENT(call, made).pointer, 0), &part);
	return result;
}

int kt_mpi_lose_count(struct kt_mpi_call *call)
{
	struct kt_communicator *communicator = kt_communicator_of_call(call);
	struct address to = address_in(call, &call->function->send);
	struct address from = address_in(call, &call->function->receive);

	if (communicator && to.peer >= 0)
		kt_communicator_lose_count(communicator, key_of(KT_COLLECTIVE_SEND, to));
	if (communicator && is_wildcard(from))
		communicator->has_uncounted_receives = true;
	else if (communicator && from.peer >= 0)
		kt_communicator_lose_count(communicator, key_of(KT_COLLECTIVE_RECEIVE, from));
	return kt_mpi_forward(call);
}
