// SPDX-License-Identifier: BSD-3-Clause
#include "control/lib/launcher.h"

#include <stdio.h>

#include "base/array.h"
#include "format/crc32c.h"
#include "format/gpu.h"

#define TORCHRUN_JOB "TORCHELASTIC_RUN_ID"

/* The names of each launcher's variables. Those that run inside others come first. */
static const struct launcher {
	const char *rank;
	const char *ranks;
	const char *local_rank;
	const char *job; /* which the launcher makes anew for each run */
	const char *step;
} launchers[] = {
	{ "RANK", .ranks = "WORLD_SIZE" },
	{ "RANK_ID", .ranks = "RANK_SIZE" },
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK",
	  .job = "PMIX_NAMESPACE" },
	{ "MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", .local_rank = "MV2_COMM_WORLD_LOCAL_RANK" },
	{ "PMIX_RANK", .job = "PMIX_NAMESPACE" },
	{ "PMI_RANK", "PMI_SIZE", .local_rank = "MPI_LOCALRANKID" },
	{ "PALS_RANKID", .local_rank = "PALS_LOCAL_RANKID", .job = "PALS_APID" },
	{ "FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_TASK_LOCAL_ID", .job = "FLUX_JOB_ID" },
	{ "SLURM_PROCID", "SLURM_NTASKS", "SLURM_LOCALID", "SLURM_JOB_ID", "SLURM_STEP_ID" },
};

/* One of these may span several runs. */
static const char *const allocations[] = { "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID" };

typedef void ignorer(const char *variable, const char *text);

static const char *text_of(const char *variable)
{
	const char *text = variable ? getenv(variable) : NULL;

	return text && *text ? text : NULL;
}

static bool is_set_to(const char *variable, const char *value)
{
	return !strcmp(text_of(variable) ?: "", value);
}

/* KT_GPU_NO_RANK if there is none. */
static int32_t number_of(const char *variable, ignorer *ignore)
{
	const char *text = text_of(variable);
	long long value;
	char *rest;

	if (!text)
		return KT_GPU_NO_RANK;
	value = strtoll(text, &rest, 10);
	if (rest != text && !rest[strspn(rest, " \r\n")] && value >= 0 && value <= INT32_MAX)
		return (int32_t)value;
	ignore(variable, text);
	return KT_GPU_NO_RANK;
}

/* Slurm calls a batch script task 0, though it is no rank of anything. */
static bool is_batch_script(const struct launcher *launcher)
{
	return launcher->step && !text_of(launcher->step) && is_set_to("ENVIRONMENT", "BATCH");
}

static void name_job(struct kt_job_place *place, const char *job, const char *step)
{
	if (job && !place->job_name[0])
		snprintf(place->job_name, sizeof(place->job_name), "%s%s%s", job, step ? "." : "",
			 step ?: "");
}

/* Several rows may describe one launch, as when srun speaks PMIx, or a script copies a rank. */
static void consult(struct kt_job_place *place, const struct launcher *launcher, ignorer *ignore)
{
	int32_t rank = is_batch_script(launcher) ? KT_GPU_NO_RANK :
						   number_of(launcher->rank, ignore);
	int32_t ranks;

	if (rank < 0 || (place->rank >= 0 && place->rank != rank))
		return;
	ranks = number_of(launcher->ranks, ignore);
	if (place->ranks && ranks > 0 && place->ranks != (uint32_t)ranks)
		return;
	place->rank = rank;
	if (ranks > rank)
		place->ranks = ranks;
	if (place->local_rank < 0)
		place->local_rank = number_of(launcher->local_rank, ignore);
	name_job(place, text_of(launcher->job), text_of(launcher->step));
}

static uint64_t hash_of(const char *name)
{
	size_t len = strlen(name);

	return len ? (uint64_t)len << 32 | kt_crc32c(name, len) : 0;
}

void kt_read_launcher(struct kt_job_place *place, ignorer *ignore)
{
	/* Its ranks owe nothing to those of whatever started it. */
	bool is_torchrun = text_of(TORCHRUN_JOB);

	*place = (struct kt_job_place){ KT_GPU_NO_RANK,
					.local_rank = number_of("LOCAL_RANK", ignore) };
	if (place->local_rank < 0)
		place->local_rank = number_of("DEVICE_ID", ignore);
	for (size_t i = 0; i < ARRAY_SIZE(launchers) && !(is_torchrun && place->rank >= 0); i++)
		consult(place, &launchers[i], ignore);
	place->is_same_run = place->job_name[0] ||
			     number_of("TORCHELASTIC_RESTART_COUNT", ignore) > 0;
	if (!is_set_to(TORCHRUN_JOB, "none"))
		name_job(place, text_of(TORCHRUN_JOB), NULL);
	for (size_t i = 0; i < ARRAY_SIZE(allocations); i++)
		name_job(place, text_of(allocations[i]), NULL);
	place->job = hash_of(place->job_name);
}
