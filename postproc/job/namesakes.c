// SPDX-License-Identifier: BSD-3-Clause
/*
 * Profiles that name one host are taken to share a clock. But containers on different machines can
 * have one name, and a profiler can misplace its device's times. Where the collectives show that,
 * each of the host's profiles gets a clock of its own.
 */
#include "postproc/job/inquiry.h"

#define LEAST_GAP_NS 100000
/* Kernels of one name may be of unrelated groups, unless they end a steady time apart this often. */
#define LEAST_STEADY 3
#define STEADY_NS 200000
#define MOST_DRIFT_DIVISOR 10000

/* A profile's collectives, against those of the first profile of its host that is in them. */
struct comparison {
	size_t shared;
	size_t disjoint; /* one had left before the other came */
	bool is_by_name;
	int64_t least_ns; /* that it left later */
	int64_t most_ns;
};

struct namesake {
	const struct kt_part *first; /* in the latest collective that it was in */
	bool is_divided;
	bool is_taken;
};

static void compare(struct comparison *comparison, const struct kt_part *part,
		    const struct kt_part *first)
{
	int64_t ns = part->leave_ns - first->leave_ns;

	comparison->least_ns = comparison->shared ? kt_min_ns(comparison->least_ns, ns) : ns;
	comparison->most_ns = comparison->shared ? kt_max_ns(comparison->most_ns, ns) : ns;
	comparison->shared++;
	comparison->disjoint += kt_max_ns(part->arrive_ns, first->arrive_ns) >
				kt_min_ns(part->leave_ns, first->leave_ns) + LEAST_GAP_NS;
}

static void compare_parts(const struct kt_inquiry *inquiry, const struct kt_meeting *meeting,
			  struct namesake *hosts, struct comparison *files)
{
	for (size_t i = 0; i < meeting->count; i++) {
		const struct kt_part *part = meeting->parts[i];
		const struct kt_operation *operation = kt_operation_of(inquiry, part);
		uint32_t file = inquiry->job->ranks.items[part->rank].file;
		struct namesake *host = &hosts[inquiry->job->files.items[file].host];

		if (!inquiry->sources[file]->digest.is_imported || !kt_is_timed(part) ||
		    operation->kind != KT_COLLECTIVE_ALL)
			continue;
		if (!host->first || host->first->meeting != part->meeting) {
			host->first = part;
			continue;
		}
		files[file].is_by_name |= !operation->communicator;
		compare(&files[file], part, host->first);
	}
}

static bool has_another_clock(const struct comparison *comparison, const struct kt_job_file *file)
{
	int64_t steady_ns = STEADY_NS + (file->end_ns - file->begin_ns) / MOST_DRIFT_DIVISOR;

	return comparison->disjoint > comparison->shared / 2 &&
	       (!comparison->is_by_name ||
		(comparison->shared >= LEAST_STEADY &&
		 comparison->most_ns - comparison->least_ns <= steady_ns));
}

static void divide(struct kt_inquiry *inquiry, struct namesake *hosts)
{
	struct kt_stragglers *job = inquiry->job;

	kt_each(file, job->files) {
		const char *name = job->hosts.items[file->host].name;

		if (!hosts[file->host].is_divided)
			continue;
		if (!hosts[file->host].is_taken) {
			hosts[file->host].is_taken = true;
			kt_job_note(
				inquiry,
				"The profiles that name the host %s do not share a clock, so each counts as a host.",
				name);
		} else if (kt_append(job->hosts, (struct kt_job_host){ 0 })) {
			file->host = job->hosts.count - 1;
			job->hosts.items[file->host].name = kt_job_format(inquiry, "%s", name);
		} else {
			inquiry->out_of_memory = true;
		}
	}
}

bool kt_divide_namesakes(struct kt_inquiry *inquiry)
{
	const struct kt_stragglers *job = inquiry->job;
	struct namesake *hosts = kt_job_calloc(inquiry, job->hosts.count, sizeof(*hosts));
	struct comparison *files = kt_job_calloc(inquiry, job->files.count, sizeof(*files));

	if (hosts && files) {
		kt_each(meeting, inquiry->meetings)
			compare_parts(inquiry, meeting, hosts, files);
		kt_each(file, job->files)
			hosts[file->host].is_divided |=
				has_another_clock(&files[file - job->files.items], file);
		divide(inquiry, hosts);
	}
	free(hosts);
	free(files);
	return true;
}
