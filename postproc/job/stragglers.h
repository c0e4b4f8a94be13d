/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Who held a distributed job up, and why: the one result behind the report and the page.
 * docs/stragglers.md defines its words.
 *
 * Times are on the job's clock: the Unix time of its reference host. Texts are any bytes.
 */
#ifndef KT_JOB_STRAGGLERS_H
#define KT_JOB_STRAGGLERS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "format/job.h"
#include "postproc/job/list.h"
#include "postproc/model/cause.h"

enum kt_clock_basis {
	KT_CLOCK_REFERENCE,
	KT_CLOCK_CAUSALITY, /* nobody leaves a collective before those that it needs have come */
	KT_CLOCK_EXITS, /* that, and members leave a collective at about the same time */
	KT_CLOCK_WALL, /* not fitted: placed by its wall clock, with no bound */
};

/* Files that share a clock. */
struct kt_job_host {
	char *name; /* its first file's, if it has none */
	enum kt_clock_basis basis;
	int64_t epoch_ns; /* on its own wall clock */
	int64_t offset_ns; /* how far that is ahead of the job's clock, at @epoch_ns */
	double drift; /* what the offset gains in each nanosecond */
	int64_t error_ns; /* each way, or KT_JOB_UNKNOWN */
	int64_t causal_error_ns; /* the same, by causality alone */
};

/* Only those that were analysed, in order of name. */
struct kt_job_file {
	char *path;
	uint32_t host;
	bool has_kernel_events;
	int64_t zero_ns; /* the trace's time 0, on its host's wall clock */
	int64_t begin_ns; /* its window, on the job's clock */
	int64_t end_ns;
};

/* Something that took longer when the rank was late than it ordinarily does. */
struct kt_job_cause {
	enum kt_cause kind;
	char *thread; /* these two are names, or NULL */
	char *by;
	char *sentence;
	int64_t ns; /* the excess, summed over the intervals that were examined */
};

enum kt_job_baseline {
	KT_BASELINE_NONE,
	KT_BASELINE_OWN_STEPS,
	KT_BASELINE_PEERS,
};

struct kt_job_rank {
	int32_t rank;
	uint32_t file;
	uint32_t pid; /* or 0 */
	bool is_straggler;
	int64_t cost_ns; /* others waited for it alone; KT_JOB_UNKNOWN if it met no other */
	int64_t late_ns; /* behind the middle member by its own doing, alone or not */
	int64_t caused_wait_ns; /* summed over all who waited, directly or through others */
	int64_t waited_ns;
	int64_t relayed_ns; /* it came last only because it had waited for another */
	uint32_t late_steps;
	struct kt_job_cause *causes; /* largest first; for the worst stragglers only */
	size_t cause_count;
	enum kt_job_baseline baseline;
	int64_t examined_ns; /* the part of its lateness that the causes are of */
};

struct kt_job_step {
	int64_t number; /* from its label, or else counted from 0 */
	int64_t begin_ns; /* the earliest of any rank */
	int64_t end_ns; /* the latest */
	int64_t cost_ns; /* of all ranks */
	uint32_t worst; /* of the ranks that stand out in it, or KT_JOB_NONE */
};

/* One rank in one step. The four sums are as in struct kt_job_rank. */
struct kt_job_cell {
	int64_t begin_ns; /* KT_JOB_UNKNOWN if the rank's trace lacks the step */
	int64_t end_ns;
	int64_t cost_ns;
	int64_t late_ns;
	int64_t waited_ns;
	int64_t relayed_ns;
	uint32_t waited_for; /* the origin of its longest wait, or KT_JOB_NONE */
	bool stands_out; /* its lateness is more than jitter */
};

/* A rank that never came to a collective, and was not itself stuck in another. */
struct kt_job_hang {
	uint32_t rank; /* KT_JOB_NONE if that cannot be told */
	char *collective;
	uint64_t communicator; /* or 0 */
	uint64_t sequence; /* or KT_COLLECTIVE_NO_SEQUENCE */
	uint32_t step; /* or KT_JOB_NONE */
	int64_t since_ns;
	int64_t ns; /* until the traces end */
	uint32_t *waiters; /* ranks stuck behind it, directly or through others */
	size_t waiter_count;
	bool is_deadlock; /* the rank is stuck after all, in a ring of waits */
	int64_t exit_status; /* KT_JOB_UNKNOWN unless it has exited */
	char *doing; /* a sentence, or NULL */
};

enum kt_job_problem_kind {
	KT_PROBLEM_UNREADABLE,
	KT_PROBLEM_CUT,
	KT_PROBLEM_DUPLICATE,
	KT_PROBLEM_OTHER_JOB,
	KT_PROBLEM_NO_RANKS,
	KT_PROBLEM_MISSING,
	KT_PROBLEM_CLOCK,
	KT_PROBLEM_KINDS,
};

struct kt_job_problem {
	enum kt_job_problem_kind kind;
	char *path; /* or NULL */
	char *text; /* a whole sentence, which names the file, host or ranks */
};

enum kt_step_source {
	KT_STEPS_NONE, /* then one step covers everything */
	KT_STEPS_MARKED,
	KT_STEPS_INFERRED,
};

/* A uint32_t that stands for a rank, file or host is its index in these lists. */
struct kt_stragglers {
	KT_JOB_LIST(struct kt_job_host) hosts;
	KT_JOB_LIST(struct kt_job_file) files;
	KT_JOB_LIST(struct kt_job_rank) ranks; /* by number */
	KT_JOB_LIST(struct kt_job_step) steps;
	KT_JOB_LIST(struct kt_job_hang) hangs;
	KT_JOB_LIST(struct kt_job_problem) problems; /* with any, the exit status is 1 */
	KT_JOB_LIST(char *) notes; /* sentences on what limits the result */
	struct kt_job_cell *cells; /* see kt_job_cell() */
	uint32_t *ranking; /* all ranks, costliest first */
	size_t straggler_count;

	char *name; /* the launcher's, or NULL */
	uint32_t world_size; /* or 0 */
	enum kt_step_source step_source;
	bool has_waits; /* if not, no collective was compared, and lateness is a longer step */
	bool has_hidden_groups; /* kernels that were matched by name are of several communicators */
	uint64_t collectives; /* matched between two ranks or more */
	uint64_t matched_by_order; /* those of them that had no sequence number */
	int64_t begin_ns;
	int64_t end_ns;
	int64_t usual_step_ns; /* the median */
	int64_t threshold_ns; /* less lateness than this in one step is jitter */
	int64_t clock_error_ns; /* the worst between two fitted hosts */
};

struct kt_stragglers_options {
	const char *step; /* a pattern for the marks of steps, or NULL */
	char *const *helper; /* the argv of a program that runs the tasks (see task.h), or NULL */
};

/* Returns NULL, having said why, if nothing can be analysed. It prints none of the problems. */
struct kt_stragglers *kt_stragglers_find(const char *directory,
					 const struct kt_stragglers_options *options);
void kt_stragglers_free(struct kt_stragglers *job);

/* The answer, in plain sentences, a line each. The text report begins with it. */
void kt_stragglers_print_answer(const struct kt_stragglers *job, FILE *out);
void kt_stragglers_print_text(const struct kt_stragglers *job, bool all, FILE *out);
void kt_stragglers_print_json(const struct kt_stragglers *job, FILE *out);

/* As messages, on stderr. The text report has them already. */
void kt_stragglers_print_problems(const struct kt_stragglers *job);
void kt_stragglers_print_notes(const struct kt_stragglers *job);

static inline struct kt_job_cell *kt_job_cell(const struct kt_stragglers *job, size_t rank,
					      size_t step)
{
	return &job->cells[rank * job->steps.count + step];
}

/* From a host's wall clock to the job's clock, and back. */
static inline int64_t kt_job_time(const struct kt_job_host *host, int64_t ns)
{
	return ns - host->offset_ns - (int64_t)(host->drift * (double)(ns - host->epoch_ns));
}

static inline int64_t kt_host_time(const struct kt_job_host *host, int64_t job_ns)
{
	int64_t ns = job_ns + host->offset_ns;

	return ns + (int64_t)(host->drift / (1 - host->drift) * (double)(ns - host->epoch_ns));
}

#endif
