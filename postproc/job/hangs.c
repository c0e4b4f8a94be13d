// SPDX-License-Identifier: BSD-3-Clause
/*
 * Finds the ranks that never came. A collective is stuck if some wait in it for good, and another
 * is absent, or has only queued it behind one that is stuck. The absent that are not stuck
 * themselves are to blame.
 */
#include "base/clock.h"
#include "base/map.h"
#include "postproc/job/inquiry.h"

/* A shorter wait is one that the end of the trace cut short. */
#define LEAST_HANG_NS (500 * (int64_t)KT_MS)
#define LEAST_HANG_STEPS 3
#define MOST_HANGS 64

/* A rank that has used a communicator. */
struct user {
	uint32_t rank;
	uint32_t member;
	uint64_t last_sequence;
};

struct communicator {
	KT_JOB_LIST(struct user) users;
};

struct suspect {
	const struct kt_part *stuck_in; /* the first such, or NULL */
	KT_JOB_LIST(uint32_t) blocks; /* meetings that it is absent from */
	uint32_t seen; /* 1 + the last meeting or hang that has visited it */
	uint32_t counted;
	const struct kt_part *waits_in; /* its last unfinished collective, however brief; or NULL */
	bool is_explained;
};

struct stall {
	bool is_stuck;
	uint32_t absent;
	uint32_t blocker; /* the first of those */
	uint32_t counted;
	int64_t since_ns; /* when the last of its waiters came */
	int64_t until_ns;
};

struct search {
	struct kt_inquiry *inquiry;
	struct kt_map communicators;
	struct suspect *suspects; /* by rank */
	struct stall *stalls; /* by meeting */
	uint32_t *queue; /* of ranks */
	int64_t patience_ns;
	int64_t steps_ns;
};

/* A profiler shows a kernel that was aborted as one that ended. */
static bool is_waiter(const struct search *search, const struct kt_part *part)
{
	if ((part->flags & KT_PART_QUEUED) && search->inquiry->ranks[part->rank]->stuck_kernel)
		return false;
	return (part->flags & KT_PART_UNFINISHED) ||
	       (!(part->flags & KT_PART_UNTIMED) &&
		part->leave_ns - part->arrive_ns >= search->patience_ns);
}

static struct communicator *communicator_of(struct search *search, const struct kt_part *part)
{
	const struct kt_inquiry *inquiry = search->inquiry;
	uint64_t id = kt_operation_of(inquiry, part)->communicator;
	const uint64_t key[] = { id, id ? 0 : inquiry->meetings.items[part->meeting].group };
	struct communicator *found =
		kt_map_obtain(&search->communicators, key, sizeof(key), sizeof(*found));

	search->inquiry->out_of_memory |= !found;
	return found;
}

static void list_users(struct search *search, uint32_t rank)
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

static bool has_left(const struct search *search, uint32_t rank, const struct stall *stall)
{
	const struct kt_digest_rank *own = search->inquiry->ranks[rank];

	/* A launcher that ends a job ends all its ranks at once, and that is no hang. */
	return own->exit_status != KT_JOB_UNKNOWN &&
	       own->exit_ns < stall->since_ns + search->patience_ns &&
	       own->exit_ns + kt_min_ns(search->steps_ns, search->patience_ns) < stall->until_ns;
}

/* Without the kernel's events, a file ends with its last marker, and a stuck rank sends none. */
static bool would_have_been_seen(const struct search *search, uint32_t rank,
				 const struct stall *stall)
{
	const struct kt_inquiry *inquiry = search->inquiry;
	const struct kt_job_file *file = kt_file_of(inquiry->job, rank);

	if (has_left(search, rank, stall))
		return true;
	if (stall->until_ns - stall->since_ns < search->patience_ns)
		return false;
	if (inquiry->sources[inquiry->job->ranks.items[rank].file]->digest.fault)
		return false;
	return !file->has_kernel_events || file->end_ns >= stall->since_ns + search->patience_ns ||
	       kt_link_of(inquiry, rank)->island != inquiry->main_island;
}

static void add_absentee(struct search *search, uint32_t meeting, uint32_t rank)
{
	struct stall *stall = &search->stalls[meeting];

	if (!stall->absent++)
		stall->blocker = rank;
	stall->is_stuck = true;
	search->inquiry->out_of_memory |= !kt_append(search->suspects[rank].blocks, meeting);
}

static void consider(struct search *search, uint32_t meeting, uint32_t rank)
{
	if (search->suspects[rank].seen != meeting + 1 &&
	    would_have_been_seen(search, rank, &search->stalls[meeting]))
		add_absentee(search, meeting, rank);
	search->suspects[rank].seen = meeting + 1;
}

static void find_absentees(struct search *search, uint32_t index, const struct kt_part *waiter)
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
static const struct kt_part *time_stall(struct search *search, uint32_t index)
{
	const struct kt_meeting *meeting = &search->inquiry->meetings.items[index];
	struct stall *stall = &search->stalls[index];
	const struct kt_part *waiter = NULL;

	*stall = (struct stall){ .blocker = KT_JOB_NONE,
				 .since_ns = INT64_MIN,
				 .until_ns = INT64_MIN };
	for (size_t i = 0; i < meeting->count; i++) {
		const struct kt_part *part = meeting->parts[i];

		if (!is_waiter(search, part))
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

static void examine(struct search *search, uint32_t index)
{
	const struct kt_meeting *meeting = &search->inquiry->meetings.items[index];
	const struct kt_part *waiter = time_stall(search, index);
	struct stall *stall = &search->stalls[index];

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
static bool spread(struct search *search, uint32_t rank)
{
	struct suspect *suspect = &search->suspects[rank];
	const struct kt_part *known = suspect->stuck_in, *first = NULL;

	kt_each(part, search->inquiry->ranks[rank]->parts) {
		if (part->meeting == KT_JOB_NONE || !is_waiter(search, part))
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

static int compare_indexes(const void *a, const void *b)
{
	return kt_order(*(const uint32_t *)a, *(const uint32_t *)b);
}

static size_t queue_waiters(struct search *search, uint32_t index, uint32_t stamp, size_t count)
{
	const struct kt_meeting *meeting = &search->inquiry->meetings.items[index];

	if (search->stalls[index].counted == stamp)
		return count;
	search->stalls[index].counted = stamp;
	for (size_t i = 0; i < meeting->count; i++) {
		struct suspect *suspect = &search->suspects[meeting->parts[i]->rank];

		if (suspect->counted == stamp || !is_waiter(search, meeting->parts[i]))
			continue;
		suspect->counted = stamp;
		suspect->is_explained = true;
		search->queue[count++] = meeting->parts[i]->rank;
	}
	return count;
}

static void list_waiters(struct search *search, struct kt_job_hang *hang, uint32_t index)
{
	uint32_t stamp = search->inquiry->job->hangs.count;
	size_t count;

	if (hang->rank != KT_JOB_NONE)
		search->suspects[hang->rank].counted = stamp;
	count = queue_waiters(search, index, stamp, 0);
	if (hang->rank != KT_JOB_NONE)
		kt_each(meeting, search->suspects[hang->rank].blocks)
			count = queue_waiters(search, *meeting, stamp, count);
	for (size_t done = 0; done < count; done++)
		kt_each(meeting, search->suspects[search->queue[done]].blocks)
			count = queue_waiters(search, *meeting, stamp, count);
	qsort(search->queue, count, sizeof(*search->queue), compare_indexes);
	hang->waiters = kt_job_calloc(search->inquiry, count, sizeof(*hang->waiters));
	if (hang->waiters)
		memcpy(hang->waiters, search->queue,
		       (hang->waiter_count = count) * sizeof(*hang->waiters));
}

static void blame(struct search *search, struct kt_job_hang *hang, const struct stall *stall,
		  uint32_t step)
{
	struct kt_inquiry *inquiry = search->inquiry;
	const struct kt_digest_rank *rank = inquiry->ranks[hang->rank];
	const struct kt_part *own = search->suspects[hang->rank].stuck_in;
	const struct kt_part *waits_in = search->suspects[hang->rank].waits_in;
	struct kt_job_cell *cell = kt_job_cell(inquiry->job, hang->rank, step);

	search->suspects[hang->rank].is_explained = true;
	hang->is_deadlock = own;
	if (own) {
		hang->doing = kt_job_format(
			inquiry, "it was itself stuck in %s, waiting for ranks that wait for it",
			kt_operation_of(inquiry, own)->name);
		return;
	}
	if (has_left(search, hang->rank, stall))
		hang->exit_status = rank->exit_status;
	else if (rank->stuck_kernel)
		hang->doing = kt_job_format(inquiry, "its GPU made no progress in %s",
					    rank->stuck_kernel);
	else if (waits_in && !(waits_in->flags & KT_PART_QUEUED))
		hang->doing = kt_job_format(
			inquiry, "it was itself waiting in %s, and the traces do not tell for whom",
			kt_operation_of(inquiry, waits_in)->name);
	cell->stands_out = true;
	cell->late_ns += hang->ns;
	cell->cost_ns += stall->absent == 1 ? hang->ns : 0;
	inquiry->job->ranks.items[hang->rank].caused_wait_ns += hang->ns *
								(int64_t)hang->waiter_count;
}

static void report(struct search *search, uint32_t rank, uint32_t index)
{
	struct kt_inquiry *inquiry = search->inquiry;
	const struct kt_part *part = inquiry->meetings.items[index].parts[0];
	const struct stall *stall = &search->stalls[index];
	struct kt_stragglers *job = inquiry->job;
	bool lacks_members = inquiry->meetings.items[index].count <
			     inquiry->meetings.items[index].members;
	struct kt_job_hang *hang;

	if (job->hangs.count == MOST_HANGS)
		return;
	if (!kt_append(job->hangs, (struct kt_job_hang){ .rank = rank })) {
		inquiry->out_of_memory = true;
		return;
	}
	hang = &job->hangs.items[job->hangs.count - 1];
	hang->collective = kt_job_format(inquiry, "%s", kt_operation_of(inquiry, part)->name);
	hang->communicator = kt_operation_of(inquiry, part)->communicator;
	hang->sequence = (part->flags & KT_PART_BY_ORDER) ||
					 kt_is_pairwise(kt_operation_of(inquiry, part)) ?
				 KT_COLLECTIVE_NO_SEQUENCE :
				 part->sequence;
	hang->step = part->step;
	hang->since_ns = stall->since_ns;
	hang->ns = stall->until_ns - stall->since_ns;
	hang->exit_status = KT_JOB_UNKNOWN;
	list_waiters(search, hang, index);
	if (rank != KT_JOB_NONE)
		blame(search, hang, stall, part->step == KT_JOB_NONE ? 0 : part->step);
	else if (lacks_members && inquiry->missing.count)
		hang->doing = kt_job_format(inquiry, "no file has rank%s %s, so look there first",
					    kt_plural(inquiry->missing.count),
					    inquiry->missing.text);
	else if (lacks_members)
		hang->doing = kt_job_format(
			inquiry,
			"the absent member's trace ends too soon, or never shows it in this communicator");
	else if (inquiry->meetings.items[index].members == 1)
		hang->doing = kt_job_format(inquiry, "the call does not say whom it waits for");
	else
		hang->doing = kt_job_format(
			inquiry,
			"every member had called it, so look at the network and the devices");
}

static uint32_t first_blocked(const struct search *search, uint32_t rank)
{
	uint32_t first = KT_JOB_NONE;

	kt_each(meeting, search->suspects[rank].blocks)
		if (search->stalls[*meeting].since_ns != INT64_MIN &&
		    (first == KT_JOB_NONE ||
		     search->stalls[*meeting].since_ns < search->stalls[first].since_ns))
			first = *meeting;
	return first;
}

/* A member that never used its communicator is not known, unless only one rank is not waiting. */
static void suspect_the_only_one_left(struct search *search)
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

/* Follows the waits from @rank to where they end: in a ring, or with nobody known to be absent. */
static void report_dead_end(struct search *search, uint32_t rank)
{
	uint32_t meeting = search->suspects[rank].stuck_in->meeting;

	for (size_t hops = 0; hops < search->inquiry->job->ranks.count; hops++) {
		rank = search->stalls[meeting].blocker;
		if (rank == KT_JOB_NONE || !search->suspects[rank].stuck_in)
			break;
		meeting = search->suspects[rank].stuck_in->meeting;
	}
	report(search, search->stalls[meeting].blocker, meeting);
}

/* Untimed launches may well be over, so for those only the watchdog's word counts. */
static bool holds_everyone(const struct search *search, const struct kt_part *part)
{
	const struct stall *stall = &search->stalls[part->meeting];

	return (part->flags & KT_PART_UNFINISHED) && is_waiter(search, part) &&
	       stall->until_ns - stall->since_ns >= search->patience_ns &&
	       (!(part->flags & KT_PART_UNTIMED) ||
		search->inquiry->ranks[part->rank]->has_stuck_stream);
}

static void search_job(struct search *search)
{
	struct kt_inquiry *inquiry = search->inquiry;
	size_t ranks = inquiry->job->ranks.count;
	bool has_spread = true;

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
	for (size_t i = 0; i < ranks; i++)
		if (!search->suspects[i].stuck_in && first_blocked(search, i) != KT_JOB_NONE)
			report(search, i, first_blocked(search, i));
	for (size_t i = 0; i < ranks && inquiry->job->hangs.count < MOST_HANGS; i++)
		if (search->suspects[i].stuck_in && !search->suspects[i].is_explained)
			report_dead_end(search, i);
	for (size_t i = 0; i < ranks; i++)
		kt_each(part, inquiry->ranks[i]->parts)
			if (!inquiry->job->hangs.count && part->meeting != KT_JOB_NONE &&
			    holds_everyone(search, part))
				report(search, KT_JOB_NONE, part->meeting);
	if (inquiry->job->hangs.count == MOST_HANGS)
		kt_job_note(inquiry, kt_job_format(inquiry, "No more than %d hangs are listed.",
						   MOST_HANGS));
}

static void free_communicator(void *value)
{
	struct communicator *communicator = value;

	if (communicator)
		free(communicator->users.items);
	free(communicator);
}

static bool has_waiters(const struct search *search)
{
	for (size_t i = 0; i < search->inquiry->job->ranks.count; i++)
		kt_each(part, search->inquiry->ranks[i]->parts)
			if (is_waiter(search, part))
				return true;
	return false;
}

bool kt_find_hangs(struct kt_inquiry *inquiry)
{
	const struct kt_stragglers *job = inquiry->job;
	struct search search = {
		.inquiry = inquiry,
		.steps_ns = job->steps.count > 1 ? LEAST_HANG_STEPS * job->usual_step_ns : 0,
	};

	search.patience_ns = kt_max_ns(LEAST_HANG_NS, search.steps_ns);
	search.steps_ns = search.steps_ns ?: search.patience_ns;
	if (!has_waiters(&search))
		return true;
	search.suspects = kt_job_calloc(inquiry, job->ranks.count, sizeof(*search.suspects));
	search.stalls = kt_job_calloc(inquiry, inquiry->meetings.count, sizeof(*search.stalls));
	search.queue = kt_job_calloc(inquiry, job->ranks.count, sizeof(*search.queue));
	if (!inquiry->out_of_memory)
		search_job(&search);
	for (size_t i = 0; search.suspects && i < job->ranks.count; i++)
		free(search.suspects[i].blocks.items);
	kt_map_clear(&search.communicators, free_communicator);
	free(search.suspects);
	free(search.stalls);
	free(search.queue);
	return true;
}
