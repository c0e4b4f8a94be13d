// SPDX-License-Identifier: BSD-3-Clause
/* Brings together the ranks' parts in each collective. */
#include "base/map.h"
#include "postproc/job/inquiry.h"

#define ORDER_BITS 24 /* of a sequence number that we make; the step's number is above them */

struct matcher {
	struct kt_inquiry *inquiry;
	struct kt_map names, groups, families, meetings;
	struct kt_map orders; /* by group, the present rank's last sequence number, plus 1 */
	KT_JOB_LIST(uint32_t) last_ranks; /* by meeting */
	size_t part_count;
	uint32_t world_size;
	bool counts_by_step;
};

/* What an operation's collectives are filed under. */
struct heading {
	uint32_t group;
	uint32_t family;
};

static size_t count_by_order(const struct kt_digest_rank *rank)
{
	size_t count = 0;

	kt_each(part, rank->parts)
		count += !!(part->flags & KT_PART_BY_ORDER);
	return count;
}

/* If the traces do not all hold the same collectives, the count starts anew in each step. */
static void choose_counting(struct matcher *matcher)
{
	struct kt_inquiry *inquiry = matcher->inquiry;
	bool are_numbered = true, differ = false;
	const struct kt_digest_rank *first = NULL;
	size_t first_count = 0;

	for (size_t i = 0; i < inquiry->job->ranks.count; i++) {
		const struct kt_digest_rank *rank = inquiry->ranks[i];
		size_t count = count_by_order(rank);

		if (!count)
			continue;
		first_count = first_count ?: count;
		first = first ?: rank;
		are_numbered &= rank->marks.count && rank->marks.items[0].number != KT_JOB_UNKNOWN;
		differ |= count != first_count ||
			  (are_numbered &&
			   rank->marks.items[0].number != first->marks.items[0].number);
	}
	matcher->counts_by_step = differ && are_numbered;
	if (differ && !are_numbered)
		kt_job_note(
			inquiry,
			"The ranks have different numbers of collectives. Matching by order holds only if their traces began at the same one.");
}

static struct heading heading_of(struct matcher *matcher, const struct kt_operation *operation)
{
	struct kt_inquiry *inquiry = matcher->inquiry;
	uint64_t name =
		kt_job_intern(inquiry, &matcher->names, operation->name, strlen(operation->name));
	const uint64_t family[] = { name, operation->bytes, operation->members };
	uint64_t group[] = { operation->communicator, operation->communicator ? 0 : name + 1, 0,
			     0 };

	if (kt_is_pairwise(operation)) {
		bool sends = operation->kind == KT_COLLECTIVE_SEND;

		group[2] = 1ULL + (sends ? operation->member : operation->peer);
		group[3] = sends ? operation->peer : operation->member;
	}
	return (struct heading){ kt_job_intern(inquiry, &matcher->groups, group, sizeof(group)),
				 kt_job_intern(inquiry, &matcher->families, family,
					       sizeof(family)) };
}

static void number_by_order(struct matcher *matcher, struct kt_part *part, uint32_t group,
			    uint64_t step)
{
	uint64_t *last = kt_map_obtain(&matcher->orders, &group, sizeof(group), sizeof(*last));

	matcher->inquiry->out_of_memory |= !last;
	if (!last)
		return;
	part->sequence = *last > step << ORDER_BITS ? *last : step << ORDER_BITS;
	*last = part->sequence + 1;
}

static void join(struct matcher *matcher, struct kt_part *part, struct heading heading)
{
	struct kt_inquiry *inquiry = matcher->inquiry;
	const struct kt_operation *operation = kt_operation_of(inquiry, part);
	const uint64_t key[] = { heading.group, part->sequence };
	uint32_t index = kt_job_intern(inquiry, &matcher->meetings, key, sizeof(key));
	const struct kt_meeting blank = {
		.members = kt_is_pairwise(operation) ? 2 :
			   operation->members	     ?:
						       matcher->world_size,
		.family = heading.family,
		.group = heading.group,
		.step = KT_JOB_NONE,
	};

	if (index == inquiry->meetings.count)
		inquiry->out_of_memory |= !kt_append(inquiry->meetings, blank) ||
					  !kt_append(matcher->last_ranks, KT_JOB_NONE);
	/* A process with several GPUs is several members, and its first stands for it. */
	if (inquiry->out_of_memory || index >= matcher->last_ranks.count ||
	    matcher->last_ranks.items[index] == part->rank)
		return;
	matcher->last_ranks.items[index] = part->rank;
	inquiry->meetings.items[index].count++;
	part->meeting = index;
	matcher->part_count++;
}

static void match_rank(struct matcher *matcher, struct kt_digest_rank *rank)
{
	struct kt_inquiry *inquiry = matcher->inquiry;
	struct heading *headings =
		kt_job_calloc(inquiry, rank->operations.count, sizeof(*headings));
	size_t begun = 0;

	for (size_t i = 0; headings && i < rank->operations.count; i++)
		headings[i] = heading_of(matcher, &rank->operations.items[i]);
	kt_each(part, rank->parts) {
		const struct kt_operation *operation = kt_operation_of(inquiry, part);

		if (!headings || inquiry->out_of_memory)
			break;
		while (begun < rank->marks.count &&
		       rank->marks.items[begun].begin_ns <= part->call_ns)
			begun++;
		part->step = begun ? begun - 1 : KT_JOB_NONE;
		if (part->flags & KT_PART_BY_ORDER) {
			/* Order does not tell who the other end is. */
			if (kt_is_pairwise(operation) || (matcher->counts_by_step && !begun))
				continue;
			number_by_order(
				matcher, part, headings[part->operation].group,
				matcher->counts_by_step ? rank->marks.items[begun - 1].number : 0);
		}
		join(matcher, part, headings[part->operation]);
	}
	kt_map_clear(&matcher->orders, free);
	free(headings);
}

static void fill_meetings(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;
	struct kt_part **next = inquiry->parts;

	kt_each(meeting, inquiry->meetings) {
		meeting->parts = next;
		next += meeting->count;
		meeting->count = 0;
	}
	for (size_t i = 0; i < job->ranks.count; i++) {
		kt_each(part, inquiry->ranks[i]->parts) {
			struct kt_meeting *meeting;

			if (part->meeting == KT_JOB_NONE)
				continue;
			meeting = &inquiry->meetings.items[part->meeting];
			meeting->parts[meeting->count++] = part;
			job->collectives += meeting->count == 2;
			job->matched_by_order += meeting->count == 2 &&
						 (part->flags & KT_PART_BY_ORDER);
		}
	}
}

bool kt_match_collectives(struct kt_inquiry *inquiry)
{
	struct matcher matcher = { .inquiry = inquiry };
	const struct kt_stragglers *job = inquiry->job;

	matcher.world_size =
		kt_max_ns(job->world_size, job->ranks.items[job->ranks.count - 1].rank + 1LL);
	choose_counting(&matcher);
	for (size_t i = 0; i < job->ranks.count; i++)
		match_rank(&matcher, inquiry->ranks[i]);
	inquiry->groups = matcher.groups.count;
	inquiry->families = matcher.families.count;
	kt_map_clear(&matcher.names, NULL);
	kt_map_clear(&matcher.groups, NULL);
	kt_map_clear(&matcher.families, NULL);
	kt_map_clear(&matcher.meetings, NULL);
	free(matcher.last_ranks.items);
	inquiry->parts = kt_job_calloc(inquiry, matcher.part_count, sizeof(void *));
	if (inquiry->out_of_memory)
		return false;
	fill_meetings(inquiry);
	return true;
}
