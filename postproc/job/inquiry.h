/* SPDX-License-Identifier: BSD-3-Clause */
/* The analysis of a job, as its stages share it. They run in the order below. */
#ifndef KT_JOB_INQUIRY_H
#define KT_JOB_INQUIRY_H

#include "postproc/gpu/gpu.h"
#include "postproc/job/numbers.h"
#include "postproc/job/stragglers.h"
#include "postproc/job/task.h"

struct kt_job_input {
	char *path;
	char *absolute_path;
	struct kt_digest digest;
	bool is_stray; /* it could not be read, and was never meant to be a trace */
	bool is_admitted;
	uint32_t file; /* if so */
};

/* One collective, with the parts of the ranks that recorded it. */
struct kt_meeting {
	struct kt_part **parts;
	uint32_t count;
	uint32_t members; /* that it should have */
	uint32_t family; /* the same for those of one name, size and number of members */
	uint32_t group; /* the same for those of one communicator */
	uint32_t step; /* as a member marked it, or KT_JOB_NONE */

	/* Set by kt_find_releases(), which puts the parts that can be compared first, by arrival. */
	uint32_t compared;
	uint32_t came; /* those of them up to the last that another waited for; 0 if none did */
	int64_t release_ns; /* when that one came */
	int64_t transfer_ns; /* from then until the first left, or KT_JOB_UNKNOWN */
};

/* A host's clock can be compared only with those of its island. */
struct kt_host_link {
	uint32_t island;
	int64_t error_ns; /* against the island's first host */
};

struct kt_inquiry {
	struct kt_stragglers *job;
	const struct kt_stragglers_options *options;
	struct kt_helper helper;
	KT_JOB_LIST(struct kt_job_input) inputs;
	struct kt_job_input **sources; /* by file */
	struct kt_digest_rank **ranks; /* their times are their host's, and then the job's */
	struct kt_numbers missing; /* ranks */
	KT_JOB_LIST(struct kt_meeting) meetings;
	struct kt_part **parts; /* of all meetings */
	size_t families;
	int64_t *least_transfers; /* by family */
	size_t groups;
	struct kt_host_link *links; /* by host */
	uint32_t main_island;
	int64_t *lags; /* by cell: how far behind the others it came, or ahead if negative */
	bool out_of_memory;
};

/* Runs the stages after the first, if it @has_inputs, and clears the inquiry. NULL on failure. */
struct kt_stragglers *kt_inquire(struct kt_inquiry *inquiry, bool has_inputs);

/* Each returns false if the analysis cannot go on, having said why unless memory ran out. */
bool kt_read_inputs(struct kt_inquiry *inquiry, const char *directory);
bool kt_admit_inputs(struct kt_inquiry *inquiry);
bool kt_list_ranks(struct kt_inquiry *inquiry);
bool kt_match_collectives(struct kt_inquiry *inquiry);
bool kt_divide_namesakes(struct kt_inquiry *inquiry);
bool kt_fit_clocks(struct kt_inquiry *inquiry);
bool kt_split_collectives(struct kt_inquiry *inquiry);
bool kt_find_steps(struct kt_inquiry *inquiry);
bool kt_find_releases(struct kt_inquiry *inquiry);
bool kt_assign_blame(struct kt_inquiry *inquiry);
bool kt_find_outliers(struct kt_inquiry *inquiry);
bool kt_find_hangs(struct kt_inquiry *inquiry);
bool kt_rank_ranks(struct kt_inquiry *inquiry);
bool kt_find_causes(struct kt_inquiry *inquiry);

/* Gives a rank with no marks one for each turn of its loop, and its parts their steps. */
void kt_infer_steps(struct kt_inquiry *inquiry, struct kt_digest_rank *rank);

/* These two return NULL if memory runs out, and the inquiry then fails. */
void *kt_job_calloc(struct kt_inquiry *inquiry, size_t count, size_t bytes);
char *kt_job_format(struct kt_inquiry *inquiry, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Both take a format and its arguments. */
#define kt_job_note(inquiry, ...) kt_job_keep_note(inquiry, kt_job_format(inquiry, __VA_ARGS__))
#define kt_job_problem(inquiry, kind, path, ...) \
	kt_job_keep_problem(inquiry, kind, path, kt_job_format(inquiry, __VA_ARGS__))

/* These take over @text. */
void kt_job_keep_note(struct kt_inquiry *inquiry, char *text);
void kt_job_keep_problem(struct kt_inquiry *inquiry, enum kt_job_problem_kind kind,
			 const char *path, char *text);

/* The number of @key among the different ones so far, from 0. */
struct kt_map;
uint32_t kt_job_intern(struct kt_inquiry *inquiry, struct kt_map *map, const void *key,
		       size_t bytes);

/* For qsort(), of pointers to parts. */
int kt_compare_leaves(const void *left, const void *right);

static inline struct kt_operation *kt_operation_of(const struct kt_inquiry *inquiry,
						   const struct kt_part *part)
{
	return &inquiry->ranks[part->rank]->operations.items[part->operation];
}

static inline struct kt_job_file *kt_file_of(const struct kt_stragglers *job, uint32_t rank)
{
	return &job->files.items[job->ranks.items[rank].file];
}

static inline struct kt_host_link *kt_link_of(const struct kt_inquiry *inquiry, uint32_t rank)
{
	return &inquiry->links[kt_file_of(inquiry->job, rank)->host];
}

/* By how much two parts' times may be off against each other. */
static inline int64_t kt_doubt(const struct kt_inquiry *inquiry, const struct kt_part *a,
			       const struct kt_part *b)
{
	const struct kt_host_link *one = kt_link_of(inquiry, a->rank);
	const struct kt_host_link *other = kt_link_of(inquiry, b->rank);

	return (int64_t)a->error_ns + b->error_ns +
	       (one == other ? 0 : one->error_ns + other->error_ns);
}

static inline bool kt_is_timed(const struct kt_part *part)
{
	return !(part->flags & (KT_PART_UNTIMED | KT_PART_UNFINISHED));
}

/* Sums of such times cannot overflow. */
static inline int64_t kt_sane_wall(int64_t ns)
{
	return kt_max_ns(0, kt_min_ns(ns, 1LL << 61));
}

static inline bool kt_is_pairwise(const struct kt_operation *operation)
{
	return operation->kind == KT_COLLECTIVE_SEND || operation->kind == KT_COLLECTIVE_RECEIVE;
}

#endif
