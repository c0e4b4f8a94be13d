// SPDX-License-Identifier: BSD-3-Clause
/*
 * Puts all hosts on one clock. From a first host, each is fitted against the neighbour that gives
 * it the least error, as in a search for shortest paths. A collective is used once, by the first
 * of its hosts to be settled, so the work is linear.
 */
#include "postproc/job/clock_fit.h"
#include "postproc/job/inquiry.h"

/* If the first host's own clock is the bad one, nothing fits it, and the next gets a fresh try. */
#define FRESH_TRIES 4

/* Members are taken to leave no further apart than the shortest stay, or this. */
#define HOST_SKEW_NS 1000000
#define DEVICE_SKEW_NS 100000

/* What one host's ranks did in one collective. */
struct presence {
	int64_t came_ns; /* the last of those that others need; this and the next are sure bounds */
	int64_t left_ns; /* the first of those that need others */
	int64_t exit_ns;
};

struct node {
	KT_JOB_LIST(uint32_t) ranks;
	int64_t begin_ns; /* of its collectives */
	int64_t end_ns;
	bool is_settled;
	bool is_reached;
	bool is_contradicted;
	bool is_present; /* in the collective at hand */
	struct presence presence;
	struct kt_clock_evidence evidence;
};

struct survey {
	struct kt_inquiry *inquiry;
	struct node *nodes;
	uint32_t *used; /* by meeting: the try that has used it */
	uint32_t *present; /* hosts */
	uint32_t try;
};

static void add_presence(struct presence *presence, const struct kt_operation *operation,
			 const struct kt_part *part)
{
	bool is_root = operation->member == operation->peer;
	bool has_root = operation->peer != KT_COLLECTIVE_NO_PEER;
	bool from_root = operation->kind == KT_COLLECTIVE_FROM_ROOT && has_root;
	bool to_root = operation->kind == KT_COLLECTIVE_TO_ROOT && has_root;
	bool is_all = operation->kind == KT_COLLECTIVE_ALL;
	bool is_vague = part->flags & (KT_PART_ESTIMATED | KT_PART_UNTIMED);

	if (is_all || operation->kind == KT_COLLECTIVE_SEND || (is_root ? from_root : to_root))
		presence->came_ns =
			kt_max_ns(presence->came_ns,
				  is_vague ? part->call_ns : part->arrive_ns - part->error_ns);
	if (part->flags & (KT_PART_UNFINISHED | KT_PART_ENDLESS))
		return;
	if (is_all || operation->kind == KT_COLLECTIVE_RECEIVE || (is_root ? to_root : from_root))
		presence->left_ns = kt_min_ns(presence->left_ns, part->leave_ns + part->error_ns);
	if (is_all)
		presence->exit_ns = kt_min_ns(presence->exit_ns, part->leave_ns);
}

static bool add_evidence(struct node *node, const struct presence *known, int64_t skew_ns)
{
	struct kt_clock_evidence *evidence = &node->evidence;
	const struct presence *own = &node->presence;
	bool done = true;

	if (own->came_ns != INT64_MIN && known->left_ns != INT64_MAX)
		done &= kt_append(
			evidence->floors,
			(struct kt_clock_sample){ own->came_ns, own->came_ns - known->left_ns });
	if (own->left_ns != INT64_MAX && known->came_ns != INT64_MIN)
		done &= kt_append(
			evidence->ceilings,
			(struct kt_clock_sample){ own->left_ns, own->left_ns - known->came_ns });
	if (own->exit_ns != INT64_MAX && known->exit_ns != INT64_MAX)
		done &= kt_append(evidence->skews, skew_ns) &&
			kt_append(evidence->exits,
				  (struct kt_clock_sample){ own->exit_ns,
							    own->exit_ns - known->exit_ns });
	return done;
}

static void use_meeting(struct survey *survey, const struct kt_meeting *meeting, uint32_t known)
{
	struct kt_inquiry *inquiry = survey->inquiry;
	int64_t skew_ns = HOST_SKEW_NS;
	bool is_on_devices = true;
	size_t count = 0;

	for (size_t i = 0; i < meeting->count; i++) {
		const struct kt_part *part = meeting->parts[i];
		uint32_t host = kt_file_of(inquiry->job, part->rank)->host;
		struct node *node = &survey->nodes[host];

		if (!node->is_present) {
			node->presence = (struct presence){ INT64_MIN, INT64_MAX, INT64_MAX };
			node->is_present = true;
			survey->present[count++] = host;
		}
		add_presence(&node->presence, kt_operation_of(inquiry, part), part);
		if (!(part->flags & (KT_PART_UNFINISHED | KT_PART_ENDLESS)))
			skew_ns = kt_min_ns(skew_ns, part->leave_ns - part->arrive_ns);
		is_on_devices &= (part->flags & KT_PART_QUEUED) && kt_is_timed(part);
	}
	if (is_on_devices)
		skew_ns = kt_min_ns(skew_ns, DEVICE_SKEW_NS);
	while (count) {
		struct node *node = &survey->nodes[survey->present[--count]];

		node->is_present = false;
		if (!node->is_settled)
			inquiry->out_of_memory |=
				!add_evidence(node, &survey->nodes[known].presence, skew_ns);
	}
}

static void fit_against(struct survey *survey, uint32_t index, const struct kt_job_host *known)
{
	struct kt_job_host *host = &survey->inquiry->job->hosts.items[index];
	struct node *node = &survey->nodes[index];
	struct kt_clock_fit fit;
	enum kt_fit_outcome outcome =
		kt_fit_clock(&node->evidence, node->begin_ns, node->end_ns, &fit);

	node->is_contradicted |= outcome == KT_FIT_CONTRADICTED;
	if (outcome != KT_FIT_DONE ||
	    (node->is_reached && host->error_ns <= known->error_ns + fit.error_ns))
		return;
	node->is_reached = true;
	host->offset_ns = host->epoch_ns - kt_job_time(known, host->epoch_ns - fit.offset_ns);
	host->drift = fit.drift + known->drift * (1 - fit.drift);
	host->error_ns = known->error_ns + fit.error_ns;
	host->causal_error_ns = known->causal_error_ns + fit.causal_error_ns;
	host->basis = host->error_ns < host->causal_error_ns ? KT_CLOCK_EXITS : KT_CLOCK_CAUSALITY;
}

static void settle(struct survey *survey, uint32_t host, uint32_t island)
{
	struct kt_inquiry *inquiry = survey->inquiry;
	const struct kt_job_host *known = &inquiry->job->hosts.items[host];

	survey->nodes[host].is_settled = true;
	inquiry->links[host] = (struct kt_host_link){ island, known->error_ns };
	kt_each(rank, survey->nodes[host].ranks) {
		kt_each(part, inquiry->ranks[*rank]->parts) {
			if (part->meeting == KT_JOB_NONE ||
			    survey->used[part->meeting] == survey->try)
				continue;
			survey->used[part->meeting] = survey->try;
			use_meeting(survey, &inquiry->meetings.items[part->meeting], host);
		}
	}
	for (size_t i = 0; i < inquiry->job->hosts.count; i++) {
		struct kt_clock_evidence *evidence = &survey->nodes[i].evidence;

		if (!evidence->floors.count && !evidence->ceilings.count)
			continue;
		if (!inquiry->out_of_memory)
			fit_against(survey, i, known);
		kt_clock_evidence_clear(evidence);
	}
}

static uint32_t nearest(const struct survey *survey)
{
	const struct kt_stragglers *job = survey->inquiry->job;
	uint32_t best = KT_JOB_NONE;

	for (size_t i = 0; i < job->hosts.count; i++)
		if (survey->nodes[i].is_reached && !survey->nodes[i].is_settled &&
		    (best == KT_JOB_NONE ||
		     job->hosts.items[i].error_ns < job->hosts.items[best].error_ns))
			best = i;
	return best;
}

/* An island is known by its first host. The one with the most ranks is the main one. */
static void find_islands(struct survey *survey)
{
	struct kt_inquiry *inquiry = survey->inquiry;
	size_t most = 0;

	for (size_t rank = 0; rank < inquiry->job->ranks.count; rank++) {
		uint32_t first = kt_file_of(inquiry->job, rank)->host;
		size_t size = 0;

		if (survey->nodes[first].is_settled)
			continue;
		survey->try += survey->try < FRESH_TRIES;
		for (uint32_t host = first; host != KT_JOB_NONE; host = nearest(survey)) {
			settle(survey, host, first);
			kt_each(index, survey->nodes[host].ranks)
				size += !!inquiry->ranks[*index]->parts.count;
		}
		if (size > most || !rank) {
			most = size;
			inquiry->main_island = first;
		}
	}
}

static void describe_hosts(struct survey *survey)
{
	struct kt_inquiry *inquiry = survey->inquiry;
	struct kt_stragglers *job = inquiry->job;

	for (size_t i = 0; i < job->hosts.count; i++) {
		inquiry->links[i].island = i;
		survey->nodes[i].begin_ns = INT64_MAX;
		survey->nodes[i].end_ns = INT64_MIN;
	}
	for (size_t i = 0; i < job->ranks.count; i++) {
		struct node *node = &survey->nodes[kt_file_of(job, i)->host];

		inquiry->out_of_memory |= !kt_append(node->ranks, i);
		kt_each(part, inquiry->ranks[i]->parts) {
			node->begin_ns = kt_min_ns(node->begin_ns,
						   kt_min_ns(part->call_ns, part->arrive_ns) -
							   part->error_ns);
			node->end_ns = kt_max_ns(
				node->end_ns, part->error_ns + (part->flags & KT_PART_UNFINISHED ?
									part->arrive_ns :
									part->leave_ns));
		}
	}
	kt_each(file, job->files) {
		int64_t begin_ns = survey->nodes[file->host].begin_ns;

		job->hosts.items[file->host].epoch_ns = begin_ns == INT64_MAX ? file->begin_ns :
										begin_ns;
	}
}

static void judge_hosts(struct survey *survey)
{
	struct kt_inquiry *inquiry = survey->inquiry;
	struct kt_stragglers *job = inquiry->job;
	int64_t worst_ns = 0, next_ns = 0;
	bool any_contradicted = false;

	for (size_t i = 0; i < job->hosts.count; i++)
		any_contradicted |= survey->nodes[i].is_contradicted;
	kt_each(file, job->files) {
		struct kt_job_host *host = &job->hosts.items[file->host];

		if (inquiry->links[file->host].island == inquiry->main_island ||
		    host->basis == KT_CLOCK_WALL)
			continue;
		host->basis = KT_CLOCK_WALL;
		host->error_ns = host->causal_error_ns = KT_JOB_UNKNOWN;
		if (!job->collectives || survey->nodes[file->host].begin_ns == INT64_MAX)
			continue;
		kt_job_problem(
			inquiry, KT_PROBLEM_CLOCK, file->path,
			"The clock of %s (%s) cannot be fitted: %s. Its ranks are not compared with those of %s.",
			host->name, file->path,
			any_contradicted ?
				"no steady clock puts its collectives in order with the others', so it jumped, or the file is of another run" :
				"too few collectives link it with the others",
			job->hosts.items[inquiry->main_island].name);
	}
	kt_each(host, job->hosts) {
		next_ns = kt_max_ns(next_ns, kt_min_ns(worst_ns, host->error_ns));
		worst_ns = kt_max_ns(worst_ns, host->error_ns);
	}
	job->clock_error_ns = worst_ns + next_ns;
}

static void move_to_job_clock(struct kt_inquiry *inquiry)
{
	struct kt_stragglers *job = inquiry->job;

	kt_each(file, job->files) {
		file->begin_ns = kt_job_time(&job->hosts.items[file->host], file->begin_ns);
		file->end_ns = kt_job_time(&job->hosts.items[file->host], file->end_ns);
	}
	for (size_t i = 0; i < job->ranks.count; i++) {
		const struct kt_job_host *host = &job->hosts.items[kt_file_of(job, i)->host];
		struct kt_digest_rank *rank = inquiry->ranks[i];

		rank->exit_ns = kt_job_time(host, rank->exit_ns);
		rank->last_deed_ns = kt_job_time(host, rank->last_deed_ns);
		kt_each(part, rank->parts) {
			part->call_ns = kt_job_time(host, part->call_ns);
			part->arrive_ns = kt_job_time(host, part->arrive_ns);
			part->leave_ns = kt_job_time(host, part->leave_ns);
		}
		kt_each(mark, rank->marks) {
			mark->begin_ns = kt_job_time(host, mark->begin_ns);
			mark->end_ns = kt_job_time(host, mark->end_ns);
		}
	}
}

bool kt_fit_clocks(struct kt_inquiry *inquiry)
{
	size_t hosts = inquiry->job->hosts.count;
	struct survey survey = {
		.inquiry = inquiry,
		.nodes = kt_job_calloc(inquiry, hosts, sizeof(*survey.nodes)),
		.used = kt_job_calloc(inquiry, inquiry->meetings.count, sizeof(*survey.used)),
		.present = kt_job_calloc(inquiry, hosts, sizeof(*survey.present)),
	};

	inquiry->links = kt_job_calloc(inquiry, hosts, sizeof(*inquiry->links));
	if (!inquiry->out_of_memory) {
		describe_hosts(&survey);
		find_islands(&survey);
		judge_hosts(&survey);
		move_to_job_clock(inquiry);
	}
	for (size_t i = 0; survey.nodes && i < hosts; i++)
		free(survey.nodes[i].ranks.items);
	free(survey.nodes);
	free(survey.used);
	free(survey.present);
	return true;
}
