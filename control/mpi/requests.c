// SPDX-License-Identifier: BSD-3-Clause
/* A rank waits for a posted receive in the call that completes it, so it is recorded there. */
#include <pthread.h>
#include <stdlib.h>

#include "control/mpi/call.h"

#define REQUESTS_ON_STACK 16

_Atomic bool kt_has_cancelled_receive;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct kt_map expected; /* records, by request */

/* One of a call's requests that is an expected receive. */
struct awaited {
	kt_handle request;
	size_t index;
};

enum patience {
	FOR_NONE,
	FOR_SOME,
	FOR_ALL,
};

void kt_expect_receive(kt_handle request, const struct kt_collective_record *part)
{
	struct kt_collective_record *kept;

	pthread_mutex_lock(&lock);
	kept = kt_map_obtain(&expected, &request, sizeof(request), sizeof(*kept));
	if (kept)
		*kept = *part;
	pthread_mutex_unlock(&lock);
}

/* Once MPI has freed a request, another thread may have been given its handle. */
static void forget(kt_handle request, const struct kt_collective_record *only)
{
	struct kt_collective_record *kept;

	pthread_mutex_lock(&lock);
	kept = kt_map_get(&expected, &request, sizeof(request));
	if (kept && (!only || (kept->communicator == only->communicator &&
			       kept->sequence == only->sequence && kept->peer == only->peer))) {
		kt_map_remove(&expected, &request, sizeof(request));
		free(kept);
	}
	pthread_mutex_unlock(&lock);
}

static size_t find_expected(const void *requests, size_t count, struct awaited *awaited,
			    struct kt_collective_record *parts)
{
	size_t found = 0;

	pthread_mutex_lock(&lock);
	for (size_t i = 0; expected.count && i < count; i++) {
		kt_handle request = kt_handle_at(requests, i);
		const struct kt_collective_record *part =
			kt_map_get(&expected, &request, sizeof(request));

		if (!part)
			continue;
		awaited[found] = (struct awaited){ request, i };
		parts[found++] = *part;
	}
	pthread_mutex_unlock(&lock);
	return found;
}

/* MPI overwrites the handle of a request that it has completed. */
static int complete_in(struct kt_mpi_call *call, enum patience patience, size_t count,
		       struct awaited *awaited, struct kt_collective_record *parts)
{
	const void *requests = KT_ARGUMENT(call, requests).pointer;
	size_t found = find_expected(requests, count, awaited, parts);
	struct kt_visit visit = { &call->function->name, parts,
				  .count = patience == FOR_ALL ? found : 0 };
	int result;

	if (patience != FOR_NONE)
		kt_visit_begin(&visit);
	result = kt_mpi_forward(call);
	visit.count = 0;
	for (size_t i = 0; i < found; i++) {
		bool is_done = kt_handle_at(requests, awaited[i].index) != awaited[i].request;

		if (is_done)
			forget(awaited[i].request, &parts[i]);
		if (is_done || patience == FOR_ALL)
			parts[visit.count++] = parts[i];
	}
	if (patience != FOR_NONE || visit.count)
		kt_visit_end(&visit, result);
	return result;
}

static int complete(struct kt_mpi_call *call, enum patience patience)
{
	int count = call->function->count ? KT_ARGUMENT(call, count).number : 1, result;
	struct kt_collective_record few_parts[REQUESTS_ON_STACK], *parts;
	struct awaited few_awaited[REQUESTS_ON_STACK], *awaited;

	if (count <= 0 || !KT_ARGUMENT(call, requests).pointer)
		return kt_mpi_forward(call);
	if (count <= REQUESTS_ON_STACK)
		return complete_in(call, patience, count, few_awaited, few_parts);
	parts = reallocarray(NULL, count, sizeof(*parts));
	awaited = reallocarray(NULL, count, sizeof(*awaited));
	result = parts && awaited ? complete_in(call, patience, count, awaited, parts) :
				    kt_mpi_forward(call);
	free(parts);
	free(awaited);
	return result;
}

int kt_mpi_wait_for_all(struct kt_mpi_call *call)
{
	return complete(call, FOR_ALL);
}

int kt_mpi_wait_for_some(struct kt_mpi_call *call)
{
	return complete(call, FOR_SOME);
}

int kt_mpi_test(struct kt_mpi_call *call)
{
	return complete(call, FOR_NONE);
}

int kt_mpi_forget(struct kt_mpi_call *call)
{
	const void *request = KT_ARGUMENT(call, requests).pointer;

	if (request)
		forget(kt_handle_at(request, 0), NULL);
	return kt_mpi_forward(call);
}

static void forget_all(void)
{
	pthread_mutex_lock(&lock);
	kt_map_clear(&expected, free);
	pthread_mutex_unlock(&lock);
}

int kt_mpi_cancel(struct kt_mpi_call *call)
{
	const void *request = KT_ARGUMENT(call, requests).pointer;
	struct kt_collective_record part;
	struct awaited awaited;

	if (request && find_expected(request, 1, &awaited, &part)) {
		kt_has_cancelled_receive = true;
		forget_all();
	}
	return kt_mpi_forward(call);
}
