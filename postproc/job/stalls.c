// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/job/stalls.h"

#include "base/clock.h"

/* A shorter wait is one that the end of the trace cut short. */
#define LEAST_HANG_NS (500 * (int64_t)KT_MS)
#define LEAST_HANG_STEPS 3

/* A rank that has used a communicator. */
struct user {
	uint32_t rank;
	uint32_t member;
	uint64_t last_sequence;
};

struct communicator {
	KT_JOB_LIST(struct user) users;
};

/* A profiler shows a kernel that was aborted as one that ended. */
bool kt_is_waiter(const struct kt_hang_search *search, const struct kt_part *part)
{
	if ((part->flags & KT_PART_QUEUED) && search->inquiry->ranks[part->rank]->stuck_kernel)
		return false;
	return (part->flags & KT_PART_UNFINISHED) ||
	       (!(part->flags & KT_PART_UNTIMED) &&
		part->leave_ns - part->arrive_ns >= search->patience_ns);
}

static struct communicator *communicator_of(struct kt_hang_search *search,
					    const struct kt_part *part)
{
	const struct kt_inquiry *inquiry = search->inquiry;
	uint64_t id = kt_operation_of(inquiry, part)->communicator;
	const uint64_t key[] = { id, id ? 0 : inquiry->meetings.items[part->meeting].group };
	struct communicator *found =
		kt_map_obtain(&search->communicators, key, sizeof(key), sizeof(*found));

	search->inquiry->out_of_memory |= !found;
	return found;
}

static void list_users(struct kt_hang_search *search, uint32_t rank)
{
	struct kt_inquiry *inquiry = search->inquiry;

	kt_each(part, inquiry->ranks[rank]->parts) {
		const struct kt_operation *operation = kt_operation_of(inquiry, part);
		struct communicator *own =
			part->meeting == KT_JOB_NONE ? NULL : communicator_of(search, part);

		if (part->flags & KT_PART_UNFINISHED)
			search->suspects[rank].waits_in = part;
		if (!own)
			continue;
		if ((!own->users.count || own->users.items[own->users.count - 1].rank != rank) &&
		    !kt_append(own->users, (struct user){ rank, operation->member, 0 }))
			inquiry->out_of_memory = true;
		else if (!kt_is_pairwise(operation))
			own->users.items[own->users.count - 1].last_sequence = part->sequence;
	}
}

bool kt_has_left(const struct kt_hang_search *search, uint32_t rank, const struct kt_stall *stall)
{
	const struct kt_digest_rank *own = search->inquiry->ranks[rank];

	/* A launcher that ends a job ends all its ranks at once, and that is no hang. */
	return own->exit_status != KT_JOB_UNKNOWN &&
	       own->exit_ns < stall->since_ns + search->patience_ns &&
	       own->exit_ns + kt_min_ns(search->steps_ns, search->patience_ns) < stall->until_ns;
}

/* Without the kernel's events, a file ends with its last marker, and a stuck rank sends none. */
static bool would_have_been_seen(const struct kt_hang_search *search, uint32_t rank,
				 const struct kt_stall *stall)
{
	const struct kt_inquiry *inquiry = search->inquiry;
	const struct kt_job_file *file = kt_file_of(inquiry->job, rank);

	if (kt_has_left(search, rank, stall))
		return true;
	if (stall->until_ns - stall->since_ns < search->patience_ns)
		return false;
	if (inquiry->sources[inquiry->job->ranks.items[rank].file]->digest.fault)
		return false;
	return !file->has_kernel_events || file->end_ns >= stall->since_ns + search->patience_ns ||
	       kt_link_of(inquiry, rank)->island != inquiry->main_island;
}

static void add_absentee(struct kt_hang_search *search, uint32_t meeting, uint32_t rank)
{
	struct kt_stall *stall = &search->stalls[meeting];

	if (!stall->absent++)
		stall->blocker = rank;
	stall->is_stuck = true;
	search->inquiry->out_of_memory |= !kt_append(search->suspects[rank].blocks, meeting);
}

static void consider(struct kt_hang_search *search, uint32_t meeting, uint32_t rank)
{
	if (search->suspects[rank].seen != meeting + 1 &&
	    would_have_been_seen(search, rank, &search->stalls[meeting]))
		add_absentee(search, meeting, rank);
	search->suspects[rank].seen = meeting + 1;
}

static void find_absentees(struct kt_hang_search *search, uint32_t index,
			   const struct kt_part *waiter)
{
	struct kt_inquiry *inquiry = search->inquiry;
	const struct kt_meeting *meeting = &inquiry->meetings.items[index];
	const struct kt_operation *operation = kt_operation_of(inquiry, waiter);
	const struct communicator *communicator = communicator_of(search, waiter);
	const struct kt_stragglers *job = inquiry->job;
	bool is_pairwise = kt_is_pairwise(operation), needs_one = is_pairwise;
	bool is_world = (operation->members ?: meeting->members) >
			(uint32_t)job->ranks.items[job->ranks.count - 1].rank;

	if (!communicator)
		return;
	if (operation->kind == KT_COLLECTIVE_FROM_ROOT &&
	    operation->peer != KT_COLLECTIVE_NO_PEER) {
		needs_one = true;
		for (size_t i = 0; i < meeting->count; i++)
			needs_one &= kt_operation_of(inquiry, meeting->parts[i])->member !=
				     operation->peer;
	}
	kt_each(user, communicator->users) {
		/* One that has gone on to a later collective only lost the record of this one. */
		if (needs_one ? user->member == operation->peer : true)
			if (is_pairwise || user->last_sequence <= waiter->sequence)
				consider(search, index, user->rank);
		search->suspects[user->rank].seen = index + 1;
	}
	for (size_t rank = 0; is_world && rank < job->ranks.count; rank++)
		if (!needs_one || (uint32_t)job->ranks.items[rank].rank == operation->peer)
			consider(search, index, rank);
}

/* Returns one of its waiters, or NULL. */
static const struct kt_part *time_stall(struct kt_hang_search *search, uint32_t index)
{
	const struct kt_meeting *meeting = &search->inquiry->meetings.items[index];
	struct kt_stall *stall = &search->stalls[index];
	const struct kt_part *waiter = NULL;

	*stall = (struct kt_stall){ .blocker = KT_JOB_NONE,
				    .since_ns = INT64_MIN,
				    .until_ns = INT64_MIN };
	for (size_t i = 0; i < meeting->count; i++) {
		const struct kt_part *part = meeting->parts[i];

		if (!kt_is_waiter(search, part))
			continue;
		/* Times of different islands cannot be mixed. */
		if (waiter && kt_link_of(search->inquiry, waiter->rank)->island !=
				      kt_link_of(search->inquiry, part->rank)->island)
			continue;
		waiter = waiter ?: part;
		stall->since_ns = kt_max_ns(stall->since_ns, part->arrive_ns);
		stall->until_ns = kt_max_ns(stall->until_ns, part->leave_ns);
	}
	return waiter;
}

static void examine(struct kt_hang_search *search, uint32_t index)
{
	const struct kt_meeting *meeting = &search->inquiry->meetings.items[index];
	const struct kt_part *waiter = time_stall(search, index);
	struct kt_stall *stall = &search->stalls[index];

	if (!waiter)
		return;
	for (size_t i = 0; i < meeting->count; i++) {
		const struct kt_part *part = meeting->parts[i];

		search->suspects[part->rank].seen = index + 1;
		if (search->inquiry->ranks[part->rank]->stuck_kernel &&
		    (part->flags & KT_PART_UNFINISHED))
			add_absentee(search, index, part->rank);
	}
	if (meeting->count >= meeting->members)
		return;
	find_absentees(search, index, waiter);
	stall->is_stuck |= (waiter->flags & KT_PART_UNFINISHED) &&
			   !(waiter->flags & KT_PART_UNTIMED) &&
			   stall->until_ns - stall->since_ns >= search->patience_ns;
	stall->is_stuck |= (waiter->flags & KT_PART_UNFINISHED) &&
			   search->inquiry->ranks[waiter->rank]->has_stuck_stream;
}

/* A rank is stuck in its first stuck collective. What it has queued since, it is absent from. */
static bool spread(struct kt_hang_search *search, uint32_t rank)
{
	struct kt_suspect *suspect = &search->suspects[rank];
	const struct kt_part *known = suspect->stuck_in, *first = NULL;

	kt_each(part, search->inquiry->ranks[rank]->parts) {
		if (part->meeting == KT_JOB_NONE || !kt_is_waiter(search, part))
			continue;
		if (!first && search->stalls[part->meeting].is_stuck)
			first = part;
		else if (first && (!known || part <= known) && (part->flags & KT_PART_QUEUED) &&
			 part->arrive_ns > first->arrive_ns)
			add_absentee(search, part->meeting, rank);
	}
	suspect->stuck_in = first;
	return first != known;
}

/* A member that never used its communicator is not known, unless only one rank is not waiting. */
static void suspect_the_only_one_left(struct kt_hang_search *search)
{
	const struct kt_stragglers *job = search->inquiry->job;
	uint32_t only = KT_JOB_NONE;

	for (size_t rank = 0; rank < job->ranks.count; rank++) {
		if (search->suspects[rank].waits_in)
			continue;
		if (only != KT_JOB_NONE)
			return;
		only = rank;
	}
	for (size_t i = 0;
	     only != KT_JOB_NONE && !job->problems.count && i < search->inquiry->meetings.count;
	     i++)
		if (search->stalls[i].is_stuck && !search->stalls[i].absent)
			add_absentee(search, i, only);
}

static void free_communicator(void *value)
{
	struct communicator *communicator = value;

	if (communicator)
		free(communicator->users.items);
	free(communicator);
}

static bool has_waiters(const struct kt_hang_search *search)
{
	for (size_t i = 0; i < search->inquiry->job->ranks.count; i++)
		kt_each(part, search->inquiry->ranks[i]->parts)
			if (kt_is_waiter(search, part))
				return true;
	return false;
}

bool kt_find_stalls(struct kt_hang_search *search)
{
	struct kt_inquiry *inquiry = search->inquiry;
	const struct kt_stragglers *job = inquiry->job;
	int64_t steps_ns = job->steps.count > 1 ? LEAST_HANG_STEPS * job->usual_step_ns : 0;
	size_t ranks = job->ranks.count;
	bool has_spread = true;

	search->patience_ns = kt_max_ns(LEAST_HANG_NS, steps_ns);
	search->steps_ns = steps_ns ?: search->patience_ns;
	if (!has_waiters(search))
		return false;
	search->suspects = kt_job_calloc(inquiry, ranks, sizeof(*search->suspects));
	search->stalls = kt_job_calloc(inquiry, inquiry->meetings.count, sizeof(*search->stalls));
	search->queue = kt_job_calloc(inquiry, ranks, sizeof(*search->queue));
	if (inquiry->out_of_memory)
		return false;
	for (size_t i = 0; i < ranks; i++)
		list_users(search, i);
	for (size_t i = 0; i < inquiry->meetings.count; i++)
		examine(search, i);
	suspect_the_only_one_left(search);
	while (has_spread && !inquiry->out_of_memory) {
		has_spread = false;
		for (size_t i = 0; i < ranks; i++)
			has_spread |= spread(search, i);
	}
	return !inquiry->out_of_memory;
}

void kt_hang_search_clear(struct kt_hang_search *search)
{
	for (size_t i = 0; search->suspects && i < search->inquiry->job->ranks.count; i++)
		free(search->suspects[i].blocks.items);
	kt_map_clear(&search->communicators, free_communicator);
	free(search->suspects);
	free(search->stalls);
	free(search->queue);
}
