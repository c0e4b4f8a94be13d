/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The tracks of processes and threads. Viewers tell them apart by their ids alone, so one
 * whose id was in use before gets another, and has its own after its name.
 */
#ifndef KT_EXPORT_TASKS_H
#define KT_EXPORT_TASKS_H

#include "postproc/export/tracks.h"

struct kt_tasks_process {
	uint64_t track;
	uint32_t pid; /* in the export */
};

struct kt_tasks_thread {
	uint64_t track;
	struct kt_tasks_process process;
	uint32_t tid; /* in the export */
};

/* Set @tracks, and zero the rest. */
struct kt_tasks {
	struct kt_tracks *tracks;
	struct kt_tasks_thread *threads; /* by index */
	size_t thread_count;
	struct kt_map ids; /* the latest thread with each tid, or in the process with each pid */
	uint32_t aliases;
};

/* Describes every thread of the survey. False if memory runs out. */
bool kt_tasks_fill(struct kt_tasks *tasks);
void kt_tasks_free(struct kt_tasks *tasks);

/* NULL for an unknown or idle thread. */
const struct kt_tasks_thread *kt_tasks_find(const struct kt_tasks *tasks,
					    const struct kt_thread *thread);

/* A new track, for a process of which the trace has no thread. */
uint64_t kt_tasks_add_process(struct kt_tasks *tasks, uint32_t pid, const char *name);

#endif
