/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs a program with or without the shim, and reads back what it printed and what was traced. */
#ifndef KT_GPU_CHECK_TRIAL_H
#define KT_GPU_CHECK_TRIAL_H

#include <limits.h>

#include "postproc/gpu/gpu.h"

enum mode {
	BARE,
	IDLE, /* the shim is loaded, and nothing traces */
	MARKERS,
	EVENTS,
	ALL_EVENTS,
	CUPTI,
	MODES,
};

extern const char *const mode_names[MODES];

/* Absolute paths, to be set first. */
extern const char *build_folder, *results_folder, *cupti_path;

struct trial {
	char folder[PATH_MAX]; /* has its stdout, stderr and traces */
	int status; /* its exit status, or 128 plus the signal */
	char *out;
	char *err;

	/* Pointers in these are stale. The entry of each of @calls is on CLOCK_MONOTONIC_RAW. */
	struct kt_gpu_call *calls;
	size_t call_count, call_room;
	struct kt_gpu_run *runs;
	size_t run_count, run_room;
	struct kt_gpu_collective *collectives;
	size_t collective_count, collective_room;
	uint64_t hangs, violations, losses[KT_GPU_LOSSES];
	bool damaged;
};

/*
 * @settings is NULL, or a list of NAME=VALUE that ends with NULL. The program is ended after
 * @limit_s, or when the whole check's time is up.
 */
struct trial *run_trial(const char *name, enum mode mode, char *const *settings, unsigned limit_s,
			char *const *command);
void free_trial(struct trial *trial);

/* What it printed after @key, as far as the newline; or NULL, and NAN. */
const char *printed_text(const struct trial *trial, const char *key);
double printed(const struct trial *trial, const char *key);

/* Launches that succeeded and were not captured, by their entry. */
double launches_between(const struct trial *trial, enum kt_gpu_kind kind, double from_ns,
			double to_ns);

#endif
