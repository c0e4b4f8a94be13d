// SPDX-License-Identifier: BSD-3-Clause
/* Says why the stragglers were late, and what the absent were doing, from the answers of `why`. */
#include "postproc/job/approaches.h"

#define MOST_CAUSES 8

static bool run_probes(struct kt_explainer *explainer)
{
	struct kt_inquiry *inquiry = explainer->inquiry;
	size_t files = inquiry->job->files.count, count = 0, taken = 0;
	struct kt_job_task *tasks = kt_job_calloc(inquiry, files, sizeof(*tasks));
	bool done;

	for (size_t i = 0; tasks && i < files; i++) {
		if (!explainer->probes[i].stretches.count)
			continue;
		kt_ask_probe(&tasks[count], inquiry->sources[i]->absolute_path,
			     &explainer->probes[i]);
		inquiry->out_of_memory |= tasks[count++].request.failed;
	}
	done = tasks && !inquiry->out_of_memory && kt_job_tasks_run(&inquiry->helper, tasks, count);
	for (size_t i = 0; done && i < files; i++)
		if (explainer->probes[i].stretches.count)
			done = kt_take_probe(&tasks[taken++], &explainer->probes[i]);
	kt_job_tasks_free(tasks, count);
	return done;
}

/* Only what a late approach had can be in excess. */
static void weigh(struct kt_explainer *explainer, struct kt_dossier *dossier,
		  const struct kt_finding *found, bool is_ordinary)
{
	kt_each(finding, dossier->findings) {
		if (kt_findings_agree(finding, found)) {
			finding->ns += is_ordinary ? -found->ns : found->ns;
			return;
		}
	}
	if (!is_ordinary)
		explainer->inquiry->out_of_memory |= !kt_append(dossier->findings, *found);
}

static int compare_excess(const void *left, const void *right)
{
	const struct kt_finding *a = left, *b = right;

	return kt_order(b->ns, a->ns) ?: strcmp(a->sentence, b->sentence);
}

static char *copy(struct kt_inquiry *inquiry, const char *text)
{
	return text ? kt_job_format(inquiry, "%s", text) : NULL;
}

static void conclude(struct kt_explainer *explainer, size_t index)
{
	struct kt_inquiry *inquiry = explainer->inquiry;
	struct kt_dossier *dossier = &explainer->dossiers[index];
	struct kt_job_rank *rank = &inquiry->job->ranks.items[dossier->rank];
	const struct kt_finding device = {
		.cause = KT_CAUSE_GPU,
		.ns = dossier->device_ns,
		.sentence = "its GPU was busy with the work queued before the collective"
	};
	const struct kt_finding host = {
		.cause = dossier->is_traced ? KT_CAUSE_RUNNING : KT_CAUSE_UNKNOWN,
		.own = true,
		.sentence =
			"its host was slow to make the call, and the trace has no kernel events to say why",
		.ns = dossier->host_ns,
	};

	for (int is_ordinary = 0; is_ordinary < 2; is_ordinary++)
		for (size_t file = 0; file < inquiry->job->files.count; file++)
			kt_each(found, explainer->probes[file].findings)
				if (found->topic == 2 * index + is_ordinary)
					weigh(explainer, dossier, found, is_ordinary);
	weigh(explainer, dossier, &device, false);
	weigh(explainer, dossier, &host, false);
	kt_sort(dossier->findings.items, dossier->findings.count, compare_excess);
	rank->causes = kt_job_calloc(inquiry, MOST_CAUSES, sizeof(*rank->causes));
	kt_each(found, dossier->findings)
		if (rank->causes && rank->cause_count < MOST_CAUSES &&
		    found->ns > kt_max_ns(dossier->findings.items[0].ns, 0) / KT_SHARE_DIVISOR)
			rank->causes[rank->cause_count++] =
				(struct kt_job_cause){ found->cause, copy(inquiry, found->thread),
						       copy(inquiry, found->by),
						       copy(inquiry, found->sentence), found->ns };
}

static char *tell_last_deed(struct kt_inquiry *inquiry, const struct kt_job_hang *hang)
{
	const struct kt_digest_rank *rank = inquiry->ranks[hang->rank];

	if (!rank->last_deed || hang->exit_status != KT_JOB_UNKNOWN)
		return NULL;
	if (rank->last_deed_ns > hang->since_ns + hang->ns / 2)
		return kt_job_format(inquiry, "it was last seen in %s", rank->last_deed);
	return kt_job_format(
		inquiry,
		"it recorded nothing after %s, and the trace has no kernel events to say more",
		rank->last_deed);
}

static void conclude_hang(struct kt_explainer *explainer, size_t index)
{
	struct kt_stragglers *job = explainer->inquiry->job;
	struct kt_job_hang *hang = &job->hangs.items[index];
	const struct kt_finding *largest = NULL;

	if (hang->rank == KT_JOB_NONE || hang->doing)
		return;
	kt_each(found, explainer->probes[job->ranks.items[hang->rank].file].findings)
		if (found->topic == KT_FIRST_HANG_TOPIC + index &&
		    (!largest || found->ns > largest->ns))
			largest = found;
	hang->doing = largest ? copy(explainer->inquiry, largest->sentence) :
				tell_last_deed(explainer->inquiry, hang);
}

bool kt_find_causes(struct kt_inquiry *inquiry)
{
	size_t files = inquiry->job->files.count;
	struct kt_explainer explainer = {
		inquiry, .probes = kt_job_calloc(inquiry, files, sizeof(struct kt_probe))
	};
	bool done;

	if (!explainer.probes)
		return false;
	kt_ask_about_stragglers(&explainer);
	kt_ask_about_hangs(&explainer);
	done = run_probes(&explainer);
	for (size_t i = 0; done && i < explainer.count; i++) {
		conclude(&explainer, i);
		free(explainer.dossiers[i].findings.items);
	}
	for (size_t i = 0; done && i < inquiry->job->hangs.count; i++)
		conclude_hang(&explainer, i);
	for (size_t i = 0; i < files; i++)
		kt_probe_clear(&explainer.probes[i]);
	free(explainer.probes);
	return done;
}
